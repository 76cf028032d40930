"""Every sequence over a small alphabet, breadth first, so that a failure is the shortest."""

import itertools
from typing import Any

from sessioncheck.checks.search import Search
from sessioncheck.checks.tally import Tally
from sessioncheck.core.compare import fingerprint
from sessioncheck.core.errors import CannotCheck
from sessioncheck.core.steps import Trace

#: A store may hide state that the model lacks, so up to here no two sequences count as the same.
UNMERGED_DEPTH = 3
MIN_DEPTH = 2
#: Every state is kept, so this is what bounds the memory of a long search.
MAX_STATES = 50_000


def search(search: Search, max_depth: int | None = None) -> None:
    contract, tally = search.contract, search.tally
    opening = contract.opening()
    frontier: list[tuple[Trace, Any]] = [(opening, contract.after(contract.initial(), opening))]
    seen = {fingerprint(frontier[0][1])}
    transitions = 0
    tally.completed = {"depth": 0, "states": 1, "transitions": 0}
    for depth in itertools.count(1) if max_depth is None else range(1, max_depth + 1):
        successors: list[tuple[Trace, Any]] = []
        for steps, state in frontier:
            for step in contract.alphabet(steps, state):
                if depth > MIN_DEPTH and (len(seen) > MAX_STATES or not search.has_time()):
                    return
                if depth > 1 and search.is_cut_off():
                    return
                longer, after = [*steps, step], contract.after(state, [step])
                for invariant in contract.broken_invariants(state, step, after):
                    raise CannotCheck(f"the model breaks its own invariant: {invariant}")
                if transitions % search.shard.total == search.shard.number:
                    search.run([*longer, *search.audit(longer, "A"), *search.audit(longer, "B")])
                transitions += 1
                if depth < UNMERGED_DEPTH or fingerprint(after) not in seen:
                    successors.append((longer, after))
                seen.add(fingerprint(after))
        tally.completed = {"depth": depth, "states": len(seen), "transitions": transitions}
        frontier = successors
        if not frontier:
            return


def describe(tally: Tally) -> str:
    return "depth {depth}, {states:,} states, {transitions:,} transitions".format(**tally.completed)
