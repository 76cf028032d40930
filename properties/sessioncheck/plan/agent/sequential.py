"""Conversations that meet no fault: across restarts, workers, sessions and approvals."""

import itertools
from collections.abc import Iterator, Mapping

from sessioncheck.core.conversations import AgentTraits
from sessioncheck.core.steps import LOCAL_HANDLES, Trace, on
from sessioncheck.derive.conversations import RESTART, long_conversation, resume, send
from sessioncheck.derive.rules import Wanted
from sessioncheck.plan.drawing import draw_traces
from sessioncheck.plan.jobs import END_OF_MINIMUM, Job, Planner

_MIN_DRAWN = 4
_TURNS_BETWEEN_RESTARTS = 3


def jobs(planner: Planner) -> Iterator[Job]:
    agent = planner.traits.agent or AgentTraits()
    drawn = planner.jobs(
        draw_traces(planner, [Wanted(5), Wanted(8), Wanted(4), Wanted(12)]), "drawn"
    )
    yield from planner.jobs(_scenarios(agent))
    yield from itertools.islice(drawn, _MIN_DRAWN)
    yield END_OF_MINIMUM
    yield from drawn


def describe(explored: Mapping[str, int]) -> str:
    return f"{explored['drawn']:,} random conversations"


def _scenarios(agent: AgentTraits) -> Iterator[Trace]:
    tools = agent.tools
    first = [tools[:1]]
    yield [send(1), RESTART, send(2), RESTART, send(3)]
    yield [send(1), on("B", send(2)), send(3), on("B", send(4))]
    yield [send(1, first), send(2, first, session=2), send(3), RESTART, send(4, session=2), send(5)]
    yield [send(1, first), send(1, first), RESTART, send(2)]
    for tool in tools:
        yield [send(1, [[tool]]), RESTART, send(2, [[tool]]), on("B", send(3, [[tool]])), send(4)]
    if tools:
        pair = [tools[0], tools[-1]]
        yield [send(1, [pair]), RESTART, send(2, [pair[:1], pair[1:]]), RESTART, send(3)]
    if agent.resumes:
        yield [resume(), send(1, first), resume(), send(2), RESTART, resume(), send(3)]
    for tool in agent.approved:
        waiting = send(2, [[tool]]) | {"wait": True}
        yield [send(1), waiting, RESTART, resume(), send(3)]
        yield [send(1), waiting, on("B", resume()), resume(), send(3)]
        yield [waiting, send(3, [[tool]], session=2), resume(), send(4), send(5, session=2)]
    yield from _long(agent)


def _long(agent: AgentTraits) -> Iterator[Trace]:
    turns = long_conversation(agent.tools)
    if agent.compacts_at is not None:
        start, rest = turns[: agent.compacts_at + 1], turns[agent.compacts_at + 1 :]
        yield [*start, *(step for turn in rest[:3] for step in (RESTART, turn))]
    yield [
        step
        for number, turn in enumerate(turns, 1)
        for step in ([turn] if number % _TURNS_BETWEEN_RESTARTS else [RESTART, turn])
    ]
    yield list(map(on, itertools.cycle(LOCAL_HANDLES), turns))
