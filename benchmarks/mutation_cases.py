"""Records the cases that the checks generate, each with the lines of `segmentlog` that it runs."""

import contextlib
import functools
import mmap
import pickle
import re
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from sessioncheck import contracts
from sessioncheck.core import defaults
from sessioncheck.core.result import Result
from sessioncheck.core.steps import Trace, operations
from sessioncheck.core.traits import Traits
from sessioncheck.derive.fitting import as_offered
from sessioncheck.engine.worker import Worker
from sessioncheck.plan import checks
from sessioncheck.plan.order import Plan
from sessioncheck.spec import Contract
from sessioncheck.targets.target import Target

_SEED = 0
_MAX_LINES = 1000
_FIXED_QUESTIONS = ("offer", "try_assigning", "damage", "lose_creations")

#: The lines that were run, by file.
Lines = dict[str, frozenset[int]]


class Setting(NamedTuple):
    """A contract, on `FsStore` in one dialect."""

    contract: str
    dialect: str = "current"
    checks: str | None = None

    def parts(self) -> tuple[Contract, Target]:
        import segmentlog  # as it is by now, mutated or not

        factory = functools.partial(segmentlog.FsStore, dialect=self.dialect)
        return contracts.find(self.contract), Target("fs", factory)


class Case(NamedTuple):
    setting: Setting
    traits: Traits
    check: str
    #: Pickled, so that a fork pays only for the cases that it runs.
    steps: bytes
    seconds: float
    lines: Lines


class Recording(NamedTuple):
    imported: Lines
    cases: list[Case]


def record(setting: Setting, package: Path, files: Sequence[str]) -> Recording:
    """The stated minimum of each check. For a process that has yet to import `segmentlog`."""
    watch = _Watch(package, files)
    parts = setting.parts()
    imported = watch.take()
    subject = contracts.examine(*parts, defaults.TIMEOUT)
    cases = []

    class Recorder(Worker):
        def run(self, steps: Trace, timeout: float | None = None) -> Result:
            self.ask(_start_afresh)
            watch.take()
            started = time.monotonic()
            result = super().run(steps, timeout)
            seconds = time.monotonic() - started
            for violation in result.violations:
                raise SystemExit(f"{violation.property.name} fails without a mutant")
            where = setting, subject.traits, planned.check.name
            cases.append(Case(*where, pickle.dumps(steps), seconds, watch.take()))
            return result

    plan = Plan(subject.cases, subject.sources, checks.select(setting.checks), _SEED)
    with Recorder(subject, defaults.TIMEOUT) as worker:
        for planned in plan.minimum():
            with contextlib.suppress(StopIteration):
                case = next(planned.job.cases)
                while True:
                    case = planned.job.cases.send(worker.run(as_offered(case.steps, subject.model)))
    return Recording(imported, cases)


def is_fixed(case: Case) -> bool:
    """Whether it has one of the `service` contract's fixed questions."""
    return any(op["op"] in _FIXED_QUESTIONS for op in operations(pickle.loads(case.steps)))


class _Watch:
    """Sees the lines that this process and its forks run."""

    def __init__(self, package: Path, files: Sequence[str]) -> None:
        self._starts = {file: n * _MAX_LINES for n, file in enumerate(files)}
        self._hits = mmap.mmap(-1, len(files) * _MAX_LINES)
        starts = {str(package / file): start for file, start in self._starts.items()}

        def on_line(code: Any, line: int) -> object:
            if code.co_filename in starts:
                self._hits[starts[code.co_filename] + line] = 1
            return sys.monitoring.DISABLE

        tool, event = sys.monitoring.COVERAGE_ID, sys.monitoring.events.LINE
        sys.monitoring.use_tool_id(tool, "mutation")
        sys.monitoring.register_callback(tool, event, on_line)
        sys.monitoring.set_events(tool, event)

    def take(self) -> Lines:
        """Those since the last call."""
        hits, self._hits[:] = self._hits[:], bytes(len(self._hits))
        return {
            file: frozenset(hit.start() for hit in re.finditer(b"\1", hits[at : at + _MAX_LINES]))
            for file, at in self._starts.items()
        }


def _start_afresh(subject: object, workspace: object) -> None:
    """So that a case is also credited with the lines that filled a cache for it."""
    for name, module in list(sys.modules.items()):
        for value in vars(module).values() if name.startswith("segmentlog") else ():
            getattr(value, "cache_clear", lambda: None)()
    sys.monitoring.restart_events()
