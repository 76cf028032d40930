"""A few words over either framework's session service, with nothing of the checker in them."""

import asyncio
import functools


def asynchronous(test):
    @functools.wraps(test)
    def run(*arguments, **fixtures):
        asyncio.run(test(*arguments, **fixtures))

    return run


class Chat:
    """One session."""

    def __init__(self, service, event_class, app, user="u", id="s"):
        self.service, self.event_class = service, event_class
        self.user = {"app_name": app, "user_id": user}
        self.ids = self.user | {"session_id": id}

    def other(self, user, id="s", app=""):
        return Chat(self.service, self.event_class, self.user["app_name"] + app, user, id)

    async def create(self, state=None):
        return await self.service.create_session(**self.ids, state=state)

    async def get(self):
        return await self.service.get_session(**self.ids)

    async def say(self, id, session=None, state=None, part=None, **fields):
        content = {"role": "user", "parts": [part or {"text": id}]}
        actions = {"state_delta": state or {}}
        event = self.event_class(id=id, author="user", content=content, actions=actions, **fields)
        await self.service.append_event(session or await self.get(), event)

    async def said(self):
        return [event.id for event in (await self.get()).events]
