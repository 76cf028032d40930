"""Every sequence over a small alphabet, breadth first, so that a failure is the shortest."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any

from sessioncheck.core.compare import fingerprint
from sessioncheck.core.errors import CannotCheck
from sessioncheck.core.steps import Trace
from sessioncheck.plan.jobs import END_OF_MINIMUM, Job, Planner, milestone

#: A store may hide state that the model lacks, so up to here no two sequences count as the same.
UNMERGED_DEPTH = 3
MIN_DEPTH = 2
#: Every state is kept, so this is what bounds the memory of a long search.
MAX_STATES = 50_000


def jobs(planner: Planner) -> Iterator[Job]:
    cases, model, opening = planner.cases, planner.model, planner.cases.opening()
    frontier: list[tuple[Trace, Any]] = [(opening, model.after(model.initial(), opening))]
    seen = {fingerprint(frontier[0][1])}
    transitions = 0
    for depth in itertools.count(1):
        successors: list[tuple[Trace, Any]] = []
        for steps, state in frontier:
            if depth > MIN_DEPTH and len(seen) > MAX_STATES:
                return
            for step in cases.alphabet(steps, state):
                longer, after = [*steps, step], model.after(state, [step])
                for invariant in model.broken_invariants(state, step, after):
                    raise CannotCheck(f"the model breaks its own invariant: {invariant}")
                yield planner.job([*longer, *cases.audit(longer, "A"), *cases.audit(longer, "B")])
                transitions += 1
                if depth < UNMERGED_DEPTH or fingerprint(after) not in seen:
                    successors.append((longer, after))
                seen.add(fingerprint(after))
        yield milestone(depth=depth, states=len(seen), transitions=transitions)
        if depth == MIN_DEPTH:
            yield END_OF_MINIMUM
        if not (frontier := successors):
            return


def shortfall(explored: Mapping[str, int]) -> str | None:
    return None if explored["transitions"] else "no sequence was run"


def describe(explored: Mapping[str, int]) -> str:
    return "depth {depth}, {states:,} states, {transitions:,} transitions".format_map(explored)
