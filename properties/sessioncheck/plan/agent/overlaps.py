"""Two workers at once. One is paused at a request or an effect, while the other takes its turn."""

from collections.abc import Iterator, Mapping

from sessioncheck.core.conversations import AgentTraits
from sessioncheck.core.steps import Op, Trace, concurrently, on
from sessioncheck.derive.conversations import resume, send
from sessioncheck.plan.jobs import END_OF_MINIMUM, Job, Planner


def jobs(planner: Planner) -> Iterator[Job]:
    yield from planner.jobs(_scenarios(planner.traits.agent or AgentTraits()))
    yield END_OF_MINIMUM


def describe(explored: Mapping[str, int]) -> str:
    return f"{explored['overlaps']:,} overlaps of two workers"


def shortfall(explored: Mapping[str, int]) -> str | None:
    return None if explored["overlaps"] else "no two turns overlapped"


def _scenarios(agent: AgentTraits) -> Iterator[Trace]:
    calls = [agent.tools[:1]]
    # A turn with a call has a request, an effect and another request.
    for pause_at in range(3 if agent.tools else 1):
        both = _at_once(send(3, calls), send(4, calls, session=2), pause_at)
        yield [send(1), send(2, session=2), both, on("B", send(5)), send(6, session=2)]
    yield [send(1), _at_once(send(2), send(3)), send(4), on("B", send(5))]
    for tool in agent.approved:
        waiting = send(2, [[tool]]) | {"wait": True}
        for pause_at in range(2):
            yield [send(1), waiting, _at_once(resume(), resume(), pause_at), send(3)]
    if agent.resumes and agent.tools:
        killed = send(2, calls) | {"fault": {"call": "effect", "nth": 1, "error": "kill-before"}}
        yield [send(1), killed, _at_once(resume(), resume()), send(3)]


def _at_once(first: Op, second: Op, pause_at: int = 0) -> Op:
    return concurrently([("A", [first]), ("B", [second])], [[pause_at, 1]])
