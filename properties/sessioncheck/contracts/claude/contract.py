"""Puts the parts of the contract together."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from random import Random

from sessioncheck.adapters.claude import (
    CLOCK_PROJECT,
    ClaudeAdapter,
    fold,
    import_sdk,
    numbered,
    spread,
)
from sessioncheck.adapters.lists import batches, is_poisoned
from sessioncheck.compare import Difference, Json
from sessioncheck.contract import Adapter, Place, Race, Traits
from sessioncheck.contracts.claude import properties, small
from sessioncheck.contracts.claude.machine import ClaudeMachine
from sessioncheck.contracts.claude.small import at, key_of
from sessioncheck.contracts.claude.sweeps import heavy_sweeps, sweeps
from sessioncheck.contracts.claude.syntax import ClaudeSyntax
from sessioncheck.contracts.lists.base import ListContract
from sessioncheck.properties import Property
from sessioncheck.script import Syntax
from sessioncheck.steps import Op, Outcome, Trace, without
from sessioncheck.target import Target
from sessionspec import claude as model
from sessionspec.lists import Answers, Lists

_MAX_AUDITED = 8
_SHAPES = {
    "append": "project session subpath? entries? count? first? each? scribble?",
    "append_to_many": "project session? count",
    "append_together": "project session batches schedule",
    "load": "project session subpath? scribble?",
    "delete": "project session subpath?",
    "list_sessions": "project",
    "list_session_summaries": "project scribble?",
    "list_subkeys": "project session",
    "watch_the_clock": "",
}


class Claude(ListContract):
    name = "claude"
    properties = properties.PROPERTIES
    sample = (at("append", small.MAIN, entries=[{"type": "user"}]), small.LOAD)
    writing, field, removing = "append", "entries", "delete"
    shapes = _SHAPES
    reads = ("load", "list_sessions", "list_session_summaries", "list_subkeys", "watch_the_clock")

    def __init__(self, target: Target, traits: Traits) -> None:
        super().__init__(target, traits)
        if "list_session_summaries" not in traits.lacks:
            import_sdk()

    def open(self, place: Place) -> Adapter:
        return ClaudeAdapter(self.target, place, self.traits.lacks)

    def answers(self, state: Lists, op: Op) -> Answers:
        match op["op"]:
            case "append" | "append_together":
                return model.append(state, key_of(op), self.batch(op))
            case "append_to_many":
                for append in spread(op):
                    state = state.extended(key_of(append), append["entries"])
                return [(None, state)]
            case "load":
                return model.load(state, key_of(op))
            case "delete":
                return model.delete(state, key_of(op))
            case "list_sessions":
                return [(_settled(state, op, model.sessions(state, op["project"])), state)]
            case "list_session_summaries":
                return [(_settled(state, op, model.summaries(state, op["project"], fold)), state)]
            case "list_subkeys":
                return [(model.subkeys(state, op["project"], op["session"]), state)]
        return [({}, state)]

    def comparable(self, state: Lists, op: Op, outcome: Outcome) -> Outcome:
        if "ok" in outcome and op["op"] in ("list_sessions", "list_session_summaries"):
            return {"ok": _settled(state, op, outcome["ok"])}
        if "ok" in outcome and op["op"] == "list_subkeys":
            empty = [
                k[2] for k, held in state.entries.items() if k[:2] == key_of(op)[:2] and not held
            ]
            return {"ok": [name for name in outcome["ok"] if not name or name not in empty]}
        return outcome

    def interrupted(self, state: Lists, op: Op) -> Sequence[Lists]:
        states = super().interrupted(state, op)
        return [s.unsettling(key_of(op)) for s in states] if op["op"] == "append" else states

    def refused(self, state: Lists, op: Op) -> Sequence[Lists]:
        """What a flawed store has kept of a batch, its summary need not show."""
        states = super().refused(state, op)
        return [s.unsettling(key_of(op)) if s.flaw != state.flaw else s for s in states]

    def batch(self, op: Op) -> list[Json]:
        parts = op["batches"] if "batches" in op else batches(op, "entries", numbered)
        return [entry for batch in parts for entry in batch]

    def is_value(self, value: Json) -> bool:
        texts = (
            [value.get("type"), value.get("uuid", "none")] if isinstance(value, dict) else [None]
        )
        return all(isinstance(text, str) and text for text in texts)

    def validate(self, op: Op) -> None:
        super().validate(op)
        if op.get("project") == CLOCK_PROJECT:
            raise ValueError(f"the project {CLOCK_PROJECT!r} is kept for watch_the_clock")

    def key(self, op: Op) -> Hashable | None:
        return op.get("project")

    def blame(self, steps: Trace, state: Lists, found: Difference) -> Property:
        return self.named(properties.blame(steps, found))

    def situations(self, state: Lists, op: Op) -> Iterable[str]:
        held = state[key_of(op)] if "session" in op else []
        if op["op"] == "load":
            yield from (f"load past {n:,} entries" for n in (10, 100, 1000) if len(held) > n)
        elif op["op"] == "delete" and model.subkeys(state, op["project"], op["session"]):
            yield "delete of a subkey" if "subpath" in op else "delete that cascades"
        elif any(map(is_poisoned, entries := op.get("entries", ()))):
            yield "a batch that fails halfway"
        elif any("uuid" in entry and entry in held for entry in entries):
            yield "a retried entry"
        if op.get("scribble"):
            yield "a caller changes its objects"

    def audit(self, ops: Trace, *, thorough: bool) -> list[Op]:
        keys = list({key_of(op): None for op in reversed(ops) if "session" in op})[:_MAX_AUDITED]
        projects = dict.fromkeys(op["project"] for op in ops if "project" in op)
        sessions = dict.fromkeys((*key[:2], "") for key in keys if key[2] or thorough)
        reads = [
            *(at("load", key) for key in keys),
            *(at("list_subkeys", key) for key in sessions),
            *({"op": "list_sessions", "project": project} for project in projects),
            *({"op": "list_session_summaries", "project": project} for project in projects),
        ]
        return reads or [small.LOAD]

    def follow_up(self, op: Op) -> list[Op]:
        return [at("append", key_of(op), entries=[{"type": "user", "n": 99}])]

    def machine(self) -> type[ClaudeMachine]:
        return ClaudeMachine

    def sweeps(self, random: Random) -> Iterable[Trace]:
        return sweeps(random)

    def heavy_sweeps(self) -> Iterable[Trace]:
        return heavy_sweeps()

    def scenes(self) -> Sequence[Trace]:
        return small.SCENES

    def races(self) -> Sequence[Race]:
        return small.RACES

    def bursts(self) -> Sequence[Trace]:
        return small.BURSTS

    def opening(self) -> Trace:
        return [small.append("a")]

    def alphabet(self, state: Lists) -> Sequence[Op]:
        return small.alphabet(state)

    def simpler(self, op: Op) -> Iterator[Op]:
        if op["op"] == "append_together":
            yield at("append", key_of(op), entries=self.batch(op))
        yield from super().simpler(op)
        for index, entry in enumerate(entries := op.get("entries", [])[:4]):
            if "uuid" in entry:
                simpler = [*entries[:index], without(entry, "uuid"), *op["entries"][index + 1 :]]
                yield op | {"entries": simpler}

    def syntax(self) -> Syntax:
        return ClaudeSyntax()


def _settled(state: Lists, op: Op, listing: list[Json]) -> list[Json]:
    """A listing of sessions or summaries, without what a store may show in more than one way."""
    free = model.optional_sessions(state, op["project"])
    free |= {key[1] for key in state.unsettled if key[0] == op["project"] and not key[2]}
    names = (row[0] if isinstance(row, list) else row for row in listing)
    return [row for row, name in zip(listing, names, strict=True) if str(name) not in free]
