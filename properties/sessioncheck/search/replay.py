"""Runs a saved trace again, with no search."""

import itertools
import math
import time
from collections.abc import Iterator
from pathlib import Path

import attrs

from sessioncheck import faults
from sessioncheck.core import versions
from sessioncheck.core.compare import HUNG
from sessioncheck.core.records import Tree
from sessioncheck.core.result import Result
from sessioncheck.core.steps import (
    FREE,
    OLD,
    PROCESS_HANDLES,
    THREAD_HANDLE,
    Op,
    Trace,
    handle_of,
    in_sequence,
    on,
    operations,
    without,
)
from sessioncheck.derive.fitting import skip_reason
from sessioncheck.engine import outside
from sessioncheck.engine.probe import check_still_there
from sessioncheck.engine.subject import Subject
from sessioncheck.engine.worker import Worker
from sessioncheck.plan import cost
from sessioncheck.plan.schedules import Schedules, pauses
from sessioncheck.search import keeping, traces
from sessioncheck.search.findings import Finding
from sessioncheck.search.locating import located
from sessioncheck.search.report import Report
from sessioncheck.search.stalls import patience_for
from sessioncheck.search.tally import Tally

#: A trace that does not fail every time is run this often, or for this many seconds.
_ATTEMPTS, _SECONDS = 300, 20
#: A server's caches are cold at first, which changes the number of requests.
_ATTEMPTS_ON_THE_WIRE = 3
_SCHEDULES = 80


def replay(
    trace: traces.TraceFile,
    subject: Subject,
    report: Report,
    timeout: float,
    keep: Path | None = None,
) -> Tally:
    """Adds the trace's verdict and findings to the report. Raises `CannotCheck` if malformed."""
    steps = trace.steps_for(subject.model)
    tally = Tally(str(trace.path))
    report.checks.append(tally)
    if reason := _skip_reason(steps, subject):
        tally.status, tally.reason = "skipped", reason
        return tally
    started, check = time.monotonic(), str(trace.header.get("check", "replay"))
    found: dict[tuple[str, str], Finding] = {}
    disks: dict[tuple[str, str], Tree | None] = {}
    fired = 0
    with Worker(subject, timeout, keeps=keep is not None) as worker:
        for result in _runs(worker, steps, trace.header.get("repeatable") is not False):
            tally.cases += 1
            tally.steps += result.steps
            tally.costs = result.costs
            fired += result.faults_fired
            for violation in result.violations:
                if violation.difference.kind == HUNG or outside.has_lost_its_server(violation):
                    check_still_there(worker)
                finding = attrs.evolve(Finding.of(violation, check, subject), file=trace.path)
                found.setdefault(violation.signature(), finding)
                disk = result.disk if violation.disk is None else violation.disk
                disks.setdefault(violation.signature(), disk)
            if result.undecided or any(report.fails_on(f) or f.waiver for f in found.values()):
                break
        for finding in found.values():
            finding.violation = located(worker, finding.violation)
    tally.seconds = time.monotonic() - started
    tally.findings = list(found.values())
    if keep:
        tally.kept = keeping.keep([*disks.values()] or [result.disk], keep, trace.path.stem)
    report.findings += tally.findings
    if broken := report.broken_in(tally):
        tally.status, tally.reason = "failed", ", ".join(broken)
    elif result.undecided:
        tally.status, tally.reason = "undecided", result.undecided
    elif result.old_bugs:
        tally.status, tally.reason = "undecided", "the previous version fails it on its own"
    elif not found and not fired and any("fault" in step for step in steps):
        tally.status = "undecided"
        tally.reason = "its fault never fired: the call has no such point"
    return tally


def with_trace_waivers(subject: Subject, timeout: float) -> Subject:
    """Each waiver that names a trace gets the property and the difference that the trace shows."""
    waivers = []
    for waiver in subject.target.waivers:
        report = Report(subject.contract.name, subject.target.name, None, "implied")
        if waiver.trace:
            replay(traces.load(Path(waiver.trace)), subject, report, timeout)
        shown = [finding.violation for finding in report.findings]
        waivers += [
            attrs.evolve(waiver, property=each.property.name, difference=each.difference.name)
            for each in shown
        ] or [waiver]
    if tuple(waivers) == subject.target.waivers:
        return subject
    return attrs.evolve(subject, target=attrs.evolve(subject.target, waivers=tuple(waivers)))


