"""The `claude` contract's operations, on a Claude Agent SDK `SessionStore`."""

import asyncio
import functools
import importlib.util
import inspect
import time
from collections.abc import Callable, Mapping
from typing import Any

from sessioncheck.adapters import shapes
from sessioncheck.adapters.lists import ListAdapter, as_data, batches, native
from sessioncheck.compare import Json, plain
from sessioncheck.contract import Place
from sessioncheck.steps import Op
from sessioncheck.target import Target

#: Its sessions exist only to have their times read, and the model knows nothing of them.
CLOCK_PROJECT = "clock"
#: Long ago, so that a time taken from an entry cannot pass for the time of storing it.
DATED = {"type": "user", "timestamp": "1999-12-31T23:59:59.000Z"}
# A clock that ticks in seconds is fine too, but only that one has to be waited for.
_TICKS = (0.02, 1.05)
_UNUSED_KEY = {"project_key": "unused", "session_id": "unused"}
#: Each with an argument that changes nothing.
OPTIONAL = {
    "list_sessions": "unused",
    "list_session_summaries": "unused",
    "list_subkeys": _UNUSED_KEY,
    "delete": _UNUSED_KEY,
}


def native_key(op: Op) -> dict[str, str]:
    subpath = {"subpath": op["subpath"]} if "subpath" in op else {}
    return {"project_key": op["project"], "session_id": op["session"], **subpath}


def numbered(number: int) -> Json:
    return {"type": "user", "uuid": f"n{number}", "n": number}


def spread(op: Op) -> list[Op]:
    """The appends of `append_to_many`: to many subkeys if it names a session, or else sessions."""
    one = {"op": "append", "project": op["project"]}
    return [
        one
        | {"session": op.get("session", f"many-{n}"), "entries": [{"type": "user", "n": n}]}
        | ({"subpath": f"subagents/many-{n}"} if "session" in op else {})
        for n in range(op["count"])
    ]


def fold(entries: list[Json]) -> Json:
    from claude_agent_sdk import fold_session_summary

    return fold_session_summary(None, _UNUSED_KEY, entries)["data"]


def import_sdk() -> None:
    """Before any worker is forked: it takes seconds, which in a call would look like a hang."""
    if importlib.util.find_spec("claude_agent_sdk"):
        importlib.import_module("claude_agent_sdk")


def is_absent(store: Any, name: str, ask: Callable[..., Any]) -> bool:
    """Whether it has no such method, or only the protocol's stub."""
    try:
        ask(getattr(store, name), OPTIONAL[name])
    except Exception as error:
        return getattr(store, name, None) is None or isinstance(error, NotImplementedError)
    return False


class ClaudeAdapter(ListAdapter):
    def __init__(self, target: Target, place: Place, lacks: Mapping[str, str]) -> None:
        super().__init__(target, place)
        self._store = shapes.open_as("claude", target, self._cleanup, place.directory)
        self._lacks = lacks

    def lacks(self) -> Mapping[str, str]:
        lacks = {
            name: "the store does not implement it"
            for name in OPTIONAL
            if is_absent(self._store, name, self._ask)
        }
        if not importlib.util.find_spec("claude_agent_sdk"):
            reason = "summaries are defined by the SDK; install sessioncheck[claude]"
            lacks.setdefault("list_session_summaries", reason)
        return lacks

    def call(self, op: Op) -> Json:
        store, ask = self._store, self._ask
        match op["op"]:
            case "append":
                send = functools.partial(ask, store.append, native_key(op))
                answers = [
                    self._write(op, batch, send) for batch in batches(op, "entries", numbered)
                ]
                return answers[-1]
            case "append_to_many":
                for append in spread(op):
                    self.call(append)
            case "append_together":
                ask(self._append_together, op)
            case "load":
                return self._read(op, ask(store.load, native_key(op)))
            case "delete":
                ask(store.delete, native_key(op))
            case "list_subkeys":
                return sorted(map(plain, ask(store.list_subkeys, native_key(op))), key=str)
            case "list_sessions":
                listed = ask(store.list_sessions, op["project"])
                return sorted((plain(session["session_id"]) for session in listed), key=str)
            case "list_session_summaries":
                listed = ask(store.list_session_summaries, op["project"])
                pairs = [[plain(s["session_id"]), self._read(op, s["data"])] for s in listed]
                return sorted(pairs, key=lambda pair: str(pair[0]))
            case _:
                return self._watch_the_clock()
        return None

    def _append_together(self, op: Op) -> Any:
        calls = [self._store.append(native_key(op), [*map(native, b)]) for b in op["batches"]]
        return asyncio.gather(*calls) if any(map(inspect.isawaitable, calls)) else None

    def _watch_the_clock(self) -> Json:
        """What is wrong with the times in the listings, as a name for each fault."""
        listings = [n for n in ("list_sessions", "list_session_summaries") if n not in self._lacks]

        def write(session: str) -> None:
            key = {"project_key": CLOCK_PROJECT, "session_id": session}
            self._ask(self._store.append, key, [dict(DATED)])

        def times(session: str) -> list[Any]:
            rows = (self._ask(getattr(self._store, name), CLOCK_PROJECT) for name in listings)
            return [
                as_data(r["mtime"]) for found in rows for r in found if r["session_id"] == session
            ]

        write("idle")
        write("busy")
        idle, first = times("idle"), times("busy")
        if wrong := [t for t in first if type(t) not in (int, float) or not 1e12 < t < 1e14]:
            return {"not_epoch_ms": wrong[0]}
        if len(first) < len(listings):
            return {}  # a missing session is for the listing's own property to report
        for seconds in _TICKS:
            time.sleep(seconds)
            write("busy")
            self._ask(self._store.load, {"project_key": CLOCK_PROJECT, "session_id": "idle"})
            latest = times("busy")
            if rose := all(then < now for then, now in zip(first, latest, strict=False)):
                break
        faults = {
            "summary_older_than_listing": first != sorted(first) or latest != sorted(latest),
            "unchanged_by_an_append": not rose,
            "changed_without_an_append": times("idle") != idle,
        }
        return {name: True for name, found in faults.items() if found}
