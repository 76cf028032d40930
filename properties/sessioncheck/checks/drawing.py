"""The stream of traces that Hypothesis draws for a check."""

import itertools
from collections.abc import Iterator, Sequence
from random import Random
from typing import Any

import hypothesis
from hypothesis import strategies as st

from sessioncheck.core.steps import Trace
from sessioncheck.engine.contract import FittedContract, Wanted
from sessioncheck.spec.context import Chooser, mixes

_BYTES_PER_TRACE = 8192


def draw_traces(
    contract: FittedContract[Any], seed: str, wanted: Sequence[Wanted], *, small: bool = False
) -> Iterator[Trace]:
    """Without end, of each wanted kind in turn. `small` keeps every value short and ordinary.

    Hypothesis is driven through its interface for fuzzers, with bytes that follow from the seed.
    Its usual runner mixes in literals from the user's modules, so that an edit to the store would
    change a seed's cases.
    """
    kinds, drawn = itertools.cycle(wanted), []

    @st.composite
    def traces(draw: st.DrawFn) -> Trace:
        return contract.draw(Chooser(draw, draw(mixes(small))), next(kinds))

    @hypothesis.settings(database=None, deadline=None, verbosity=hypothesis.Verbosity.quiet)
    @hypothesis.given(traces())
    def keep(steps: Trace) -> None:
        drawn.append(steps)

    random = Random(seed)
    while True:
        keep.hypothesis.fuzz_one_input(random.randbytes(_BYTES_PER_TRACE))  # type: ignore[attr-defined]
        if drawn:
            yield drawn.pop()
