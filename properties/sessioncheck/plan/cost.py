"""What an append and a read of the newest item cost, as the history grows."""

from collections.abc import Iterator, Mapping

from sessioncheck.core.costs import ITEMS_A_BATCH, SAMPLES, SIZES
from sessioncheck.core.steps import Trace
from sessioncheck.core.traits import Traits
from sessioncheck.derive.cost import traces
from sessioncheck.plan.jobs import END_OF_MINIMUM, Case, Job, Planner, Run

_CALLS_WITH_BATCHES = SIZES[-1] // ITEMS_A_BATCH + 3 * SAMPLES * len(SIZES)


def jobs(planner: Planner) -> Iterator[Job]:
    for steps in traces(planner.cases):
        calls = _CALLS_WITH_BATCHES if "batch" in steps[-1]["cost"] else SIZES[-1]
        yield Job(calls, _cases(steps), is_large=True)
    yield END_OF_MINIMUM


def describe(explored: Mapping[str, int]) -> str:
    return f"medians of {SAMPLES} calls"


def skip_reason(planner: Planner) -> str | None:
    if not traces(planner.cases):
        return "the contract has no single call that appends to a history"
    return uncounted_because(planner.traits)


def uncounted_because(traits: Traits) -> str | None:
    if traits.wired or traits.writes_are_counted:
        return None
    if traits.on_disk:
        return "no write to the store's files was counted, which takes Linux's /proc/self/io"
    if traits.volatile or not traits.restarts:
        return "the store keeps its data in memory, so it has no I/O to count"
    return "the store keeps no data in the directory that it is given: for a server, give --server"


def _cases(steps: Trace) -> Run:
    """A store may turn away a handle that another has overtaken. It is then measured on one."""
    *setup, last = steps
    result = yield Case(steps)
    if result.undecided:
        yield Case([*setup, last | {"cost": last["cost"] | {"turns": False}}])
