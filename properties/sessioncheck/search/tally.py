"""What one check did, and what came of it."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, TypeAlias

import attrs

from sessioncheck.core.costs import Cost
from sessioncheck.core.result import Result
from sessioncheck.core.steps import in_sequence
from sessioncheck.plan.jobs import Case
from sessioncheck.search.findings import Finding

Status: TypeAlias = Literal["passed", "failed", "skipped", "undecided"]


@attrs.define
class Tally:
    name: str
    status: Status = "passed"
    reason: str = ""
    cases: int = 0
    steps: int = 0
    seconds: float = 0.0
    #: Cases without a verdict, by reason.
    undecided: Counter[str] = attrs.Factory(Counter)
    situations: Counter[str] = attrs.Factory(Counter)
    #: What was unusual about the writes that the store turned down.
    refused: Counter[str] = attrs.Factory(Counter)
    #: What the check explored, in its own terms.
    counts: Counter[str] = attrs.Factory(Counter)
    #: The bound up to which it explored everything. Later bounds have greater values, in order.
    completed: dict[str, int] = attrs.Factory(dict)
    findings: list[Finding] = attrs.Factory(list)
    costs: list[Cost] = attrs.Factory(list)
    has_run_minimum: bool = False
    #: Of a replay with `--keep`: the folders that hold what it left.
    kept: list[Path] = attrs.Factory(list)

    @property
    def explored(self) -> Counter[str]:
        overlaps = sum(n for name, n in self.situations.items() if " overlap of " in name)
        return self.counts + Counter({**self.completed, "overlaps": overlaps})

    def count(self, case: Case, result: Result) -> None:
        self.cases += 1
        self.steps += result.steps
        self.situations.update(result.situations)
        self.refused.update(result.refused)
        self.costs += result.costs
        if result.undecided:
            self.undecided[result.undecided] += 1
        if result.crash_states:
            self.counts["crash_states"] += result.crash_states
        if result.leases_met:
            self.counts.update(long_waits=result.leases_met, seconds_waited=result.seconds_waited)
        if result.old_bugs:
            self.counts["old_bugs"] += 1
            self.situations.update(f"the previous version breaks {n}" for n in result.old_bugs)
        elif case.counts_as:
            has_faults = any("fault" in step for step in in_sequence(case.steps))
            self.counts[case.counts_as] += bool(result.faults_seen) or not has_faults

    def add_finding(self, finding: Finding) -> None:
        if not any(finding is known for known in self.findings):
            self.findings.append(finding)


def merged(shards: Sequence[Tally]) -> Tally:
    """The shards of one check as one. A bound is complete only if it is in all of them."""
    doubtful = next((shard for shard in shards if shard.status != "passed"), shards[0])
    return Tally(
        name=doubtful.name,
        status=doubtful.status,
        reason=doubtful.reason,
        cases=sum(shard.cases for shard in shards),
        steps=sum(shard.steps for shard in shards),
        seconds=max(shard.seconds for shard in shards),
        undecided=sum((shard.undecided for shard in shards), Counter()),
        situations=sum((shard.situations for shard in shards), Counter()),
        refused=sum((shard.refused for shard in shards), Counter()),
        counts=sum((shard.counts for shard in shards), Counter()),
        completed=min((shard.completed for shard in shards), key=lambda c: list(c.values())),
        findings=[finding for shard in shards for finding in shard.findings],
        costs=[cost for shard in shards for cost in shard.costs],
        has_run_minimum=all(shard.has_run_minimum for shard in shards),
    )
