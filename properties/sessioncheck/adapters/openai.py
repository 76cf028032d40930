"""The `openai` contract's operations, on OpenAI Agents SDK `Session` objects."""

import contextlib
import functools
from collections.abc import Mapping
from typing import Any

from sessioncheck.adapters import shapes
from sessioncheck.adapters.lists import ListAdapter, batches, is_refusable, native
from sessioncheck.compare import Json, plain
from sessioncheck.contract import Place
from sessioncheck.steps import Op, Outcome
from sessioncheck.target import Target

SAMPLE_SESSION = "s1"
_BRANCH_METHODS = ("create_branch_from_turn", "switch_to_branch", "delete_branch", "list_branches")


def numbered(number: int) -> Json:
    return {"role": "user", "content": f"message {number}"}


def is_about_branches(op: Op) -> bool:
    return "branch" in op


class OpenAIAdapter(ListAdapter):
    """A handle is one object for each session, opened when that is first used."""

    def __init__(self, target: Target, place: Place) -> None:
        super().__init__(target, place)
        self._sessions: dict[str, Any] = {}
        self._session(SAMPLE_SESSION)

    def lacks(self) -> Mapping[str, str]:
        session, lacks = self._session(SAMPLE_SESSION), {}
        if not all(hasattr(session, name) for name in _BRANCH_METHODS):
            lacks["branch"] = "the session has no branches"
        elif self._target.volatile:
            lacks["branch"] = "each branch is checked through a handle of its own"
        if hasattr(session, "run_compaction"):
            lacks["run_compaction"] = "it asks OpenAI's servers, and is free to rewrite history"
        return lacks

    def details(self) -> Mapping[str, Json]:
        settings = getattr(self._session(SAMPLE_SESSION), "session_settings", None)
        limit = (
            settings.get("limit")
            if isinstance(settings, dict)
            else getattr(settings, "limit", None)
        )
        return {"default_limit": limit if type(limit) is int else None}

    def prepare(self, op: Op) -> None:
        with contextlib.suppress(Exception):  # the call itself will raise it again
            self._session(op["session"])

    def error(self, error: Exception, op: Op) -> Outcome | None:
        if isinstance(error, ValueError) and is_about_branches(op) and not is_refusable(op):
            return {"error": "rejected"}
        return super().error(error, op)

    def call(self, op: Op) -> Json:
        if not is_about_branches(op):
            return self._call(op, self._session(op["session"]))
        # The current branch belongs to the object, so this one is used for nothing else.
        with contextlib.ExitStack() as cleanup:
            session = shapes.open_as(
                "openai", self._target, cleanup, self._place.directory, op["session"]
            )
            if op["branch"] != "main" and op["op"] != "delete_branch":
                self._ask(session.switch_to_branch, op["branch"])
            return self._call(op, session)

    def _call(self, op: Op, session: Any) -> Json:
        ask = self._ask
        match op["op"]:
            case "add_items":
                send = functools.partial(ask, session.add_items)
                answers = [self._write(op, batch, send) for batch in batches(op, "items", numbered)]
                return answers[-1]
            case "get_items":
                limit = {"limit": op["limit"]} if "limit" in op else {}
                return self._read(op, ask(session.get_items, **limit))
            case "pop_item":
                return self._read(op, ask(session.pop_item))
            case "clear_session":
                ask(session.clear_session)
            case "create_branch":
                ask(session.create_branch_from_turn, op["turn"], op["name"])
                ask(session.add_items, list(map(native, op["items"])))
            case "delete_branch":
                ask(session.delete_branch, op["branch"])
            case _:
                sizes = {b["branch_id"]: b["message_count"] for b in ask(session.list_branches)}
                return plain({name: size for name, size in sizes.items() if size})
        return None

    def _session(self, name: str) -> Any:
        if name not in self._sessions and self._sessions and self._target.handshake:
            self._sessions[name] = self._sessions[SAMPLE_SESSION].sibling(name)
        elif name not in self._sessions:
            where = self._place.directory
            self._sessions[name] = shapes.open_as(
                "openai", self._target, self._cleanup, where, name
            )
        return self._sessions[name]
