"""The operations that the frameworks' session services have in common.

Each does what a runner would, and no more: read the session, unless one is held, and pass it in.
Nothing here retries, spaces out timestamps or drops a duplicate.
"""

import contextlib
import copy
import logging
import time
from typing import Any, ClassVar

from sessioncheck.adapters import service_ops
from sessioncheck.adapters.service_events import Events, Unserialisable, state_view
from sessioncheck.adapters.service_ops import FAILED, POISON, key_of
from sessioncheck.adapters.shapes import open_as
from sessioncheck.compare import Json
from sessioncheck.contract import Adapter, Place
from sessioncheck.errors import describe
from sessioncheck.linearizability import Call
from sessioncheck.steps import BUSY, REFUSED, Op, Outcome
from sessioncheck.target import Target, resolve


class Declined(Exception):
    """The store said no, in a way that the model has a name for."""

    def __init__(self, name: str) -> None:
        self.name = name


class FrameworkAdapter(Adapter):
    contract: ClassVar[str]
    events: ClassVar[Events]
    #: The framework's logger, which would otherwise write all over the report.
    logger: ClassVar[str]

    def __init__(self, target: Target, place: Place) -> None:
        logging.getLogger(self.logger).setLevel(logging.CRITICAL)
        self._place = place
        self._prefix = service_ops.app_prefix(place)
        self._caller = service_ops.caller_in(place.directory)
        with contextlib.ExitStack() as cleanup:
            made = open_as(self.contract, target, cleanup, place.directory)
            self._service = self._unpack(made, target, cleanup)
            self._cleanup = cleanup.pop_all()

    def _unpack(self, made: Any, target: Target, cleanup: contextlib.ExitStack) -> Any:
        """The session service in what the factory made."""
        return made

    def close(self) -> None:
        self._cleanup.close()

    def call(self, op: Op) -> Json:
        return resolve(self._carry_out(op))

    def error(self, error: Exception, op: Op) -> Outcome | None:
        if "fault" in op and not isinstance(error, Declined):
            return None
        if isinstance(error, Declined):
            return {"error": error.name}
        if op.get("poison"):
            return {"error": "invalid"}
        is_repeat = "event" in op and op["event"]["id"] in self._caller.sent.get(key_of(op), ())
        if op.get("retry") or is_repeat or service_ops.may_be_refused(op):
            return REFUSED
        # Not the engine's error for an exception, so that the contract can name the cause.
        return {"error": FAILED, "exception": describe(error)}

    def record(self, op: Op) -> list[Call[Op, Outcome]]:
        """A call that races with another may be turned away with any error."""
        start, outcome = time.monotonic_ns(), self.perform(op)
        if outcome.get("error") == FAILED:
            outcome = outcome | {"error": BUSY}
        return [Call(op, outcome, start, time.monotonic_ns())]

    async def _carry_out(self, op: Op) -> Json:
        try:
            return await getattr(self, f"_{op['op']}")(op)
        except Exception:
            # What a failed call has done to the object is anyone's guess, so a caller reads anew.
            self._caller.held.pop((key_of(op), op.get("via", "")), None)
            raise

    async def _written(self) -> None:
        """Called after each write."""

    def _user(self, op: Op) -> dict[str, Any]:
        key = key_of(op)
        return {"app_name": self._prefix + key.app, "user_id": key.user or None}

    def _ids(self, op: Op) -> dict[str, Any]:
        return self._user(op) | {"session_id": op["session"]}

    async def _get(self, op: Op, **options: Any) -> Any:
        if (session := await self._service.get_session(**self._ids(op), **options)) is None:
            raise Declined("missing")
        return session

    async def _exists(self, op: Op) -> bool | None:
        """For making sense of an error, since each store has its own for a missing session."""
        try:
            return await self._service.get_session(**self._ids(op)) is not None
        except Exception:
            return None

    async def _session(self, op: Op) -> Any:
        if "via" not in op:
            return await self._get(op)
        if (key_of(op), op["via"]) not in self._caller.held:
            await self._hold(op | {"as": op["via"]})
        return self._caller.held[key_of(op), op["via"]]

    async def _write(self, op: Op, call: Any) -> None:
        try:
            await call
            await self._written()
        except Exception as error:
            if "via" in op and await self._exists(op) is False:
                raise Declined("missing") from error
            raise

    def _shown(self, session: Any, op: Op) -> Json:
        if not op.get("show"):
            return None
        return {"events": [e.id for e in session.events], "state": state_view(session.state)}

    async def _create(self, op: Op) -> Json:
        state = copy.deepcopy(op.get("state"))
        try:
            session = await self._service.create_session(**self._ids(op), state=state)
        except Exception as error:
            if "fault" not in op and await self._exists(op):
                raise Declined("exists") from error
            raise
        await self._written()
        if "as" in op:
            self._caller.held[key_of(op), op["as"]] = session
        shown = self._shown(session, op)
        if op.get("scribble"):
            service_ops.scribble([state, session.state])
        return shown

    async def _delete(self, op: Op) -> None:
        try:
            await self._service.delete_session(**self._ids(op))
        except Exception:
            # Whether deleting nothing is an error is left open.
            if "fault" in op or await self._exists(op) is not False:
                raise
        self._caller.sent.pop(key_of(op), None)
        await self._written()

    async def _hold(self, op: Op) -> None:
        self._caller.held[key_of(op), op["as"]] = await self._get(op)

    async def _append(self, op: Op) -> Json:
        session, event = await self._session(op), self.events.native(op["event"])
        sent = self._caller.sent.setdefault(key_of(op), {})
        if "at" not in op["event"]:
            event.timestamp = sent.get(event.id, event.timestamp)
        if op.get("poison"):
            event.actions.state_delta[POISON] = Unserialisable()
        await self._write(op, self._service.append_event(session, event))
        if not event.partial:
            sent[event.id] = event.timestamp
        shown = self._shown(session, op)
        if op.get("scribble"):
            service_ops.scribble(event.actions.state_delta)
        return shown

    async def _append_many(self, op: Op) -> None:
        session = await self._get(op)
        for data in service_ops.batch_of(op):
            await self._service.append_event(session, self.events.native(data))
            self._place.beat()
        await self._written()

    async def _read_state(self, op: Op) -> Json:
        state = (await self._get(op)).state
        view = state_view(state)
        if op.get("scribble"):
            service_ops.scribble(state)
        return view

    async def _read_events(self, op: Op) -> Json:
        session = await self._get(op, **self._filters(op))
        view = self._window_view(session)
        if op.get("scribble"):
            service_ops.scribble([event.actions.state_delta for event in session.events])
        return view

    def _filters(self, op: Op) -> dict[str, Any]:
        return {}

    def _window_view(self, session: Any) -> Json:
        return [self.events.view(event) for event in session.events]

    async def _list_sessions(self, op: Op) -> Json:
        listed = (await self._service.list_sessions(**self._user(op))).sessions
        pairs = [(session.user_id, session.id) for session in listed]
        return [
            {"user": u, "session": s} for u, s in (pairs if op.get("in_order") else sorted(pairs))
        ]

    async def _try_generated_ids(self, op: Op) -> Json:
        ids = [(await self._service.create_session(**self._user(op))).id for _ in range(2)]
        found = [await self._service.get_session(**self._user(op), session_id=id) for id in ids]
        for id in ids:
            await self._delete(op | {"session": id})
        return {"distinct": ids[0] != ids[1], "readable": None not in found}
