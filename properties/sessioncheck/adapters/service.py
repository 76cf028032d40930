"""The `service` contract's operations, on `segmentlog.service` over the target's store."""

import contextlib
import copy
from collections.abc import Sequence
from typing import Any

from segmentlog import InvalidEntry, service
from sessioncheck.adapters import service_ops
from sessioncheck.adapters.service_ops import DEFAULT_LIMIT, EPOCH, POISON, key_of, summary_id
from sessioncheck.adapters.shapes import METHODS, open_as
from sessioncheck.compare import Json, plain
from sessioncheck.contract import Adapter, Place
from sessioncheck.steps import REFUSED, Op, Outcome
from sessioncheck.target import Target, resolve

_ERRORS: dict[type[Exception], str] = {
    service.SessionNotFound: "missing",
    service.SessionExists: "exists",
    service.EventIdTaken: "id_taken",
    service.StaleSummary: "stale",
}


class _Blocking:
    """A store whose methods return their results, even if they are coroutines."""

    def __init__(self, store: Any) -> None:
        self._store = store

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._store, name)
        return (lambda *a, **k: resolve(found(*a, **k))) if name in METHODS["segments"] else found


class ServiceAdapter(Adapter):
    def __init__(self, target: Target, place: Place) -> None:
        self._cleanup = contextlib.ExitStack()
        store = open_as("segments", target, self._cleanup, place.directory)
        self._service = target.parts.get("service", service.SessionService)(_Blocking(store))
        self._place = place
        self._prefix = service_ops.app_prefix(place)
        self._held = service_ops.caller_in(place.directory).held

    def close(self) -> None:
        self._cleanup.close()

    def call(self, op: Op) -> Json:
        app, user, id = key_of(op)
        return getattr(self, f"_{op['op']}")(service.SessionKey(self._prefix + app, user, id), op)

    def error(self, error: Exception, op: Op) -> Outcome | None:
        if name := _ERRORS.get(type(error)):
            return {"error": name}
        if isinstance(error, InvalidEntry) and op.get("poison"):
            return {"error": "invalid"}
        return REFUSED if isinstance(error, ValueError) and service_ops.may_be_refused(op) else None

    def _get(self, key: service.SessionKey) -> Any:
        if (session := self._service.get_session(key)) is None:
            raise service.SessionNotFound
        return session

    def _create(self, key: service.SessionKey, op: Op) -> Json:
        state = copy.deepcopy(op.get("state", {}))
        session = self._service.create_session(*key, state=state)
        shown = {"events": [e.id for e in session.window], "state": plain(session.state)}
        if "as" in op:
            self._held[key_of(op), op["as"]] = session
        if op.get("scribble"):
            service_ops.scribble([state, session.state])
        return shown if op.get("show") else None

    def _delete(self, key: service.SessionKey, op: Op) -> None:
        self._service.delete_session(key)

    def _hold(self, key: service.SessionKey, op: Op) -> None:
        self._held[key_of(op), op["as"]] = self._get(key)

    def _append(self, key: service.SessionKey, op: Op) -> None:
        given = copy.deepcopy(op["event"])
        if op.get("poison"):
            given["state"] = given.get("state", {}) | {POISON: object()}
        self._service.append_event(key, _event(given))
        if op.get("scribble"):
            service_ops.scribble(given)

    def _append_many(self, key: service.SessionKey, op: Op) -> None:
        for event in service_ops.batch_of(op):
            self._service.append_event(key, _event(event))
            self._place.beat()

    def _summarise(self, key: service.SessionKey, op: Op) -> bool:
        if "via" in op and (key_of(op), op["via"]) not in self._held:
            self._hold(key, op | {"as": op["via"]})
        seen = self._held[key_of(op), op["via"]] if "via" in op else None
        self._service.summarise(key, op["text"], keep=op["keep"], seen=seen)
        return True

    def _store_memory(self, key: service.SessionKey, op: Op) -> None:
        self._service.store_memory(key)

    def _read_events(self, key: service.SessionKey, op: Op) -> Json:
        window = self._get(key).window
        view = _items_view(window)
        if op.get("scribble"):
            service_ops.scribble([e.state for e in window if isinstance(e, service.Event)])
        return view

    def _read_history(self, key: service.SessionKey, op: Op) -> Json:
        return _items_view(self._get(key).history)

    def _read_state(self, key: service.SessionKey, op: Op) -> Json:
        state = self._get(key).state
        view = plain(state)
        if op.get("scribble"):
            service_ops.scribble(state)
        return view

    def _read_summary(self, key: service.SessionKey, op: Op) -> Json:
        session = self._get(key)
        if (summary := session.summary) is None:
            return None
        earlier = [item for item in session.history if isinstance(item, service.Summary)]
        symbols = {item.id: summary_id(item.version) for item in (summary, *earlier)}
        app, user, id = summary.owner
        return {
            "id": symbols[summary.id],
            "owner": {"app": app.removeprefix(self._prefix), "user": user, "session": id},
            "version": summary.version,
            "supersedes": summary.supersedes and symbols.get(summary.supersedes, "an unknown id"),
            "text": summary.text,
        }

    def _read_user_state(self, key: service.SessionKey, op: Op) -> Json:
        return plain(self._service.user_state(key.app, key.user))

    def _list_sessions(self, key: service.SessionKey, op: Op) -> Json:
        keys = self._service.list_sessions(key.app, key.user or None)
        return [{"user": k.user, "session": k.id} for k in sorted(keys)]

    def _search_memory(self, key: service.SessionKey, op: Op) -> Json:
        limit = op.get("limit", DEFAULT_LIMIT)
        found = self._service.search_memory(key.app, key.user, op["query"], limit=limit)
        return [{"author": a, "text": t} for a, t in sorted((m.author, m.text) for m in found)]

    def _try_generated_ids(self, key: service.SessionKey, op: Op) -> Json:
        keys = [self._service.create_session(key.app, key.user).key for _ in range(2)]
        readable = all(self._service.get_session(made) for made in keys)
        for made in keys:
            self._service.delete_session(made)
        return {"distinct": keys[0] != keys[1], "readable": readable}


def _event(data: Json) -> service.Event:
    return service.Event(
        id=data["id"],
        author=data["author"],
        role=service_ops.role_of(data),
        parts=tuple(map(_part, data.get("parts", ()))),
        state=data.get("state", {}),
        metadata=data.get("extra", {}),
        partial=data.get("partial", False),
        **({"timestamp": EPOCH + data["at"]} if "at" in data else {}),
    )


def _part(data: Json) -> Any:
    if call := data.get("call"):
        return service.Call(call["id"], call["name"], call["args"])
    return service.Result(**data["result"]) if "result" in data else data["text"]


def _items_view(items: Sequence[Any]) -> Json:
    return plain([_item_view(item) for item in items])


def _item_view(item: Any) -> Json:
    if isinstance(item, service.Summary):
        return {"id": summary_id(item.version), "summary": item.text}
    parts = [_part_view(part) for part in item.parts]
    return service_ops.event_view(item.id, item.author, parts, item.role, item.state, item.metadata)


def _part_view(part: Any) -> Json:
    if isinstance(part, service.Call):
        return {"call": {"id": part.id, "name": part.name, "args": part.arguments}}
    if isinstance(part, service.Result):
        return {"result": {"id": part.id, "name": part.name, "response": part.response}}
    return {"text": part}
