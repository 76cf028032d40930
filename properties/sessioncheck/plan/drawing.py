"""The stream of traces that Hypothesis draws for a check."""

import itertools
import struct
from collections.abc import Iterator, Sequence

import hypothesis
from hypothesis import strategies as st

from sessioncheck.core.steps import Trace
from sessioncheck.derive.rules import Wanted
from sessioncheck.plan.jobs import Planner
from sessioncheck.spec.context import Chooser, mixes

_BYTES_PER_TRACE = 8192
#: Enough for the choices of most traces. The rest are drawn one by one.
_STOCK_BYTES = 1600
_STOCK = st.integers(0, 256**_STOCK_BYTES - 1)


def draw_traces(
    planner: Planner, wanted: Sequence[Wanted], *, small: bool = False
) -> Iterator[Trace]:
    """Without end, of each wanted kind in turn. `small` keeps every value short and ordinary.

    Hypothesis is driven through its interface for fuzzers, with bytes that follow from the seed.
    Its usual runner mixes in literals from the user's modules, so that an edit to the store would
    change a seed's cases.
    """
    kinds, drawn, mix = itertools.cycle(wanted), [], mixes(small)

    @st.composite
    def traces(draw: st.DrawFn) -> Trace:
        stock = iter(struct.unpack(f">{_STOCK_BYTES // 4}I", draw(_STOCK).to_bytes(_STOCK_BYTES)))
        return planner.cases.draw(Chooser(draw, draw(mix), stock), next(kinds))

    @hypothesis.settings(database=None, deadline=None, verbosity=hypothesis.Verbosity.quiet)
    @hypothesis.given(traces())
    def keep(steps: Trace) -> None:
        drawn.append(steps)

    random = planner.new_random()
    while True:
        keep.hypothesis.fuzz_one_input(random.randbytes(_BYTES_PER_TRACE))  # type: ignore[attr-defined]
        if drawn:
            yield drawn.pop()
