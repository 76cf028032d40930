"""A trpc session service with none of the known bugs, on which no alarm may sound."""

import copy
import functools
import threading
import uuid
from collections import defaultdict

from trpc_agent_sdk.abc import ListSessionsResponse
from trpc_agent_sdk.sessions import BaseSessionService, Session


class Outdated(Exception):
    pass


class Revised(Session):
    revision: str = ""


def locked(method):
    """Against other threads. No method gives way to another task while it holds the lock."""

    @functools.wraps(method)
    async def call(self, *arguments, **options):
        with self.lock:
            return await method(self, *arguments, **options)

    return call


class Sessions(BaseSessionService):
    """Refuses a session object that is not the latest."""

    def __init__(self, stored, shared, lock):
        super().__init__()
        self.stored, self.shared, self.lock = stored, shared, lock

    @locked
    async def create_session(self, *, app_name, user_id, state=None, session_id=None):
        id = session_id or str(uuid.uuid4())
        if (app_name, user_id, id) in self.stored:
            raise KeyError(id)
        names = {"app_name": app_name, "user_id": user_id}
        self.put(Revised(id=id, **names, save_key=f"{app_name}/{user_id}"), state or {})
        return await self.get_session(**names, session_id=id)

    @locked
    async def get_session(self, *, app_name, user_id, session_id):
        session = copy.deepcopy(self.stored.get((app_name, user_id, session_id)))
        if session:
            session.state |= copy.deepcopy(self.shared[app_name] | self.shared[app_name, user_id])
        return session

    @locked
    async def list_sessions(self, *, app_name, user_id=None):
        found = [s for k, s in self.stored.items() if k[0] == app_name and user_id in (None, k[1])]
        return ListSessionsResponse(sessions=found)

    @locked
    async def delete_session(self, *, app_name, user_id, session_id):
        self.stored.pop((app_name, user_id, session_id), None)

    @locked
    async def append_event(self, session, event):
        self.check(session)
        known = [e.id for e in (*session.events, *session.historical_events)]
        if not event.partial and event.id not in known:
            await super().append_event(session, event)
            self.put(session, event.actions.state_delta)
        return event

    @locked
    async def update_session(self, session):
        self.check(session)
        self.summarise_orphans(session)
        self.put(session, {})

    def summarise_orphans(self, session):
        """A result whose call has just gone to the history goes there too."""

        def ids(events, kind):
            return {part.id for event in events for part in getattr(event, f"get_{kind}")()}

        stored = self.stored[session.app_name, session.user_id, session.id]
        replaced = session.historical_events[len(stored.historical_events) :]
        while ids(replaced, "function_calls") & (
            ids(session.events, "function_responses") - ids(session.events, "function_calls")
        ):
            replaced.append(session.events.pop(1))
            session.historical_events.append(replaced[-1])

    async def get_session_summary(self, session):
        texts = [event.get_text() for event in session.events if event.is_summary_event()]
        return texts[0].partition(": ")[2] if texts else None

    def check(self, session):
        stored = self.stored[session.app_name, session.user_id, session.id]
        if stored.revision != session.revision:
            raise Outdated

    def put(self, session, delta):
        for name, value in copy.deepcopy(delta).items():
            if name.startswith("app:"):
                self.shared[session.app_name][name] = value
            elif name.startswith("user:"):
                self.shared[session.app_name, session.user_id][name] = value
        session.revision = str(uuid.uuid4())
        state = session.state | delta
        own = {n: v for n, v in state.items() if not n.startswith(("app:", "user:", "temp:"))}
        key = (session.app_name, session.user_id, session.id)
        self.stored[key] = copy.deepcopy(session.model_copy(update={"state": own}))


@functools.lru_cache(maxsize=4)
def _data_in(directory):
    return {}, defaultdict(dict), threading.RLock()


def factory(directory):
    return Sessions(*_data_in(directory))
