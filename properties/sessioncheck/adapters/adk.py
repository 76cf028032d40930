"""The `adk` contract's operations, on a session service of google-adk."""

from collections.abc import Mapping
from typing import Any

from google.adk.events import Event
from google.adk.sessions.base_session_service import GetSessionConfig

from sessioncheck.adapters import service_ops
from sessioncheck.adapters.service_events import Events, state_view
from sessioncheck.adapters.service_frameworks import FrameworkAdapter
from sessioncheck.compare import Json
from sessioncheck.steps import Op

_BATCH = 10


class AdkAdapter(FrameworkAdapter):
    contract = "adk"
    events = Events(Event)
    logger = "google_adk"

    def lacks(self) -> Mapping[str, str]:
        problem = self.perform({"op": "read_user_state"}).get("exception", "")
        if problem.startswith("NotImplementedError") or not hasattr(
            self._service, "get_user_state"
        ):
            return {"read_user_state": "the service does not implement get_user_state"}
        return {}

    async def _written(self) -> None:
        """A service may buffer writes until it is flushed."""
        if flush := getattr(self._service, "flush", None):
            await flush()

    def _filters(self, op: Op) -> dict[str, Any]:
        if "last" not in op and "since" not in op:
            return {}
        since = service_ops.EPOCH + op["since"] if "since" in op else None
        return {"config": GetSessionConfig(num_recent_events=op.get("last"), after_timestamp=since)}

    async def _append_many(self, op: Op) -> None:
        if not hasattr(self._service, "append_events"):
            return await super()._append_many(op)
        session, batch = await self._get(op), service_ops.batch_of(op)
        for start in range(0, len(batch), _BATCH):
            events = [self.events.native(data) for data in batch[start : start + _BATCH]]
            await self._service.append_events(session, events)
            self._place.beat()
        await self._written()

    async def _read_user_state(self, op: Op) -> Json:
        return state_view(await self._service.get_user_state(**self._user(op)))


ADAPTER = AdkAdapter