def _runs(worker: Worker, steps: Trace, always_fails: bool) -> Iterator[Result]:
    traits = worker.subject.traits
    timeout, attempts, give_up_at = patience_for(steps, traits, worker.timeout), 1, math.inf
    if not always_fails or not faults.is_repeatable(steps):
        attempts, give_up_at = _ATTEMPTS, time.monotonic() + _SECONDS
    elif traits.wired and any("wire" in step or "fault" in step for step in steps):
        attempts = _ATTEMPTS_ON_THE_WIRE
    fired = 0
    for _ in range(attempts):
        result = worker.run(steps, timeout)
        fired += result.faults_fired
        yield result
        if time.monotonic() > give_up_at:
            break
    if any(step.get("schedule", FREE) not in (FREE, []) for step in steps):
        # A schedule counts calls, so after any change to the store the race may need another.
        others = Schedules(steps, _preemptions(steps))
        for scheduled in itertools.islice(others, _SCHEDULES):
            others.note(result := worker.run(scheduled, timeout))
            yield result
    for index, step in enumerate(steps):
        if "pause" in step:  # it counts calls too
            dry_run = on(step["tasks"][0]["handle"], step["tasks"][0]["ops"][0] | {"dry_run": True})
            for nth in pauses(worker.run([*steps[:index], dry_run]).calls):
                yield worker.run([s | {"pause": nth} if s is step else s for s in steps], timeout)
    # The number of a request also depends on how the client library sets up its connection.
    if not fired or any(source.is_on_the_wire for source in faults.sources_in(steps)):
        for moved in _with_the_fault_moved(worker, steps, of_any_kind=not fired):
            yield worker.run(moved, timeout)


def _preemptions(steps: Trace) -> int:
    """The first switch of a schedule may only choose who starts."""
    most = max(
        sum(at > 0 for at, _ in s["schedule"]) for s in steps if s.get("schedule", FREE) != FREE
    )
    return min(max(most, 1), 2)


def _with_the_fault_moved(worker: Worker, steps: Trace, *, of_any_kind: bool) -> Iterator[list[Op]]:
    """The call that the fault names may be gone or have moved, so each of the others is tried."""
    for index, step in enumerate(steps):
        if "fault" in step:
            source, dry_run = faults.source_of(step["fault"]), without(step, "fault")
            calls = worker.run([*steps[:index], dry_run | {"dry_run": True}]).calls
            for fault in source.points(calls):
                is_alike = fault["error"] == step["fault"]["error"] and fault != step["fault"]
                is_owed = worker.subject.model.recovers or source.must_be_survived(fault)
                if is_owed and (of_any_kind or is_alike):
                    yield [*steps[:index], step | {"fault": fault}, *steps[index + 1 :]]


def _skip_reason(steps: Trace, subject: Subject) -> str | None:
    traits, flat = subject.traits, list(in_sequence(steps))
    if versions.has_old(steps) and traits.previous is None:
        return "the trace has steps of an earlier version: give --previous"
    for source in faults.sources_in(flat):
        if reason := source.skip_reason(traits):
            return f"the trace has a fault that cannot strike: {reason}"
    for step in [*steps, *flat]:
        if "clock" in step and traits.driver:
            return "the trace moves the clock, and a driver has its own"
        if "cost" in step and (reason := cost.uncounted_because(traits)):
            return f"the trace measures a cost: {reason}"
        if "cost" in step and "read" in step["cost"]:
            flat.append(step["cost"]["read"])
        if "crash" in step and traits.unseen_because:
            return f"the trace has a crash that cannot be simulated: {traits.unseen_because}"
    handles = set(map(handle_of, flat))
    if any(step.get("wire") for step in steps) and not traits.wired:
        return "the trace orders the requests to a server: give --server"
    if any("pause" in step for step in steps) and not traits.calls_are_traced:
        return "the trace holds a system call, and this store is not traced"
    if any(step.get("restart") for step in steps):
        if not traits.restarts:
            return "the trace has a restart, and this store is volatile"
    elif not traits.processes and handles.intersection(PROCESS_HANDLES) and OLD not in handles:
        return "the trace needs a second process, and this store's data lives in one"
    if THREAD_HANDLE in handles and not traits.threads:
        return "the trace needs a second event loop, which this store is not run on"
    return next(filter(None, (skip_reason(op, subject.model) for op in operations(steps))), None)
