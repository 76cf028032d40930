"""The session service's logs, read and damaged through the store's public methods.

The stored form is spelled out here and not imported, so that a change to it shows.
"""

import contextlib
import functools
import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from uuid import UUID, uuid5

from segmentlog import Corrupt, NotFound
from segmentlog.entries import Entry, Extension, TurnEnd
from segmentlog.service import SessionKey
from sessioncheck.contracts.service.views import EPOCH
from sessioncheck.core.compare import Json
from sessioncheck.core.steps import Op, Outcome
from sessionspec.service.damage import CORRUPT

#: Stands for any moment from the start of the case until it is read.
NOW = "now"

_DOMAIN = "segmentlog.service"
_NAMESPACE = UUID("5d0c7a52-3f0e-4c59-9b1d-6e8f2a41c7b3")
_CLOCK_SLACK = 300  # seconds, since the clock may be set while a case runs

_EVENT: Json = {"id": "planted", "author": "user", "role": None, "timestamp": 1}
_EVENT |= {"parts": [], "state": {}, "metadata": {}}
#: For each log, a record that is in order, and changes to it that each make it malformed.
_SOUND: dict[str, Json] = {
    "app": {"v": 1, "type": "abort", "user": "u1", "write": "planted"},
    "memory": {"v": 1, "type": "memory", "items": []},
    "session": {"v": 1, "type": "event", "event": _EVENT},
}
_VERSIONS: dict[str, Json] = {"an older version": {"v": 0}, "a newer version": {"v": 2}}
_CHANGES: dict[str, dict[str, Json]] = {
    "app": {
        **_VERSIONS,
        "an unknown type": {"type": "rename"},
        "a missing field": {"type": "create"},
        "a wrong field": {"state": []},
    },
    "memory": {
        **_VERSIONS,
        "a missing field": {"items": [{"text": "tea"}]},
        "a wrong field": {"items": 1},
    },
    "session": {
        **_VERSIONS,
        "an unknown type": {"type": "rename"},
        "a missing field": {"type": "summary"},
        "a wrong field": {"type": "start", "state": []},
        "half an event": {"event": {"id": "planted", "author": "user", "parts": []}},
        "a wrong part": {"event": _EVENT | {"parts": [{"call": {}}]}},
    },
}
_STRANGERS = ("another kind of entry", "another domain", "no object")
#: Only a session's log can be missed, since the others start out empty.
_LOSSES = ("gone", "emptied")
#: The ways in which each log can be damaged.
DAMAGE = {
    log: (*_STRANGERS, *changes, *(_LOSSES if log == "session" else ()))
    for log, changes in _CHANGES.items()
}


def log_named(*names: str) -> UUID:
    return uuid5(_NAMESPACE, json.dumps(names))


class _Case(NamedTuple):
    started: float
    #: The line at which each log has been damaged.
    lines: dict[str, int]


@functools.lru_cache(maxsize=8)
def _case_in(directory: Path) -> _Case:
    return _Case(time.time(), {})


class Logs:
    def __init__(self, store: Any, directory: Path) -> None:
        self._store = store
        self._case = _case_in(directory)

    def of_sessions(self, app: str) -> Iterator[tuple[str, list[str]]]:
        """Each log that was started for a session of the app, with that session's key."""
        for log in self._store.list_sessions():
            match self._entries(log):
                case [Extension(payload={"type": "start", "key": key}), *_] if key[0] == app:
                    yield str(log), key

    def stamps(self, key: SessionKey, incarnation: str) -> list[float]:
        """When each record that bears on the session was written, in Unix seconds."""
        logs = log_named("app", key.app), log_named("memory", key.app, key.user), UUID(incarnation)
        return [entry.ts / 1000 for log in logs for entry in self._entries(log)]

    def moment(self, stamp: float) -> float | str:
        """`NOW`, or else the moment as a trace gives it."""
        is_now = self._case.started - _CLOCK_SLACK <= stamp <= time.time() + _CLOCK_SLACK
        return NOW if is_now else stamp - EPOCH

    def damage(self, log: UUID, op: Op) -> None:
        how, sound = op["how"], _SOUND[op["log"]]
        page = max(self._store.list_segments(log), default=log)
        self._case.lines[str(page)] = 1 if how in _LOSSES else len(self._entries(log, page)) + 1
        if how == "gone":
            self._store.delete_session(log)
        elif how == "emptied":
            self._store.truncate(log, log, 0)
        else:
            self._store.append(log, page, _unsound(op["log"], how))
            if op.get("buried"):
                self._store.append(log, page, _entry(sound))

    def lose_creations(self, log: UUID) -> None:
        """Drops the `create` of each deleted session that set no shared state, as repair may."""
        present = set(map(str, self._store.list_sessions()))

        def is_lost(entry: Any) -> bool:
            record = entry.payload
            return record["type"] == "create" and not (record["state"] or record["log"] in present)

        for page in self._store.list_segments(log):
            kept = [entry for entry in self._entries(log, page) if not is_lost(entry)]
            self._store.create_segment(log, page, kept)

    def outcome_of(self, error: Corrupt) -> Outcome | None:
        """None unless it names a log that was damaged on purpose."""
        if (line := self._case.lines.get(str(error.path))) is None:
            return None
        wrong = {} if error.line == line else {"line": error.line, "damaged_line": line}
        return {"error": CORRUPT.kind, **wrong}

    def _entries(self, log: UUID, page: UUID | None = None) -> list[Entry]:
        with contextlib.suppress(NotFound):
            return list(self._store.read_all(log, page or log))
        return []


def _unsound(log: str, how: str) -> Entry:
    match how:
        case "another kind of entry":
            return TurnEnd(_milliseconds(), 1)
        case "another domain":
            return _entry(_SOUND[log], "elsewhere")
        case "no object":
            return _entry([_SOUND[log]])
    return _entry(_SOUND[log] | _CHANGES[log][how])


def _entry(payload: Json, domain: str = _DOMAIN) -> Entry:
    return Extension(_milliseconds(), domain, payload)


def _milliseconds() -> int:
    return int(time.time() * 1000)
