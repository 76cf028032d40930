"""Collects the distinct violations of a run, each shrunk once."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import attrs

from sessioncheck.core.compare import Json, waiver_for
from sessioncheck.core.errors import CannotCheck
from sessioncheck.core.properties import Violation
from sessioncheck.core.waivers import Waiver
from sessioncheck.engine import deadline, outside, starting
from sessioncheck.engine.contract import FittedContract
from sessioncheck.engine.probe import check_still_there
from sessioncheck.engine.shrink import shrink
from sessioncheck.engine.worker import HUNG, Worker
from sessioncheck.targets.target import Target

_SECONDS_EACH = 4.0
_SECONDS_IN_ALL = 15.0
_SECONDS_WHEN_SPENT = 0.25
# A violation often shrinks into one that is known. The next that looks like it may not.
_ATTEMPTS = 3


@attrs.define
class Finding:
    violation: Violation
    check: str
    target: str
    volatile: bool
    #: Whether its trace fails every time.
    repeats: bool = True
    file: Path | None = None
    waiver: Waiver | None = None
    #: The same steps as a Python program, and the segments that they make.
    script: str | None = None
    lineage: Sequence[Json] = ()
    #: Those of the run that a replay needs too, by name. They hold no password.
    options: Mapping[str, str] = attrs.Factory(dict)

    @classmethod
    def of(cls, violation: Violation, check: str, contract: FittedContract[Any]) -> Self:
        target = contract.target
        return cls(
            outside.with_doubt(violation, contract),
            check,
            target.name,
            target.volatile,
            repeats=violation.exact,
            waiver=waiver_for(target.waivers, violation.property.name, violation.difference),
            options=_options_of(target) | _origin_of(contract),
            script=contract.script(violation),
            lineage=contract.lineage(violation.steps),
        )


class Findings:
    def __init__(self, known: Sequence[Finding] = (), *, patience: float = 1.0) -> None:
        """`patience` multiplies the time that shrinking may take."""
        self.distinct = {finding.violation.signature(): finding for finding in known}
        self._attempts: Counter[tuple[str, ...]] = Counter()
        self._shrank_into: dict[tuple[str, ...], Finding] = {}
        self._seconds_each = _SECONDS_EACH * patience
        self._seconds_left = _SECONDS_IN_ALL * patience
        #: Goes up with each violation that is shrunk here.
        self.revision = 0

    def absorb(self, shards: Sequence["Findings"]) -> None:
        """Take in what copies of this collection have found in other processes."""
        for shard in shards:
            for signature, finding in list(shard.distinct.items()):
                rival = self.distinct.setdefault(signature, finding)
                if len(finding.violation.steps) < len(rival.violation.steps):
                    self.distinct[signature] = finding
            self._attempts |= shard._attempts
            self._shrank_into |= shard._shrank_into
            self._seconds_left = min(self._seconds_left, shard._seconds_left)

    def has_hang(self) -> bool:
        return any(f.violation.difference.kind == HUNG for f in self.distinct.values())

    def add(
        self, violation: Violation, check: str, worker: Worker, at_most: float
    ) -> Finding | None:
        """The finding that the violation turns out to be. Raises `CannotCheck` for outside trouble.

        None for a stall or a lost connection that never recurs. `at_most` is in seconds.
        """
        if known := self.distinct.get(violation.signature()):
            return known
        look = (*violation.signature(), violation.steps[-1]["op"])
        hung = violation.difference.kind == HUNG
        self._attempts[look] += 1
        patient = self._seconds_left > 0 and not hung
        if look in self._shrank_into and (self._attempts[look] > _ATTEMPTS or not patient):
            return self._shrank_into[look]
        may_be_outside = hung or outside.has_lost_its_server(violation)
        if hung and (cause := starting.lost_threads(worker.contract)):
            raise CannotCheck(f"a call to {worker.contract.target.name} hangs, but {cause}")
        if may_be_outside or worker.contract.target.server:
            check_still_there(worker)
        started = time.monotonic()
        seconds = max(_SECONDS_WHEN_SPENT, min(self._seconds_each, self._seconds_left, at_most))
        smallest = shrink(worker, violation, seconds)
        self._seconds_left -= time.monotonic() - started
        self.revision += 1
        if may_be_outside and deadline.seconds_left() > 0:
            check_still_there(worker)
        if smallest is None and may_be_outside:
            return None
        finding = Finding.of(
            smallest or attrs.evolve(violation, exact=False), check, worker.contract
        )
        finding = self.distinct.setdefault(finding.violation.signature(), finding)
        self._shrank_into[look] = finding
        return finding


def _origin_of(contract: FittedContract[Any]) -> dict[str, str]:
    """Only a contract that is not built in needs one."""
    is_needed = contract.origin not in (None, contract.name)
    return {"origin": str(contract.origin)} if is_needed else {}


def _options_of(target: Target) -> dict[str, str]:
    server = {"server": target.server.name} if target.server else {}
    if target.server and target.server.name == target.name:  # the target is that URL
        return {}
    promises = sorted(target.promises - ({"processes"} if server else set()))
    return server | ({"promises": ",".join(promises)} if promises else {})
