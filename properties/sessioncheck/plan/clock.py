"""The traces of `sequential` in which the clock stops, goes back and goes forward."""

import itertools
from collections.abc import Iterator

from sessioncheck.core.compare import Json, same
from sessioncheck.core.moves import FURTHEST, HOUR, STOP
from sessioncheck.core.steps import Op, Trace, reopen
from sessioncheck.derive.cases import Cases
from sessioncheck.derive.rules import Wanted
from sessioncheck.plan.drawing import draw_traces
from sessioncheck.plan.jobs import Planner

_BACK = -HOUR - 1


def traces(planner: Planner) -> Iterator[Trace]:
    if planner.traits.driver:  # whose clock is its own
        return
    yield from _scenarios(planner.cases)
    for steps in draw_traces(planner, [Wanted(6)], small=True):
        move = planner.random.choice([STOP, _BACK, -2])
        yield planner.audited(_moving(planner.cases, steps, move))


def making(planner: Planner) -> Iterator[Trace]:
    """A store may take its ids and cursors from the clock, or order what it makes by that."""
    scenarios = [] if planner.traits.driver else planner.cases.making_scenarios()
    for move, steps in itertools.product((STOP, _BACK), scenarios):
        yield _moving(planner.cases, steps, move)


def _scenarios(cases: Cases) -> Iterator[Trace]:
    """The most telling first."""
    plain = (s for s in cases.short_scenarios if not any("fault" in op for op in s))
    first, *others = (s for s in plain if cases.model.is_write(s[-1]))
    changes = [scenario for scenario in others if len(scenario) > 1]
    yield _before_each_write(cases, first, STOP)
    yield _before_each_write(cases, first, _BACK)
    yield _much_later(cases, cases.sample()[0])
    yield from (_before_each_write(cases, scenario, _BACK) for scenario in changes[:2])
    yield [*first[:-1], first[-1] | {"clock": FURTHEST}, *cases.audit(first)]
    yield from (_much_later(cases, s) for s in changes if _leaves_nothing(cases, s))
    for scenario in others:
        yield _before_each_write(cases, scenario, STOP)
        yield _before_each_write(cases, scenario, _BACK)


def _before_each_write(cases: Cases, scenario: Trace, move: Json) -> Trace:
    """The other handle reads in between, so that it may keep something by its date."""
    *setup, last = _moving(cases, scenario, move)
    writes = _moving(cases, cases.follow_up(last), move)
    reads = cases.audit([*scenario, *writes], "B")
    return [*setup, *reads, last, *reads, *writes, *reads, *cases.audit([*scenario, *writes])]


def _much_later(cases: Cases, scenario: Trace) -> Trace:
    """What a read has shown to be gone must stay gone, also once the session is written again."""
    writes = cases.follow_up(scenario[-1])
    first, *reads = every = cases.audit([*scenario, *writes])
    later = [first | {"clock": FURTHEST}, *reads]
    return [*scenario, *later, *every, *writes, *every, reopen(), *every]


def _moving(cases: Cases, steps: Trace, move: Json) -> list[Op]:
    return [op | {"clock": move} if cases.model.is_write(op) else op for op in steps]


def _leaves_nothing(cases: Cases, scenario: Trace) -> bool:
    model, (_, read) = cases.model, cases.sample()
    states = (model.initial(), model.after(model.initial(), scenario))
    return same(*(model.step(state, read)[0].outcome for state in states))
