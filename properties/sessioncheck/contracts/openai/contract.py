"""Puts the parts of the contract together."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from random import Random

from sessioncheck.adapters.lists import batches, is_poisoned
from sessioncheck.adapters.openai import OpenAIAdapter, is_about_branches, numbered
from sessioncheck.compare import Difference, Json
from sessioncheck.contract import Adapter, Place, Race
from sessioncheck.contracts.lists.base import ListContract
from sessioncheck.contracts.openai import properties, small
from sessioncheck.contracts.openai.machine import OpenAIMachine
from sessioncheck.contracts.openai.sweeps import heavy_sweeps, sweeps
from sessioncheck.contracts.openai.syntax import OpenAISyntax
from sessioncheck.properties import Property
from sessioncheck.script import Syntax
from sessioncheck.steps import Op, Trace, without
from sessionspec import openai as model
from sessionspec.lists import Answers, Key, Lists

_MAX_AUDITED = 10
_EVERYTHING = 1_000_000
_SHAPES = {
    "add_items": "session branch? items? count? first? each? scribble?",
    "get_items": "session branch? limit? scribble?",
    "pop_item": "session branch? scribble?",
    "clear_session": "session",
    "create_branch": "session branch turn name items",
    "delete_branch": "session branch",
    "list_branches": "session branch",
}


def key_of(op: Op) -> Key:
    return op["session"], op.get("branch", model.MAIN)


class OpenAI(ListContract):
    name = "openai"
    properties = properties.PROPERTIES
    sample = (small.add("a"), small.GET)
    writing, field, removing = "add_items", "items", "clear_session"
    shapes = _SHAPES
    reads = ("get_items", "list_branches")

    def open(self, place: Place) -> Adapter:
        return OpenAIAdapter(self.target, place)

    def answers(self, state: Lists, op: Op) -> Answers:
        key = key_of(op)
        match op["op"]:
            case "clear_session":
                return model.clear_session(state, op["session"])
            case "delete_branch":
                return model.delete_branch(state, key)
            case "add_items":
                answers = model.add_items(state, key, self.batch(op))
            case "get_items":
                limits = (
                    [op["limit"]] if "limit" in op else dict.fromkeys([self._default_limit, None])
                )
                answers = [model.get_items(state, key, limit)[0] for limit in limits]
            case "pop_item":
                answers = model.pop_item(state, key)
            case "create_branch":
                answers = model.create_branch(state, key, op["turn"], op["name"], op["items"])
            case _:
                answers = model.list_branches(state, op["session"])
        return model.on_branch(state, key, answers)

    def batch(self, op: Op) -> list[Json]:
        return [item for batch in batches(op, "items", numbered) for item in batch]

    def is_value(self, value: Json) -> bool:
        """Enough of a Responses API item that a store which looks into items can take it."""
        if not isinstance(value, dict):
            return False
        needs = properties.ITEM_FIELDS.get(value.get("type", "message"))
        content = value.get("content", "")
        parts = content if isinstance(content, list) else []
        return (
            needs is not None
            and all(value.get(name) is not None for name in needs)
            and isinstance(content, str | list)
            and all(isinstance(part, dict) and "type" in part for part in parts)
        )

    def validate(self, op: Op) -> None:
        super().validate(op)
        if op["op"] == "create_branch" and not op["items"]:
            raise ValueError("create_branch needs some items: a branch without any may not exist")

    def key(self, op: Op) -> Hashable | None:
        return str(op["session"])

    def blame(self, steps: Trace, state: Lists, found: Difference) -> Property:
        return self.named(properties.blame(steps, found))

    def situations(self, state: Lists, op: Op) -> Iterable[str]:
        length = len(state.entries.get(key_of(op), ()))
        if op["op"] == "get_items":
            yield from (f"read past {n:,} items" for n in (10, 100, 1000) if length > n)
            if "limit" in op and length and abs(gap := op["limit"] - length) <= 1:
                yield f"limit {('just below', 'at', 'just above')[gap + 1]} the length"
        elif op["op"] == "pop_item" and not length:
            yield "pop from an empty session"
        elif any(map(is_poisoned, op.get("items", ()))):
            yield "a batch that fails halfway"
        elif op["op"] == "create_branch" and length:
            yield "branch from main" if op["branch"] == model.MAIN else "branch from a branch"
        if op.get("scribble"):
            yield "a caller changes its objects"

    def audit(self, ops: Trace, *, thorough: bool) -> list[Op]:
        places = {(op["session"], model.MAIN): None for op in reversed(ops)}
        places |= {
            (op["session"], op.get("name", op["branch"])): None for op in ops if "branch" in op
        }
        everything = {} if self._default_limit is None else {"limit": _EVERYTHING}
        reads = [
            {"op": "get_items", "session": session} | ({} if at == model.MAIN else {"branch": at})
            for session, at in list(places)[:_MAX_AUDITED]
        ]
        branched = dict.fromkeys(op["session"] for op in ops if is_about_branches(op))
        return [
            *(read | everything for read in reads),
            *(read | {"limit": 2} for read in reads[:2] if thorough),
            *({"op": "list_branches", "session": s, "branch": model.MAIN} for s in branched),
        ]

    def follow_up(self, op: Op) -> list[Op]:
        return [small.add("later") | {"session": op["session"]}]

    def machine(self) -> type[OpenAIMachine]:
        return OpenAIMachine

    def sweeps(self, random: Random) -> Iterable[Trace]:
        return sweeps(random, has_branches="branch" not in self.traits.lacks)

    def heavy_sweeps(self) -> Iterable[Trace]:
        return heavy_sweeps()

    def scenes(self) -> Sequence[Trace]:
        return small.SCENES

    def races(self) -> Sequence[Race]:
        return small.RACES

    def opening(self) -> Trace:
        return [small.add("a")]

    def alphabet(self, state: Lists) -> Sequence[Op]:
        return small.alphabet(state)

    def simpler(self, op: Op) -> Iterator[Op]:
        if op.get("branch") == model.MAIN or "limit" in op:
            yield without(op, "branch" if op.get("branch") == model.MAIN else "limit")
        # A limit of 0 is a matter of its own, with a weaker property.
        yield from (
            simpler
            for simpler in super().simpler(op)
            if simpler.get("limit") != 0 or op.get("limit") == 0
        )

    def realign(self, original: Trace, edited: Trace) -> Trace:
        """With one item fewer for each pop that the edit took out."""
        before, after = (
            sum(op["op"] == "pop_item" for op in steps) for steps in (original, edited)
        )
        for index, op in enumerate(edited):
            if 0 < before - after <= len(op.get("items", ())):
                shorter = op | {"items": op["items"][: after - before]}
                return [*edited[:index], shorter, *edited[index + 1 :]]
        return edited

    def syntax(self) -> Syntax:
        return OpenAISyntax()

    @property
    def _default_limit(self) -> int | None:
        limit: int | None = self.traits.details.get("default_limit")
        return limit
