"""The `trpc` contract's operations, on a session service and a memory service of trpc-agent-py."""

import contextlib
import copy
import sys
from collections.abc import AsyncIterator, Mapping
from typing import Any

from trpc_agent_sdk.events import Event
from trpc_agent_sdk.models import LLMModel, LlmResponse
from trpc_agent_sdk.sessions import SessionSummarizer, SummarizerSessionManager
from trpc_agent_sdk.types import Content, Part
from trpc_agent_sdk.utils import user_key

from sessioncheck.adapters.service_events import Events
from sessioncheck.adapters.service_frameworks import FrameworkAdapter
from sessioncheck.adapters.service_ops import DEFAULT_LIMIT, SUMMARY_PREAMBLE, summary_id
from sessioncheck.compare import Json
from sessioncheck.contract import Place
from sessioncheck.errors import CannotCheck
from sessioncheck.steps import Op
from sessioncheck.target import Target, resolve

#: Each of these settings changes what a read returns, so they are the same for every target.
_PINNED = {
    "max_events": 0,
    "num_recent_events": 0,
    "event_ttl_seconds": 0.0,
    "store_historical_events": True,
}
_MEMORY_OPS = ("store_memory", "search_memory")
_SUMMARY_OPS = ("summarise", "read_summary", "ask_summary", "read_history")


class ScriptedModel(LLMModel):  # type: ignore[misc]
    def __init__(self, answer: str) -> None:
        super().__init__(model_name="scripted")
        self._answer = answer
        self.was_asked = False

    @classmethod
    def supported_models(cls) -> list[str]:
        return ["scripted"]

    async def _generate_async_impl(self, *request: Any, **options: Any) -> AsyncIterator[Any]:
        self.was_asked = True
        yield LlmResponse(content=Content(role="model", parts=[Part(text=self._answer)]))


class TrpcAdapter(FrameworkAdapter):
    contract = "trpc"
    events = Events(Event)
    logger = "trpc_agent_sdk"

    def __init__(self, target: Target, place: Place) -> None:
        self._memory: Any = None
        self._is_pair = False
        super().__init__(target, place)
        if config := getattr(self._service, "session_config", None):
            for name, value in _PINNED.items():
                setattr(config, name, value)
        self._manager = None
        if config and hasattr(self._service, "set_summarizer_manager"):
            self._manager = SummarizerSessionManager(ScriptedModel(""))
            self._service.set_summarizer_manager(self._manager, force=True)

    def _unpack(self, made: Any, target: Target, cleanup: contextlib.ExitStack) -> Any:
        if not isinstance(made, tuple):
            return made
        for service in made:
            if callable(close := getattr(service, "close", None)):
                cleanup.callback(lambda close=close: resolve(close()))  # type: ignore[misc]
        if len(made) != 2 or not (made[1] is None or hasattr(made[1], "search_memory")):
            raise CannotCheck(
                f"{target.name} must pair the session service with one memory service"
            )
        (sessions, self._memory), self._is_pair = made, True
        return sessions

    def details(self) -> Mapping[str, Json]:
        return {"pair": self._is_pair}

    def lacks(self) -> Mapping[str, str]:
        lacking: dict[str, str] = {}
        if self._memory is None:
            lacking |= dict.fromkeys(_MEMORY_OPS, "the factory returns no memory service")
        if self._manager is None:
            lacking |= dict.fromkeys(_SUMMARY_OPS, "the service takes no summariser")
        if not hasattr(self._service, "update_session_state"):
            lacking["set_state"] = "the service has no update_session_state"
        return lacking

    async def _save(self, op: Op) -> None:
        await self._write(op, self._service.update_session(await self._session(op)))

    async def _set_state(self, op: Op) -> None:
        session, delta = await self._session(op), copy.deepcopy(op["state"])
        await self._write(op, self._service.update_session_state(session, delta))

    async def _summarise(self, op: Op) -> bool:
        session, model = await self._session(op), ScriptedModel(op["text"])
        summariser = SessionSummarizer(
            model,
            check_summarizer_functions=[lambda session: True],
            max_summary_length=sys.maxsize,
            keep_recent_count=op["keep"],
            start_by_user_turn=False,
        )
        self._service.summarizer_manager.set_summarizer(summariser, force=True)
        await self._write(op, self._service.create_session_summary(session))
        return model.was_asked

    async def _ask_summary(self, op: Op) -> Json:
        return await self._service.get_session_summary(await self._get(op))

    async def _read_summary(self, op: Op) -> Json:
        """The framework keeps no version, so that is the number of summaries that it holds."""
        session = await self._get(op)
        texts = [item["summary"] for item in self._window_view(session) if "summary" in item]
        if not texts:
            return None
        version = _count_summaries(session.historical_events) + 1
        app = session.app_name.removeprefix(self._prefix)
        return {
            "id": summary_id(version),
            "owner": {"app": app, "user": session.user_id, "session": session.id},
            "version": version,
            "supersedes": summary_id(version - 1) if version > 1 else None,
            "text": texts[0],
        }

    async def _read_history(self, op: Op) -> Json:
        return self._items_view((await self._get(op)).historical_events, 0)

    def _window_view(self, session: Any) -> Json:
        return self._items_view(session.events, _count_summaries(session.historical_events))

    def _items_view(self, events: list[Any], version: int) -> Json:
        views = []
        for event in events:
            if event.is_summary_event():
                version += 1
                text = event.get_text().removeprefix(SUMMARY_PREAMBLE)
                views.append({"id": summary_id(version), "summary": text})
            else:
                views.append(self.events.view(event))
        return views

    async def _store_memory(self, op: Op) -> None:
        await self._memory.store_session(await self._get(op))

    async def _search_memory(self, op: Op) -> Json:
        key, limit = user_key(*self._user(op).values()), op.get("limit", DEFAULT_LIMIT)
        found = (await self._memory.search_memory(key, op["query"], limit=limit)).memories
        pairs = ((m.author or "", _text_of(m.content)) for m in found)
        # A summary is an event too, and whether it is remembered is left open.
        return [
            {"author": a, "text": t} for a, t in sorted(pairs) if not t.startswith(SUMMARY_PREAMBLE)
        ]


def _count_summaries(events: list[Any]) -> int:
    return sum(event.is_summary_event() for event in events)


def _text_of(content: Any) -> str:
    return " ".join(part.text for part in content.parts or () if part.text)


ADAPTER = TrpcAdapter
