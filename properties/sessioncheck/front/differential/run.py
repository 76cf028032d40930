"""One replay: every case on every target."""

import contextlib
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import attrs

from sessioncheck import contracts
from sessioncheck.contracts import examine
from sessioncheck.core import defaults
from sessioncheck.core.errors import CannotCheck
from sessioncheck.core.properties import Level
from sessioncheck.core.steps import Op, operations
from sessioncheck.core.waivers import Waiver
from sessioncheck.derive.model import Model
from sessioncheck.engine.subject import Subject
from sessioncheck.engine.worker import Worker, WorkerLost
from sessioncheck.front.differential import cases
from sessioncheck.front.differential.cases import Case
from sessioncheck.front.differential.observe import forgets_between_handles, observe
from sessioncheck.front.differential.results import Replay
from sessioncheck.front.differential.snapshot import snapshot
from sessioncheck.front.differential.verdicts import MODEL, disagreements
from sessioncheck.search.report import Report
from sessioncheck.search.tally import Tally
from sessioncheck.spec import Contract
from sessioncheck.targets.target import Target

CONTRACTS = ("service", "trpc", "adk")


class Observer:
    """Told how the replay is going. This one ignores it."""

    def started(self, report: Report, cases: Sequence[str]) -> None: ...

    def finished(self, case: Tally) -> None: ...

    def concluded(self, result: Replay) -> None: ...


def replay(
    files: Sequence[Path],
    targets: Sequence[Target],
    *,
    contract: str | None = None,
    waivers: Sequence[Waiver] = (),
    level: Level = "must",
    timeout: float = defaults.TIMEOUT,
    observer: Observer | None = None,
) -> Replay:
    """Runs the files' cases, or else the shipped ones. Raises `CannotCheck`."""
    observer = observer or Observer()
    kind = contracts.find(contract or CONTRACTS[0])
    if kind.name not in CONTRACTS:
        raise CannotCheck(f"cases are for the contracts {', '.join(CONTRACTS)}, not {kind.name}")
    named = dict(zip(_distinct_names(targets), targets, strict=True))
    options = [f"--contract={kind.name}", *(f"--target={target.name}" for target in targets)]
    result = Replay(Report(kind.name, ", ".join(named), None, level, waivers=waivers), options)
    subjects = {
        name: _examine(kind, target, timeout, result.report) for name, target in named.items()
    }
    paths = list(dict.fromkeys(files)) or [cases.SHIPPED]
    loaded = {
        f"{path}: {case.id}" if len(paths) > 1 else case.id: case
        for path in paths
        for case in cases.load(path, next(iter(subjects.values())).model)
    }
    observer.started(result.report, list(loaded))
    with contextlib.ExitStack() as cleanup:
        workers = {name: cleanup.enter_context(Worker(c, timeout)) for name, c in subjects.items()}
        for name, case in loaded.items():
            _run_case(case, tally := Tally(name), workers, result)
            observer.finished(tally)
    observer.concluded(result)
    return result


def _run_case(case: Case, tally: Tally, workers: Mapping[str, Worker], result: Replay) -> None:
    started = time.monotonic()
    steps = [*case.steps, *snapshot(case.steps)]
    answers, skipped = {}, {}
    for name, worker in workers.items():
        model = worker.subject.model
        if reason := next(filter(None, map(model.skip_reason, operations(case.steps))), None):
            skipped[name] = reason
        else:
            offered = {i: step for i, step in enumerate(steps) if _offers(model, step)}
            answers[name] = observe(worker, offered)
    tally.cases, tally.steps = len(answers), sum(map(len, answers.values()))
    tally.reason = "; ".join(f"skipped on {name}: {reason}" for name, reason in skipped.items())
    if not answers:
        tally.status, tally.reason = "skipped", "; ".join(dict.fromkeys(skipped.values()))
    found = disagreements(steps, answers, next(iter(workers.values())).subject.model)
    tally.seconds = time.monotonic() - started
    result.add(case, tally, steps, found)


def _offers(model: Model, step: Op) -> bool:
    return step["op"] == "reopen" or model.skip_reason(step) is None


def _examine(kind: Contract, target: Target, timeout: float, report: Report) -> Subject:
    """Targets share the command's options, so one that lives in memory has to be recognised."""
    subject = examine(kind, target, timeout)
    traits = subject.traits
    if traits.volatile or traits.on_disk or traits.processes:
        return subject
    with Worker(subject, timeout) as worker, contextlib.suppress(WorkerLost):
        if worker.ask(forgets_between_handles):
            report.warnings.append(
                f"a second handle on {target.name} sees none of its data, so only one is used"
            )
            return examine(kind, attrs.evolve(target, volatile=True), timeout)
    return subject


def _distinct_names(targets: Sequence[Target]) -> list[str]:
    taken = [MODEL, *(target.name for target in targets)]
    return [
        f"{name} #{count}" if (count := taken[: index + 1].count(name)) > 1 else name
        for index, name in enumerate(taken)
    ][1:]
