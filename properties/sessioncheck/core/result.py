"""What the judges made of one case."""

from collections import Counter
from collections.abc import Sequence

import attrs

from sessioncheck.core.compare import HUNG
from sessioncheck.core.costs import Cost
from sessioncheck.core.properties import Violation
from sessioncheck.core.records import Decision, Tree


@attrs.define
class Result:
    violations: list[Violation] = attrs.Factory(list)
    #: Why the case has no verdict.
    undecided: str | None = None
    steps: int = 0
    #: How many steps of the trace the judge could follow.
    steps_judged: int = 0
    #: What the previous version breaks on its own in these steps, if that explained a violation.
    old_bugs: Sequence[str] = ()
    situations: Counter[str] = attrs.Factory(Counter)
    #: What was unusual about the writes that the store turned down.
    refused: Counter[str] = attrs.Factory(Counter)
    #: The calls that a fault could strike in the last step that has a `fault` or a `dry_run`.
    calls: list[str] = attrs.Factory(list)
    #: The decisions of the last `concurrently` step.
    decisions: Sequence[Decision] = ()
    #: False if the same steps may end otherwise.
    exact: bool = True
    costs: list[Cost] = attrs.Factory(list)
    crash_states: int = 0
    faults_fired: int = 0
    #: How many of the fired faults are known to have met a call of the store.
    faults_seen: int = 0
    #: Whether a call met a lock that expires by itself, and for how long that was waited out.
    leases_met: int = 0
    seconds_waited: int = 0
    #: The worker hung or died, and has been replaced.
    lost_worker: bool = False
    #: What the case left in its directory, if the worker was asked to keep that.
    disk: Tree | None = None

    @property
    def has_hung(self) -> bool:
        return self.lost_worker and self.violations[-1].difference.kind == HUNG

    @property
    def breaks_a_must(self) -> bool:
        return not all(violation.is_weaker() for violation in self.violations)
