"""The native calls in which google-adk differs from other frameworks."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from sessioncheck.contracts.service.events import event_data, native_event, state_view
from sessioncheck.contracts.service.native import flush, get, scribbled_after, services, user
from sessioncheck.contracts.service.views import EPOCH, batch_of

_BATCH = 10


def event_class() -> Any:
    from google.adk.events import Event

    return Event


def opened(sessions: Any, directory: Path, kept: Any) -> Any:
    return services(sessions, directory, kept, Event=event_class())


async def lacks(store: Any) -> Mapping[str, str]:
    try:
        await store.sessions.get_user_state(app_name=f"{store.prefix}app", user_id="u1")
    except Exception as error:
        if isinstance(error, NotImplementedError) or not hasattr(store.sessions, "get_user_state"):
            return {"read_user_state": "the service does not implement get_user_state"}
    return {}


async def append_many(store: Any, op: Any, beat: Callable[[], None]) -> None:
    session, events = (
        await get(store, op),
        [native_event(store.Event, data) for data in batch_of(op)],
    )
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
