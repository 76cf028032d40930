"""Two handles that take turns, which shows whatever one of them remembers for too long."""

import itertools
from collections.abc import Callable, Iterator, Sequence

from sessioncheck.steps import Trace, on


def taking_turns(changes: Sequence[Callable[[str], Trace]], reads: Trace) -> Iterator[Trace]:
    """A, B and A again make every three changes, with and without A looking in between.

    Each change takes a name for what it writes. The first one adds something.
    """
    for first, second in itertools.product(changes, repeat=2):
        for looks in (reads, []):
            steps = []
            for number, third in enumerate(changes):
                where = {"session": f"s{number + 1}"}
                turn = [
                    *changes[0]("a"),
                    *first("b"),
                    *looks,
                    *(on("B", op) for op in second("c")),
                    *looks,
                    *third("d"),
                    *reads,
                    on("B", reads[0]),
                ]
                steps += [op | where if "session" in op else op for op in turn]
            yield steps
