import contextlib
import time

import redis
from google.adk import Agent, Runner, apps
from google.adk.events import Event
from google.adk.models import BaseLlm, LlmResponse
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from google.genai.types import Content, Part

from tests.frameworks.alone import Chat


async def chat_on(bench, through=None):
    return Chat(await bench.open(through=through), Event, bench.directory.name)


async def a_lost_reply_doubles_an_event(bench):
    chat = await chat_on(bench, proxy := bench.proxy())
    session = await chat.create()
    proxy.lose_reply_to(b"EXEC")
    await chat.say("a", session)
    assert await chat.said() == ["a", "a"]


async def a_listing_repeats_a_session(bench):
    chat = await chat_on(bench, proxy := bench.proxy())
    await chat.create()
    client = redis.Redis(*proxy.upstream)
    others = {f"other:{number}": "" for number in range(100_000)}
    client.mset(others)

    def table_bytes():
        return client.memory_stats()["db.0"]["overhead.hashtable.main"]

    def shrink_the_table():
        client.delete(*others)
        while table_bytes() > len(others):  # Redis resizes it in its own time
            time.sleep(0.05)

    # The session's key is first sent when the scan has just found it.
    [key] = client.keys(f"*session*{bench.directory.name}*")
    proxy.hold(key, shrink_the_table)
    listed = await chat.service.list_sessions(**chat.user)
    assert [session.id for session in listed.sessions] == ["s", "s"]


async def a_broken_connection_hides_a_session(bench):
    chat = await chat_on(bench, proxy := bench.proxy())
    await chat.create()
    proxy.cut_at(b"user_state")  # read for each session that is found, if no user is named
    listed = await chat.service.list_sessions(app_name=chat.user["app_name"])
    assert listed.sessions == []


async def a_resumed_invocation_answers_twice(bench):
    class Model(BaseLlm):
        async def generate_content_async(self, llm_request, stream=False):
            yield LlmResponse(content=Content(role="model", parts=[Part(text="answer")]))

    class DiesAfterTheAnswer(SqliteSessionService):
        async def append_event(self, session, event):
            if event.actions.end_of_agent:
                raise ConnectionAbortedError
            return await super().append_event(session, event)

    agent, ids = Agent(name="a", model=Model(model="m")), {"user_id": "u", "session_id": "s"}
    resumable = apps.ResumabilityConfig(is_resumable=True)
    app = apps.App(name="a", root_agent=agent, resumability_config=resumable)

    async def run(service_class, **start):
        service = service_class(str(bench.directory / "db"))
        runner = Runner(app=app, session_service=service, auto_create_session=True)
        with contextlib.suppress(ConnectionAbortedError):
            async for _ in runner.run_async(**ids, **start):
                pass
        return (await service.get_session(app_name="a", **ids)).events

    events = await run(DiesAfterTheAnswer, new_message=Content(role="user", parts=[Part(text="q")]))
    events = await run(SqliteSessionService, invocation_id=events[-1].invocation_id)
    assert [e.content.parts[0].text for e in events if e.content] == ["q", "answer", "answer"]
