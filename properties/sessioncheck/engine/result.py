"""What a worker reports of one trace."""

from collections import Counter

import attrs

from sessioncheck.core.properties import Violation
from sessioncheck.world.scheduler import Decision


@attrs.define
class Result:
    violations: list[Violation] = attrs.Factory(list)
    #: Why the case has no verdict.
    undecided: str | None = None
    steps: int = 0
    situations: Counter[str] = attrs.Factory(Counter)
    #: What was unusual about the writes that the store turned down.
    refused: Counter[str] = attrs.Factory(Counter)
    #: The calls that a fault could strike in the last step that has a `fault`, even a null one.
    calls: list[str] = attrs.Factory(list)
    #: The decisions of the last `concurrently` step, and whether all of them would repeat.
    decisions: list[Decision] = attrs.Factory(list)
    exact: bool = True
    crash_states: int = 0
    faults_fired: int = 0
    #: Those of them that made a call fail.
    faults_surfaced: int = 0
    #: The worker hung or died, and has been replaced.
    lost_worker: bool = False
