"""The part of `sequential` in which the clock stops, goes back and goes forward."""

import itertools
from collections.abc import Iterator

from sessioncheck.checks.drawing import draw_traces
from sessioncheck.checks.search import Search
from sessioncheck.core.compare import Json, same
from sessioncheck.core.steps import Op, Trace, first_call, is_operation, reopen
from sessioncheck.engine.contract import Wanted
from sessioncheck.world.clock import FURTHEST, HOUR, STOP

MIN_TRACES = 7
_BACK = -HOUR - 1


def search(search: Search) -> None:
    """Run it last: a store may remember the latest time that it has seen, for good."""
    if search.contract.traits.driver:  # whose clock is its own
        return
    traces = itertools.chain(search.mine(_scenarios(search)), _drawn(search))
    for steps in search.within(1.0, traces, at_least=MIN_TRACES):
        search.run(steps)


def _scenarios(search: Search) -> Iterator[Trace]:
    """The most telling first."""
    contract = search.contract
    plain = (s for s in contract.short_scenarios() if not any("fault" in op for op in s))
    first, *others = (s for s in plain if _ends_in_a_write(search, s))
    changes = [scenario for scenario in others if len(scenario) > 1]
    yield _before_each_write(search, first, STOP)
    yield _before_each_write(search, first, _BACK)
    yield _much_later(search, contract.sample()[0])
    yield from (_before_each_write(search, scenario, _BACK) for scenario in changes[:2])
    yield _last_write_much_later(search, first)
    yield from (_much_later(search, s) for s in changes if _leaves_nothing(search, s))
    for scenario in others:
        yield _before_each_write(search, scenario, STOP)
        yield _before_each_write(search, scenario, _BACK)


def _drawn(search: Search) -> Iterator[Trace]:
    for steps in draw_traces(search.contract, search.seed, [Wanted(6)], small=True):
        move = search.random.choice([STOP, _BACK, -2])
        yield search.audited(_moving(search, steps, move))


def _before_each_write(search: Search, scenario: Trace, move: Json) -> Trace:
    """The other handle reads in between, so that it may keep something by its date."""
    *setup, last = _moving(search, scenario, move)
    writes = _moving(search, search.contract.follow_up(first_call(last)), move)
    reads = search.audit([*scenario, *writes], "B")
    return [*setup, *reads, last, *reads, *writes, *reads, *search.audit([*scenario, *writes])]


def _much_later(search: Search, scenario: Trace) -> Trace:
    """What a read has shown to be gone must stay gone, also once the session is written again."""
    writes = search.contract.follow_up(first_call(scenario[-1]))
    first, *reads = every = search.audit([*scenario, *writes])
    later = [first | {"clock": FURTHEST}, *reads]
    return [*scenario, *later, *every, *writes, *every, reopen(), *every]


def _last_write_much_later(search: Search, scenario: Trace) -> Trace:
    return [*scenario[:-1], scenario[-1] | {"clock": FURTHEST}, *search.audit(scenario)]


def _moving(search: Search, steps: Trace, move: Json) -> list[Op]:
    return [op | {"clock": move} if _ends_in_a_write(search, [op]) else op for op in steps]


def _ends_in_a_write(search: Search, steps: Trace) -> bool:
    contract, op = search.contract, steps[-1]
    return is_operation(op) and not contract.is_read(op) and not contract.is_external(op)


def _leaves_nothing(search: Search, scenario: Trace) -> bool:
    contract, (_, read) = search.contract, search.contract.sample()
    states = (contract.initial(), contract.after(contract.initial(), scenario))
    return same(*(contract.step(state, read)[0].outcome for state in states))
