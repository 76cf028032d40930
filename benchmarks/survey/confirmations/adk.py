from google.adk.events import Event

from tests.frameworks.alone import Chat


async def chat_on(bench, through=None):
    return Chat(await bench.open(through=through), Event, bench.directory.name)


async def a_lost_reply_doubles_an_event(bench):
    chat = await chat_on(bench, proxy := bench.proxy())
    session = await chat.create()
    proxy.lose_reply_to(b"EXEC")
    await chat.say("a", session)
    assert await chat.said() == ["a", "a"]
