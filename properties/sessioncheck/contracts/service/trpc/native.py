"""The native calls in which trpc-agent-py differs from other frameworks."""

import sys
from collections.abc import AsyncIterator, Mapping
from pathlib import Path
from typing import Any

from sessioncheck.contracts.service.events import event_data
from sessioncheck.contracts.service.native import (
    get,
    memories_view,
    memory_lacking,
    scribbled_after,
    services,
    user,
    write,
)
from sessioncheck.contracts.service.views import DEFAULT_LIMIT, SUMMARY_PREAMBLE, summary_id

#: Each of these settings changes what a read returns, so they are the same for every target.
_PINNED = {
    "max_events": 0,
    "num_recent_events": 0,
    "event_ttl_seconds": 0.0,
    "store_historical_events": True,
}
_SUMMARY_OPS = ("summarise", "read_summary", "ask_summary", "read_history")


def event_class() -> Any:
    from trpc_agent_sdk.events import Event

    return Event


def _scripted_model(answer: str) -> Any:
    from trpc_agent_sdk.models import LLMModel, LlmResponse

    class Scripted(LLMModel):  # type: ignore[misc]
        was_asked = False

        @classmethod
        def supported_models(cls) -> list[str]:
            return ["scripted"]

        async def _generate_async_impl(self, *request: Any, **options: Any) -> AsyncIterator[Any]:
            self.was_asked = True
            yield LlmResponse(content={"role": "model", "parts": [{"text": answer}]})

    return Scripted(model_name="scripted")


def opened(made: Any, directory: Path, kept: Any) -> Any:
    from trpc_agent_sdk.sessions import SummarizerSessionManager

    store = services(made, directory, kept, Event=event_class())
    sessions = store.sessions
    config = getattr(sessions, "session_config", None)
    for name, value in _PINNED.items() if config else ():
        setattr(config, name, value)
    store.summarises = bool(config) and hasattr(sessions, "set_summarizer_manager")
    if store.summarises:
        sessions.set_summarizer_manager(SummarizerSessionManager(_scripted_model("")), force=True)
    return store


def lacks(store: Any) -> Mapping[str, str]:
    lacking = memory_lacking(store)
    if not store.summarises:
        lacking |= dict.fromkeys(_SUMMARY_OPS, "the service takes no summariser")
    if not hasattr(store.sessions, "update_session_state"):
        lacking["set_state"] = "the service has no update_session_state"
    return lacking


async def save(store: Any, op: Any) -> None:
    await write(store, op, store.sessions.update_session)


async def set_state(store: Any, op: Any) -> None:
    await write(
        store, op, lambda session: store.sessions.update_session_state(session, op["state"])
    )


async def summarise(store: Any, op: Any) -> bool:
    from trpc_agent_sdk.sessions import SessionSummarizer

    model = _scripted_model(op["text"])
    summariser = SessionSummarizer(
        model,
        check_summarizer_functions=[lambda session: True],
        max_summary_length=sys.maxsize,
        keep_recent_count=op["keep"],
        start_by_user_turn=False,
    )
    store.sessions.summarizer_manager.set_summarizer(summariser, force=True)
    await write(store, op, store.sessions.create_session_summary)
    return bool(model.was_asked)


async def ask_summary(store: Any, op: Any) -> Any:
    return await store.sessions.get_session_summary(await get(store, op))


async def read_summary(store: Any, op: Any) -> Any:
    """The framework keeps no version, so that is the number of summaries that it holds."""
    session = await get(store, op)
    texts = [item["summary"] for item in _items(session.events) if "summary" in item]
    if not texts:
        return None
    version, app = _count_summaries(session) + 1, session.app_name.removeprefix(store.prefix)
    return {
        "id": summary_id(version),
        "owner": {"app": app, "user": session.user_id, "session": session.id},
        "version": version,
        "supersedes": summary_id(version - 1) if version > 1 else None,
        "text": texts[0],
    }


async def read_events(store: Any, op: Any) -> Any:
    session = await get(store, op)
    return scribbled_after(session, op, _items(session.events, _count_summaries(session)))


async def read_history(store: Any, op: Any) -> Any:
    return _items((await get(store, op)).historical_events)


def _items(events: list[Any], version: int = 0) -> Any:
    views = []
    for event in events:
        if event.is_summary_event():
            version += 1
            text = event.get_text().removeprefix(SUMMARY_PREAMBLE)
            views.append({"id": summary_id(version), "summary": text})
        else:
            views.append(event_data(event))
    return views


def _count_summaries(session: Any) -> int:
    return sum(event.is_summary_event() for event in session.historical_events)


async def store_memory(store: Any, op: Any) -> None:
    await store.memory.store_session(await get(store, op))


async def search_memory(store: Any, op: Any) -> Any:
    from trpc_agent_sdk.utils import user_key

    key, limit = user_key(*user(store, op).values()), op.get("limit", DEFAULT_LIMIT)
    found = (await store.memory.search_memory(key, op["query"], limit=limit)).memories
    # A summary is an event too, and whether it is remembered is left open.
    return [each for each in memories_view(found) if not each["text"].startswith(SUMMARY_PREAMBLE)]
