"""A fault at each point of a turn, and then each recovery that a real app has."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple, TypeAlias, TypeVar

from sessioncheck.core.compare import Json
from sessioncheck.core.conversations import NOTHING_TO_RESUME, STORE, STORE_REQUEST, AgentTraits
from sessioncheck.core.records import Effect
from sessioncheck.core.steps import Op, Trace, handle_of, on, without
from sessioncheck.derive.conversations import RESTART, long_conversation, resume, send
from sessioncheck.derive.rules import Wanted
from sessioncheck.faults.source import FaultSource
from sessioncheck.plan.drawing import draw_traces
from sessioncheck.plan.jobs import END_OF_MINIMUM, Case, Job, Planner, Run, cost_of

T = TypeVar("T")
#: `resume`, the same message again, or simply the next message.
Recovery: TypeAlias = Literal["resume", "again", "next"]

KILLS = (Effect.PROCESS_DIES,)
FAILURES = (Effect.DISK_FAILS, Effect.SERVICE_FAILS, Effect.CALLER_CANCELS)
BROKEN_CONNECTIONS = (Effect.CONNECTION_BREAKS,)

#: How many faults a turn usually has outside its store.
_USUAL_FAULTS = 8
#: Of the store's points, so many are struck in a drawn conversation, and at most so many in any.
_IN_A_DRAWN_ONE, _MOST = 6, 400
#: The messages that follow a fault are numbered from here, past those of any conversation.
_FIRST_LATER_MESSAGE = 100
#: The first of these that a store makes is likely to come once for each thing that it stores. Those
#: points leave different histories, so they get several turns for each of another kind.
_ONE_FOR_EACH_COMMIT = (f"{STORE}rename", f"{STORE}create", f"{STORE}fsync")
_SHARE_OF_COMMITS = 6
_READS = (f"{STORE}open", f"{STORE}read", STORE_REQUEST)


class _Scenario(NamedTuple):
    #: The last is struck.
    steps: Trace
    #: How many of the store's points the minimum strikes, for the first recovery and the others.
    points: tuple[int, int]
    #: Whether the minimum tries each recovery at the other points too.
    is_central: bool = False
    #: The kinds of the store's calls that are struck, if not all are.
    only: Sequence[str] = ()


def jobs(planner: Planner, effects: Sequence[Effect]) -> Iterator[Job]:
    agent = planner.traits.agent or AgentTraits()
    sources = [source for effect in effects for source in planner.sources(effect)]
    recoveries: list[Recovery] = ["resume", "next", "again"] if agent.resumes else ["next", "again"]
    later = []
    for scenario in _scenarios(agent, is_killed=effects == KILLS):
        for number, recovery in enumerate(recoveries):
            at_first, at_others = scenario.points
            count = at_first if number == 0 else at_others
            outside = number == 0 or scenario.is_central
            if outside or count:
                yield _job(planner, scenario, sources, recovery, range(count), outside)
            rest = range(count, _MOST)
            later.append(_job(planner, scenario, sources, recovery, rest, not outside))
    yield END_OF_MINIMUM
    drawn = (
        _job(planner, _Scenario(steps, (0, 0)), sources, recovery, range(_IN_A_DRAWN_ONE), True)
        for steps, recovery in zip(
            draw_traces(planner, [Wanted(2), Wanted(5)]), itertools.cycle(recoveries)
        )
    )
    for job in later:
        yield from (job, next(drawn))
    yield from drawn


def describe(what: str, explored: Mapping[str, int]) -> str:
    in_store, elsewhere = explored["in_the_store"], explored["outside_the_store"]
    return f"{in_store + elsewhere:,} {what}, {in_store:,} of them in the store"


def shortfall(explored: Mapping[str, int]) -> str | None:
    return None if explored["in_the_store"] + explored["outside_the_store"] else "no fault fired"


def without_a_server(planner: Planner) -> str | None:
    if planner.sources(Effect.CONNECTION_BREAKS):
        return None
    return "the agent's store sends no requests through the checker: give --server"


def _scenarios(agent: AgentTraits, *, is_killed: bool) -> Iterator[_Scenario]:
    tools = agent.tools
    calls = [tools[:1]]
    yield _Scenario([send(1), send(2, calls)], (24, 8) if is_killed else (10, 5), is_central=True)
    if not is_killed:  # a new process reads what it would otherwise have at hand
        yield _Scenario([send(1), RESTART, send(2)], (8, 0), only=_READS)
    yield _Scenario([send(1, calls)], (6, 0) if is_killed else (2, 0))
    for tool in tools[1:]:
        yield _Scenario([send(1), send(2, [[tool]])], (4, 0))
    if tools:
        # Whichever of them has an effect, one comes after another call of the round has ended.
        several = send(2, [[*tools[:2], tools[0]], tools[:1]])
        yield _Scenario([send(1), several], (8, 0) if is_killed else (0, 0), is_central=is_killed)
    for tool in agent.approved[:1]:
        yield _Scenario([send(1), send(2, [[tool]]) | {"wait": True}], (0, 0))
    if agent.compacts_at is not None:
        yield _Scenario(long_conversation(tools)[: agent.compacts_at + 1], (14, 0))


def _job(
    planner: Planner,
    scenario: _Scenario,
    sources: Sequence[FaultSource],
    recovery: Recovery,
    in_the_store: range,
    outside: bool,
) -> Job:
    """`in_the_store` are places among the store's points, which have the most telling first."""
    *before, last = steps = scenario.steps

    def run() -> Run:
        calls = (yield Case([*before, last | {"dry_run": True}])).calls
        faults = [fault for source in sources for fault in source.points(calls)]
        stored = [fault for fault in faults if fault["call"].startswith(STORE)]
        chosen = [fault for fault in faults if outside and fault not in stored]
        wanted = [fault for fault in stored if not scenario.only or fault["call"] in scenario.only]
        chosen += _most_telling_first(wanted, calls)[in_the_store.start : in_the_store.stop]
        for fault in chosen:
            counts_as = "in_the_store" if fault in stored else "outside_the_store"
            struck = [*before, last | {"fault": fault}]
            result = yield Case([*struck, *_recovered(struck, recovery)], counts_as)
            if result.situations[NOTHING_TO_RESUME] and last["op"] == "send" and "wait" not in last:
                again = [on(handle_of(last), resume(last["session"])), *_recovered(struck, "again")]
                yield Case([*struck, *again], counts_as)

    faults = min(len(in_the_store), _MOST // 10) + (_USUAL_FAULTS if outside else 0)
    return Job((1 + faults) * cost_of([*steps, RESTART, last], planner.model), run())


def _recovered(steps: Trace, recovery: Recovery) -> list[Op]:
    """The recovery, and turns that show what it has left."""
    struck = steps[-1]
    session, fault = struck["session"], struck["fault"]
    first, second = (send(_FIRST_LATER_MESSAGE + n, session=session) for n in range(2))
    if recovery == "resume" or struck["op"] == "resume" or "wait" in struck:
        after = [resume(session), first]
    else:
        after = [without(struck, "fault"), first] if recovery == "again" else [first]
    is_killed = fault["error"].startswith("kill")
    if not is_killed or (fault["call"].startswith(STORE) and recovery == "next"):
        # A live agent may have what its store lacks, and a torn write may spoil the next one.
        after += [RESTART, second]
    return [on(handle_of(struck), step) for step in after]


def _most_telling_first(faults: Sequence[Json], calls: Sequence[str]) -> list[Json]:
    """A run of like calls is mostly one write or read of the store, so its start comes first."""
    starts, counts = set(), dict.fromkeys(calls, 0)
    for call, run in itertools.groupby(calls):
        starts.add((call, counts[call] + 1))
        counts[call] += len(list(run))
    at_a_start = [fault for fault in faults if (fault["call"], fault["nth"]) in starts]
    commit = next((call for call in _ONE_FOR_EACH_COMMIT if call in calls), None)
    others = [fault for fault in faults if fault not in at_a_start]
    return [*_each_kind_in_turn(at_a_start, commit), *_each_kind_in_turn(others, commit)]


def _each_kind_in_turn(faults: Sequence[Json], commit: str | None) -> list[Json]:
    kinds = defaultdict(list)
    for fault in faults:
        kinds[fault["call"], fault["error"]].append(fault)
    ranked = [
        (rank / (_SHARE_OF_COMMITS if call == commit else 1), fault)
        for (call, _), alike in kinds.items()
        for rank, fault in enumerate(_spread(alike))
    ]
    return [fault for _, fault in sorted(ranked, key=lambda each: each[0])]


def _spread(items: Sequence[T]) -> list[T]:
    """The last, the first, and the rest in an order of which every beginning is spread evenly."""
    order = sorted(range(len(items) - 1), key=lambda index: f"{index:032b}"[::-1])
    return [items[-1], *(items[index] for index in order)]
