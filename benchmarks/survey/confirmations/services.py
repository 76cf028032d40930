"""Bugs that the session services of ADK and trpc-agent have in common."""

import time

import time_machine

from benchmarks.survey.confirmations import adk, trpc


async def _chat(bench):
    is_trpc = isinstance(await bench.open(), tuple)  # it comes with its memory service
    return await (trpc if is_trpc else adk).chat_on(bench)


async def a_clock_that_goes_back_reorders_events(bench):
    chat = await _chat(bench)
    session = await chat.create()
    await chat.say("a", session)
    with time_machine.travel(time.time() - 60):
        await chat.say("b", session)
    assert await chat.said() == ["b", "a"]


async def a_clock_that_stops_reorders_events(bench):
    chat = await _chat(bench)
    with time_machine.travel(time.time(), tick=False):
        session = await chat.create()
        await chat.say("b", session)
        await chat.say("a", session)
    assert await chat.said() == ["a", "b"]
