"""The native calls that the frameworks' session services have in common.

Each does what a runner would, and no more: read the session, unless one is held, and pass it in.
Nothing here retries, spaces out timestamps or drops a duplicate.
"""

import copy
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from sessioncheck.contracts.service.events import (
    Unserialisable,
    native_event,
    state_view,
)
from sessioncheck.contracts.service.views import FAILED, POISON, batch_of, scribble


class Declined(Exception):
    """The store said no, in a way that the model has a name for."""


def outcome_of(error: Exception, op: Any, refusable: bool, racing: bool) -> Any:
    if isinstance(error, Declined):
        return {"error": str(error)}
    if op.get("poison"):
        return {"error": "invalid"}
    if op.get("retry") or refusable:
        return {"error": "refused"}
    # A call that races with another may be turned away with any error. Otherwise this is not the
    # engine's error for an exception, so that the contract can name the cause.
    text = " ".join(f"{type(error).__name__}: {error}".split())
    return {"error": "busy" if racing else FAILED, "exception": text[:700]}


def services(made: Any, directory: Path, kept: Any, **more: Any) -> Any:
    """The services, the session objects that the caller holds, and the time of each sent event.

    The factory has `made` a session service, or that and a memory service.
    """
    sessions, memory, *others = made if isinstance(made, tuple) and len(made) > 1 else (made, None)
    if others or not (memory is None or hasattr(memory, "search_memory")):
        raise TypeError("the factory must pair the session service with one memory service")
    held, sent = kept.setdefault("held", {}), kept.setdefault("sent", {})
    # The prefix keeps cases apart, even in a store that pays no heed to the directory.
    return SimpleNamespace(
        sessions=sessions, memory=memory, prefix=f"{directory.name}_", held=held, sent=sent, **more
    )


def memory_lacking(store: Any) -> dict[str, str]:
    operations = ("store_memory", "search_memory") if store.memory is None else ()
    return dict.fromkeys(operations, "the factory returns no memory service")


def memories_view(found: Any) -> Any:
    pairs = (
        (m.author or "", " ".join(p.text for p in m.content.parts or () if p.text)) for m in found
    )
    return [{"author": author, "text": text} for author, text in sorted(pairs)]


def left_out(store: Any) -> None:
    """The call of an operation that a framework has no word for."""
    raise NotImplementedError


def user(store: Any, op: Any) -> dict[str, Any]:
    return {"app_name": store.prefix + op["app"], "user_id": op["user"]}


def ids(store: Any, op: Any) -> dict[str, Any]:
    return user(store, op) | {"session_id": op["session"]}


def _slot(op: Any, name: str = "") -> tuple[str, ...]:
    return op["app"], op["user"], op["session"], name


async def get(store: Any, op: Any, **options: Any) -> Any:
    if (session := await store.sessions.get_session(**ids(store, op), **options)) is None:
        raise Declined("missing")
    return session


async def _exists(store: Any, op: Any) -> bool | None:
    """For making sense of an error, since each store has its own for a missing session."""
    try:
        return await store.sessions.get_session(**ids(store, op)) is not None
    except Exception:
        return None


async def flush(store: Any) -> None:
    """A service may buffer writes until it is flushed."""
    if hasattr(store.sessions, "flush"):
        await store.sessions.flush()


async def write(store: Any, op: Any, call: Callable[[Any], Any]) -> Any:
    """Passes the session object to `call`, and returns that object."""
    slot = _slot(op, op.get("via", ""))
    session = store.held.pop(slot, None) or await get(store, op)
    try:
        await call(session)
        await flush(store)
    except Exception as error:
        if (
            "via" in op
            and not isinstance(error, TimeoutError)
            and await _exists(store, op) is False
        ):
            raise Declined("missing") from error
        raise
    # Not after a failure: what that has done to the object is anyone's guess, so it is read anew.
    if "via" in op:
        store.held[slot] = session
    return session


def _shown(session: Any, op: Any) -> Any:
    if not op.get("show"):
        return None
    # A summary has an id of the framework's choosing.
    events = (e for e in session.events if not getattr(e, "is_summary_event", bool)())
    return {
        "events": [event.id for event in events],
        "state": copy.deepcopy(state_view(session.state)),
    }


async def create(store: Any, op: Any) -> Any:
    try:
        session = await store.sessions.create_session(**ids(store, op), state=op.get("state"))
    except Exception as error:
        if not isinstance(error, TimeoutError) and await _exists(store, op):
            raise Declined("exists") from error
        raise
    await flush(store)
    if "as" in op:
        store.held[_slot(op, op["as"])] = session
    shown = _shown(session, op)
    if op.get("scribble"):
        scribble([op.get("state"), session.state])
    return shown


async def delete(store: Any, op: Any) -> None:
    try:
        await store.sessions.delete_session(**ids(store, op))
    except Exception:
        # Whether deleting nothing is an error is left open.
        if await _exists(store, op) is not False:
            raise
    store.sent.pop(_slot(op), None)
    await flush(store)


async def hold(store: Any, op: Any) -> None:
    store.held[_slot(op, op["as"])] = await get(store, op)


async def append(store: Any, op: Any) -> Any:
    event, sent = native_event(store.Event, op["event"]), store.sent.setdefault(_slot(op), {})
    if "at" not in op["event"]:  # a retry sends the very same event
        event.timestamp = sent.get(event.id, event.timestamp)
    if op.get("poison"):
        event.actions.state_delta[POISON] = Unserialisable()
    try:
        session = await write(
            store, op, lambda session: store.sessions.append_event(session, event)
        )
    except Exception as error:
        if event.id in sent and not isinstance(error, Declined | TimeoutError):
            raise Declined("refused") from error
        raise
    if not event.partial:
        sent[event.id] = event.timestamp
    shown = _shown(session, op)
    if op.get("scribble"):
        scribble(event.actions.state_delta)
    return shown


async def append_many(store: Any, op: Any, beat: Callable[[], None]) -> None:
    session = await get(store, op)
    for data in batch_of(op):
        await store.sessions.append_event(session, native_event(store.Event, data))
        beat()
    await flush(store)


async def read_state(store: Any, op: Any) -> Any:
    state = (await get(store, op)).state
    view = copy.deepcopy(state_view(state))
    if op.get("scribble"):
        scribble(state)
    return view


def scribbled_after(session: Any, op: Any, view: Any) -> Any:
    if op.get("scribble"):
        view = copy.deepcopy(view)
        scribble([event.actions.state_delta for event in session.events])
    return view


async def list_sessions(store: Any, op: Any) -> Any:
    listed = (await store.sessions.list_sessions(**user(store, op))).sessions
    pairs = [(session.user_id, session.id) for session in listed]
    return [{"user": u, "session": s} for u, s in (pairs if op.get("in_order") else sorted(pairs))]


async def try_generated_ids(store: Any, op: Any) -> Any:
    made = [(await store.sessions.create_session(**user(store, op))).id for _ in range(2)]
    found = [await store.sessions.get_session(**user(store, op), session_id=id) for id in made]
    for id in made:
        await delete(store, op | {"session": id})
    return {"distinct": made[0] != made[1], "readable": None not in found}
