"""The checks. Each is a way of making jobs, and knows no contract by name."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from sessioncheck.core.errors import CannotCheck
from sessioncheck.core.records import Effect
from sessioncheck.plan import (
    concurrency,
    corruption,
    cost,
    crash,
    exhaustive,
    faults,
    network,
    sequential,
    upgrade,
)
from sessioncheck.plan.agent import overlaps, striking
from sessioncheck.plan.agent import sequential as conversations
from sessioncheck.plan.jobs import Job, Planner

#: What a check's cases were counted as, and the bounds that it reached. Any other name gives 0.
Explored: TypeAlias = Mapping[str, int]


class Check(NamedTuple):
    name: str
    #: Its share of a run's calls, against the other checks.
    weight: int
    jobs: Callable[[Planner], Iterator[Job]]
    #: How far it got, for the line that says that it passed.
    describe: Callable[[Explored], str]
    #: Why finding nothing was no pass, such as that no fault fired.
    shortfall: Callable[[Explored], str | None] = lambda explored: None
    #: Why it does not apply to a target.
    skip_reason: Callable[[Planner], str | None] = lambda planner: None


CHECKS = (
    Check("sequential", 8, sequential.jobs, sequential.describe),
    Check(
        "corruption", 3, corruption.jobs, corruption.describe, skip_reason=corruption.skip_reason
    ),
    Check(
        "concurrency",
        5,
        concurrency.jobs,
        concurrency.describe,
        concurrency.shortfall,
        concurrency.skip_reason,
    ),
    Check("faults", 3, faults.jobs, faults.describe, faults.shortfall, faults.skip_reason),
    Check("crash", 3, crash.jobs, crash.describe, crash.shortfall, crash.skip_reason),
    Check("network", 3, network.jobs, network.describe, network.shortfall, network.skip_reason),
    Check("exhaustive", 2, exhaustive.jobs, exhaustive.describe, exhaustive.shortfall),
    Check("cost", 1, cost.jobs, cost.describe, skip_reason=cost.skip_reason),
    Check("upgrade", 8, upgrade.jobs, upgrade.describe, upgrade.shortfall, upgrade.skip_reason),
)


def _striking(name: str, weight: int, effects: Sequence[Effect], what: str) -> Check:
    jobs = functools.partial(striking.jobs, effects=effects)
    return Check(name, weight, jobs, functools.partial(striking.describe, what), striking.shortfall)


#: What the checks of these names are for a whole agent.
AGENT_CHECKS = (
    Check("sequential", 3, conversations.jobs, conversations.describe),
    Check("concurrency", 2, overlaps.jobs, overlaps.describe, overlaps.shortfall),
    _striking("faults", 5, striking.FAILURES, "failures"),
    _striking("crash", 8, striking.KILLS, "kills"),
    _striking("network", 3, striking.BROKEN_CONNECTIONS, "broken connections")._replace(
        skip_reason=striking.without_a_server
    ),
)


def select(names: str | Sequence[str] | None, *, of_an_agent: bool = False) -> list[Check]:
    """The named checks in their usual order, or all of them."""
    checks = AGENT_CHECKS if of_an_agent else CHECKS
    if names is None:
        return list(checks)
    wanted = [name.strip() for name in (names.split(",") if isinstance(names, str) else names)]
    known = [check.name for check in checks]
    for name in wanted or [""]:
        if name not in known:
            raise CannotCheck(f"unknown check {name!r}: choose from {', '.join(known)}")
    return [check for check in checks if check.name in wanted]
