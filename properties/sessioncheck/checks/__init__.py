"""The checks. Each is a way of making traces, and knows no contract by name."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from sessioncheck.checks import (
    concurrency,
    corruption,
    crash,
    exhaustive,
    faults,
    network,
    sequential,
)
from sessioncheck.checks.search import Search
from sessioncheck.checks.tally import Tally
from sessioncheck.core.errors import CannotCheck
from sessioncheck.engine.contract import FittedContract


class Check(NamedTuple):
    name: str
    #: Its share of the time, against the other checks of the run.
    weight: float
    search: Callable[[Search], None]
    #: Why it does not apply to a target.
    skip_reason: Callable[[FittedContract[Any]], str | None] = lambda contract: None
    #: How far it got, for the line that says that it passed.
    describe: Callable[[Tally], str] = lambda tally: ""
    #: Why finding nothing was no pass, such as that no fault fired.
    doubt: Callable[[Tally], str | None] = lambda tally: None
    #: The seconds that it runs before the checks that have none. Most bugs need no race and no
    #: fault, and the first few cases of damage are both quick and telling.
    head_start: float = 0
    #: Multiplies its share of the turns, so that it has its time sooner than the others.
    urgency: float = 1


CHECKS = (
    Check(
        "sequential",
        4.5,
        sequential.search,
        describe=sequential.describe,
        head_start=1.5,
        urgency=2.5,
    ),
    Check("corruption", 2, corruption.search, corruption.skip_reason, head_start=0.06, urgency=1.5),
    Check(
        "concurrency",
        5.5,
        concurrency.search,
        concurrency.skip_reason,
        concurrency.describe,
        concurrency.doubt,
    ),
    Check(
        "faults", 2.5, faults.search, faults.skip_reason, faults.describe, faults.doubt, urgency=1.5
    ),
    Check("crash", 2.5, crash.search, crash.skip_reason, crash.describe, crash.doubt),
    Check("network", 5, network.search, network.skip_reason, network.describe, network.doubt),
    Check("exhaustive", 3, exhaustive.search, describe=exhaustive.describe, urgency=0.4),
)


def select(names: str | Sequence[str] | None) -> list[Check]:
    """The named checks in their usual order, or all of them."""
    if names is None:
        return list(CHECKS)
    wanted = [name.strip() for name in (names.split(",") if isinstance(names, str) else names)]
    known = [check.name for check in CHECKS]
    for name in wanted or [""]:
        if name not in known:
            raise CannotCheck(f"unknown check {name!r}: choose from {', '.join(known)}")
    return [check for check in CHECKS if check.name in wanted]
