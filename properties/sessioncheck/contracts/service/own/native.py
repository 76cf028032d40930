"""The `service` contract's native calls, on `segmentlog.service` over the target's store."""

import contextlib
import copy
import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self
from uuid import UUID

from segmentlog import Corrupt, InvalidEntry, service
from sessioncheck.contracts.service import views
from sessioncheck.contracts.service.own import arguments, stores
from sessioncheck.contracts.service.own.logs import Logs, log_named
from sessioncheck.contracts.service.steps import key_of
from sessioncheck.contracts.service.views import EPOCH, POISON, summary_id
from sessioncheck.core.compare import Json, plain
from sessioncheck.core.steps import Op, Outcome

_ERRORS: dict[type[Exception], str] = {
    service.SessionNotFound: "missing",
    service.SessionExists: "exists",
    service.EventIdTaken: "id_taken",
    service.StaleSummary: "stale",
}


class Named(Exception):
    """An error that the contract names. Its argument is the outcome."""


def perform(handle: Any, op: Op) -> Json:
    """The native call of every operation."""
    outcome = handle.answer(op)
    if "ok" not in outcome:
        raise Named(outcome)
    return outcome["ok"]


class Handle:
    """Has a method for each operation. An extension gets it, for its `service` and `store`."""

    def __init__(
        self,
        store: Any,
        directory: Path,
        kept: Any,
        beat: Callable[[], None],
        parts: Mapping[str, Any],
    ) -> None:
        self.store = stores.Blocking(store)
        self._kind = parts.get("service", service.SessionService)
        self.service = self._kind(self.store)
        self._logs = Logs(self.store, directory)
        self._beat = beat
        # Keeps cases apart, even in a store that pays no heed to the directory.
        self.prefix = f"{directory.name}_"
        self._held = kept

    def answer(self, op: Op) -> Outcome:
        """An error that the contract does not name is raised."""
        app, user, id = key_of(op)
        handle = self._over(stores.refusing(self.store, op["refuse"])) if "refuse" in op else self
        key = service.SessionKey(self.prefix + app, user, id)
        try:
            return {"ok": getattr(handle, f"_{op['op']}")(key, op)}
        except Exception as error:
            if outcome := self._outcome_of(error, op):
                return outcome
            raise

    def _outcome_of(self, error: Exception, op: Op) -> Outcome | None:
        if name := _ERRORS.get(type(error)):
            return {"error": name}
        if isinstance(error, InvalidEntry) and (op.get("poison") or "refuse" in op):
            return {"error": "invalid"}
        if isinstance(error, Corrupt):
            return self._logs.outcome_of(error)
        return arguments.outcome_of(error) if op["op"] == "offer" else None

    def _over(self, store: Any) -> Self:
        """This handle with a new service, which has read nothing yet, over the given store."""
        twin = copy.copy(self)
        twin.service = self._kind(store)
        return twin

    def _get(self, key: service.SessionKey) -> Any:
        try:
            session = self.service.get_session(key)
        except service.SessionNotFound as error:
            raise RuntimeError("get_session raised where it is to return None") from error
        if session is None:
            raise service.SessionNotFound
        return session

    def _create(self, key: service.SessionKey, op: Op) -> Json:
        state = copy.deepcopy(op.get("state", {}))
        session = self.service.create_session(*key, state=state)
        shown = {"events": [e.id for e in session.window], "state": plain(session.state)}
        if "as" in op:
            self._held[key_of(op), op["as"]] = session
        if op.get("scribble"):
            views.scribble([state, session.state])
        return shown if op.get("show") else None

    def _delete(self, key: service.SessionKey, op: Op) -> Json:
        if op.get("resume"):
            with contextlib.suppress(stores.Interrupted):
                self._kind(stores.never_erasing(self.store)).delete_session(key)
        return _told(self.service.delete_session(key), op)

    def _hold(self, key: service.SessionKey, op: Op) -> None:
        self._held[key_of(op), op["as"]] = self._get(key)

    def _append(self, key: service.SessionKey, op: Op) -> Json:
        given = copy.deepcopy(op["event"])
        if op.get("poison"):
            given["state"] = given.get("state", {}) | {POISON: object()}
        is_stored = self.service.append_event(key, _event(given))
        if op.get("scribble"):
            views.scribble(given)
        return _told(is_stored, op)

    def _append_many(self, key: service.SessionKey, op: Op) -> None:
        for event in views.batch_of(op):
            self.service.append_event(key, _event(event))
            self._beat()

    def _summarise(self, key: service.SessionKey, op: Op) -> Json:
        if "via" in op and (key_of(op), op["via"]) not in self._held:
            self._hold(key, op | {"as": op["via"]})
        seen = self._held[key_of(op), op["via"]] if "via" in op else None
        keep = {"keep": op["keep"]} if op["keep"] else {}
        made = self.service.summarise(key, op["text"], seen=seen, **keep)
        if not op.get("tell"):
            return True
        return {"owned": made.owner == key, "version": made.version, "text": made.text}

    def _store_memory(self, key: service.SessionKey, op: Op) -> Json:
        return _told(self.service.store_memory(key), op)

    def _read_events(self, key: service.SessionKey, op: Op) -> Json:
        window = self._get(key).window
        view = _items_view(window)
        if op.get("scribble"):
            views.scribble([e.state for e in window if isinstance(e, service.Event)])
        return view

    def _read_history(self, key: service.SessionKey, op: Op) -> Json:
        return _items_view(self._get(key).history)

    def _read_state(self, key: service.SessionKey, op: Op) -> Json:
        state = self._get(key).state
        view = plain(state)
        if op.get("scribble"):
            views.scribble(state)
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
            "owner": {"app": app.removeprefix(self.prefix), "user": user, "session": id},
            "version": summary.version,
            "supersedes": summary.supersedes and symbols.get(summary.supersedes, "an unknown id"),
            "text": summary.text,
        }

    def _read_user_state(self, key: service.SessionKey, op: Op) -> Json:
        return plain(self.service.user_state(key.app, key.user))

    def _list_sessions(self, key: service.SessionKey, op: Op) -> Json:
        keys = self.service.list_sessions(key.app, key.user or None)
        ordered = keys if op.get("tell") else sorted(keys)
        return [{"user": k.user, "session": k.id} for k in ordered]

    def _search_memory(self, key: service.SessionKey, op: Op) -> Json:
        limit = {"limit": op["limit"]} if "limit" in op else {}
        found = self.service.search_memory(key.app, key.user, op["query"], **limit)
        if op.get("tell"):
            return [
                {"session": m.session_id, "event": m.event_id, "author": m.author, "text": m.text}
                for m in found
            ]
        return [{"author": a, "text": t} for a, t in sorted((m.author, m.text) for m in found)]

    def _try_generated_ids(self, key: service.SessionKey, op: Op) -> Json:
        keys = [self.service.create_session(key.app, key.user).key for _ in range(2)]
        readable = all(self.service.get_session(made) for made in keys)
        for made in keys:
            self.service.delete_session(made)
        return {"distinct": keys[0] != keys[1], "readable": readable}

    def _offer(self, key: service.SessionKey, op: Op) -> None:
        arguments.offer(self.service, key, op)

    def _try_assigning(self, key: service.SessionKey, op: Op) -> Json:
        session = self._get(key)
        items = [*session.history, *session.window]
        parts = [part for item in items for part in getattr(item, "parts", ())]
        memories = self.service.search_memory(key.app, key.user, op["query"])
        values = [session, *items, *parts, *memories]
        return sorted({type(value).__name__ for value in values if _is_mutable(value)})

    def _read_times(self, key: service.SessionKey, op: Op) -> Json:
        session = self._get(key)
        stamps = [item.timestamp for item in (*session.history, *session.window)]
        records = self._logs.stamps(key, session.incarnation)
        return {
            "items": [self._logs.moment(stamp) for stamp in stamps],
            "records": list(dict.fromkeys(map(self._logs.moment, records))),
        }

    def _read_strays(self, key: service.SessionKey, op: Op) -> Json:
        in_use = {self._get(k).incarnation for k in self.service.list_sessions(key.app)}
        owners = (owner for log, owner in self._logs.of_sessions(key.app) if log not in in_use)
        return [{"user": user, "session": id} for _, user, id in sorted(owners)]

    def _damage(self, key: service.SessionKey, op: Op) -> None:
        # Each branch reads the log first, so that none is damaged twice.
        if op["log"] == "session":
            log = UUID(self._get(key).incarnation)
        elif op["log"] == "app":
            self.service.list_sessions(key.app)
            log = log_named("app", key.app)
        else:
            self.service.search_memory(key.app, key.user, "")
            log = log_named("memory", key.app, key.user)
        self._logs.damage(log, op)

    def _lose_creations(self, key: service.SessionKey, op: Op) -> None:
        self.service.list_sessions(key.app)
        self._logs.lose_creations(log_named("app", key.app))

    def _overlap(self, key: service.SessionKey, op: Op) -> Json:
        waiting = list(zip(op["before"], op["others"], strict=True))
        answers: list[Outcome] = []

        def cut_in(number: float) -> None:
            self._beat()
            while waiting and waiting[0][0] <= number:
                answers.append(self.answer(waiting.pop(0)[1]))

        own = self._over(stores.counting(self.store, cut_in)).answer(op["call"])
        cut_in(math.inf)
        return {"call": own, "others": answers}


def _told(returned: object, op: Op) -> Json:
    return plain(returned) if op.get("tell") else None


def _is_mutable(value: object) -> bool:
    for name in inspect.get_annotations(type(value)):
        with contextlib.suppress(AttributeError):
            setattr(value, name, getattr(value, name))
            return True
    return False


def _event(data: Json) -> service.Event:
    """A field that the data does not have is left to its default."""
    names = {"state": "state", "extra": "metadata", "partial": "partial"}
    return service.Event(
        id=data["id"],
        author=data["author"],
        role=views.role_of(data),
        parts=tuple(map(_part, data.get("parts", ()))),
        **{field: data[name] for name, field in names.items() if name in data},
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
    return views.event_view(item.id, item.author, parts, item.role, item.state, item.metadata)


def _part_view(part: Any) -> Json:
    if isinstance(part, service.Call):
        return {"call": {"id": part.id, "name": part.name, "args": part.arguments}}
    if isinstance(part, service.Result):
        return {"result": {"id": part.id, "name": part.name, "response": part.response}}
    return {"text": part}
