"""Operations one after another, across two handles and reopenings."""

from collections.abc import Iterator
from random import Random

from sessioncheck.generate.machine import draw_traces
from sessioncheck.search import Search
from sessioncheck.steps import Trace

MIN_SCENES = 10
MIN_CASES = 20
_SLOW_SECONDS = 6.0


def search(search: Search) -> None:
    contract = search.contract
    # A stream of their own, or where the clock cuts them off would change all later cases.
    sweeps = search.mine(contract.sweeps(Random(f"{search.seed}/sweeps")))
    for steps in search.within(0.4, sweeps, at_least=contract.required_sweeps):
        search.run(steps)
    for steps in search.mine(contract.heavy_sweeps()):
        if search.has_time() or search.spent() < _SLOW_SECONDS:
            search.run(steps)
    for steps in search.within(0.6, search.mine(_watched_scenes(search)), at_least=MIN_SCENES):
        search.run(steps)
    traces = draw_traces(contract.machine(), contract, search.seed, lengths=(8, 16, 30))
    for steps in search.within(1.0, traces, at_least=MIN_CASES):
        search.run(search.audited(steps))


def _watched_scenes(search: Search) -> Iterator[Trace]:
    """Every kind of read before and after every kind of write, which shows any stale cache."""
    traits = search.contract.traits
    for handle in ["A"] if traits.volatile else ["B", "A", *["P"] * traits.processes]:
        for scene in search.contract.scenes():
            reads = search.audit(scene, handle, thorough=True)
            yield [*scene[:-1], *reads, scene[-1], *reads]
