"""The native calls in which google-adk differs from other frameworks."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from sessioncheck.contracts.service.events import (
    Unserialisable,
    event_data,
    native_event,
    state_view,
)
from sessioncheck.contracts.service.native import (
    flush,
    get,
    ids,
    memories_view,
    memory_lacking,
    scribbled_after,
    services,
    user,
)
from sessioncheck.contracts.service.views import DEFAULT_LIMIT, EPOCH, POISON, batch_of

_BATCH = 10


def event_class() -> Any:
    from google.adk.events import Event

    return Event


def opened(sessions: Any, directory: Path, kept: Any) -> Any:
    return services(sessions, directory, kept, Event=event_class())


def unsupported() -> str | None:
    from google.adk import __version__
    from google.adk.sessions import BaseSessionService

    if hasattr(BaseSessionService, "flush"):
        return None
    return f"google-adk {__version__} is too old for the adk contract: use 2.17 or later"


def details(store: Any) -> Mapping[str, Any]:
    from google.adk.sessions import BaseSessionService

    inherited = getattr(BaseSessionService, "append_events", None)
    own = getattr(type(store.sessions), "append_events", inherited)
    return {"stores_batches": own is not inherited}


async def lacks(store: Any) -> Mapping[str, str]:
    lacking = memory_lacking(store)
    for name in ("append_events", "flush_session"):
        if not hasattr(store.sessions, name):
            lacking[name] = "the service does not implement it"
    try:
        await store.sessions.get_user_state(app_name=f"{store.prefix}app", user_id="u1")
    except Exception as error:
        if isinstance(error, NotImplementedError) or not hasattr(store.sessions, "get_user_state"):
            lacking["read_user_state"] = "the service does not implement get_user_state"
    return lacking


async def append_events(store: Any, op: Any) -> Any:
    """Returns the ids of the events that the caller's session object has gained."""
    session, events = await get(store, op), [native_event(store.Event, e) for e in op["events"]]
    known = len(session.events)
    if op.get("poison"):
        events[-1].actions.state_delta[POISON] = Unserialisable()
    await store.sessions.append_events(session, events)
    if op.get("flush_session"):
        await store.sessions.flush_session(**ids(store, op))
    else:
        await flush(store)
    return [event.id for event in session.events[known:]]


async def store_memory(store: Any, op: Any) -> None:
    await store.memory.add_session_to_memory(await get(store, op))


async def search_memory(store: Any, op: Any) -> Any:
    """A search takes no limit, and a service may have one of its own, so only the best count."""
    found = await store.memory.search_memory(**user(store, op), query=op["query"])
    return memories_view(found.memories[:DEFAULT_LIMIT])


async def append_many(store: Any, op: Any, beat: Callable[[], None]) -> None:
    session = await get(store, op)
    events = [native_event(store.Event, data) for data in batch_of(op)]
    for start in range(0, len(events), _BATCH):
        if hasattr(store.sessions, "append_events"):
            await store.sessions.append_events(session, events[start : start + _BATCH])
        else:
            for event in events[start : start + _BATCH]:
                await store.sessions.append_event(session, event)
        beat()
    await flush(store)


async def read_events(store: Any, op: Any) -> Any:
    from google.adk.sessions.base_session_service import GetSessionConfig

    since = EPOCH + op["since"] if "since" in op else None
    config = GetSessionConfig(num_recent_events=op.get("last"), after_timestamp=since)
    session = await get(store, op, **({"config": config} if "last" in op or "since" in op else {}))
    return scribbled_after(session, op, [event_data(event) for event in session.events])


async def read_user_state(store: Any, op: Any) -> Any:
    return state_view(await store.sessions.get_user_state(**user(store, op)))
