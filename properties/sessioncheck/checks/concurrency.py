"""Operations from threads and processes at once. The history must be linearizable.

Small programs get every schedule up to a preemption bound. Hypothesis draws larger ones, which
run under drawn schedules and then freely, for whatever the scheduler cannot see.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from hypothesis import strategies as st
from hypothesis.stateful import rule

from sessioncheck import schedules
from sessioncheck.contract import Contract, Race
from sessioncheck.generate.machine import Machine, draw_traces
from sessioncheck.search import Search
from sessioncheck.steps import FREE, LOCAL_HANDLES, Op, Trace, concurrently, on

MIN_PROGRAMS = 12
MIN_DRAWN = 10
_FREE_RUNS = 4
# More, and the orders in which unread writes could have landed are too many to search.
_MAX_RACING_OPS = 9


def search(search: Search) -> None:
    contract = search.contract
    visible = contract.traits.transparent and _enumerate(search)
    processes = ("P",) if contract.traits.processes else ()
    traces = draw_traces(
        _with_races(contract.machine()),
        contract,
        search.seed,
        lengths=(3, 6),
        small=True,
        handles=(*LOCAL_HANDLES, *processes),
    )
    for steps in search.within(0.85 if visible else 0, traces, at_least=MIN_DRAWN * visible):
        search.run(_audited(search, steps))
    small = (_program(search, *pair) for pair in itertools.cycle(_programs(search)))
    mixed = itertools.chain.from_iterable(
        zip(small, (_audited(search, t) for t in traces), strict=True)
    )
    for steps in search.within(1.0, mixed, at_least=2 * MIN_DRAWN):
        for _ in range(_FREE_RUNS):
            search.run([step | {"schedule": FREE} if "tasks" in step else step for step in steps])


def explore(search: Search, race: Race, handles: Sequence[str], preemptions: int) -> Iterator[bool]:
    """Runs each schedule of one program until one fails, and says whether it was exact."""
    for result in schedules.explore(search.run, _program(search, race, handles), preemptions):
        search.tally.explored["schedules"] = search.tally.explored.get("schedules", 0) + 1
        yield result.exact
        if result.violations:
            return


def _enumerate(search: Search) -> bool:
    """Returns whether the scheduler sees enough of the store to be of use."""
    programs = _programs(search)
    explored, inexact = search.tally.explored, 0
    for preemptions in (1, 2, 3):
        for index, (race, handles) in enumerate(programs):
            required = preemptions == 1 and index < MIN_PROGRAMS
            for exact in explore(search, race, handles, preemptions):
                inexact += not exact
                if inexact > 20:
                    search.tally.reason = (
                        "the store waits on something that the scheduler cannot see"
                    )
                    return False
                if not required and not search.has_time(0.7):
                    return True
            explored |= {"preemptions": preemptions, "programs": index + 1}
            search.tally.reason = (
                f"every schedule of {index + 1} programs with up to {preemptions} "
                f"preemption{'s' * (preemptions > 1)}"
            )
    return True


def _programs(search: Search) -> list[tuple[Race, Sequence[str]]]:
    """Each race on separate handles, in separate processes, and on one shared handle."""
    traits = search.contract.traits
    sharings = (
        ["AA"] if traits.volatile else ["AB", "AP", "AA"] if traits.processes else ["AB", "AA"]
    )
    races = [race for race in search.contract.races() if _applies(search.contract, race)]
    # Processes share the least, so what is safe between them is mostly safe between threads.
    delay = {"AP": 0, "AB": 3, "AA": 5}
    ranked = sorted(
        itertools.product(range(len(races)), sharings), key=lambda p: p[0] + delay[p[1]]
    )
    return [(races[index], handles) for index, handles in ranked]


def _applies(contract: Contract[Any], race: Race) -> bool:
    ops = [*race.setup, *itertools.chain.from_iterable(race.tasks)]
    return contract.traits.transparent or not any("fault" in op for op in ops)


def _program(search: Search, race: Race, handles: Sequence[str]) -> list[Op]:
    return _audited(search, [*race.setup, concurrently(zip(handles, race.tasks, strict=True), [])])


def _audited(search: Search, steps: Trace) -> list[Op]:
    reads = [op for op in search.audit(steps) if search.contract.key(op) is not None]
    used = {task["handle"] for step in steps for task in step.get("tasks", ())}
    return [*steps, *(on(handle, op) for handle in sorted(used) for op in reads)]


def _with_races(base: type[Machine[Any]]) -> type[Machine[Any]]:
    class RacingMachine(base):  # type: ignore[misc,valid-type]
        raced = False

        @rule(
            sizes=st.lists(st.integers(1, 3), min_size=2, max_size=3),
            switches=st.lists(st.tuples(st.integers(1, 25), st.integers(0, 2)), max_size=8),
        )
        def race(self, sizes: list[int], switches: list[tuple[int, int]]) -> None:
            """Tasks of these sizes, with a switch of task after each number of decisions."""
            if self.raced:
                return
            self.raced = True
            ops = iter(self.racing_ops(min(sum(sizes), _MAX_RACING_OPS)))
            choices = ["AAA", "ABA", "ABB", "ABA", *["APQ", "PAB"] * ("P" in self.handles)]
            handles = self.values.pick(choices)
            tasks = [
                (h, list(itertools.islice(ops, n))) for h, n in zip(handles, sizes, strict=False)
            ]
            decisions = itertools.accumulate(gap for gap, _ in switches)
            schedule = [
                [at, task % len(sizes)] for at, (_, task) in zip(decisions, switches, strict=True)
            ]
            self.add(concurrently(tasks, schedule))

        def finish(self) -> None:
            random = self.values.random
            switches = [(random.randint(1, 12), random.randrange(6)) for _ in range(6)]
            self.race([random.randint(1, 3) for _ in range(random.randint(2, 3))], switches)

    return RacingMachine
