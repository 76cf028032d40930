"""Runs a saved trace again, with no search."""

import itertools
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import attrs

from sessioncheck.checks.run import Report
from sessioncheck.checks.tally import Tally
from sessioncheck.core.steps import (
    FREE,
    PROCESS_HANDLES,
    THREAD_HANDLE,
    Op,
    Trace,
    handle_of,
    in_sequence,
    operations,
)
from sessioncheck.engine import outside, schedules, traces
from sessioncheck.engine.contract import FittedContract
from sessioncheck.engine.findings import Finding
from sessioncheck.engine.fitting import skip_reason
from sessioncheck.engine.probe import check_still_there
from sessioncheck.engine.result import Result
from sessioncheck.engine.shrink import is_cut, patience_for
from sessioncheck.engine.worker import HUNG, Worker
from sessioncheck.world.faults import crash_skip_reason, is_repeatable, source_of
from sessioncheck.world.relay import SERVER

#: How often a trace is run if it does not fail every time, and for how long.
_ATTEMPTS, _SECONDS = 300, 20
#: A server's caches are cold at first, which changes the number of requests.
_ATTEMPTS_ON_THE_WIRE = 3
_SCHEDULES = 80


def replay(
    trace: traces.TraceFile, contract: FittedContract[Any], report: Report, timeout: float
) -> Tally:
    """Adds the trace's verdict and findings to the report. Raises `CannotCheck` if malformed."""
    steps = trace.steps_for(contract)
    tally = Tally(str(trace.path))
    report.checks.append(tally)
    if reason := _skip_reason(steps, contract):
        tally.status, tally.reason = "skipped", reason
        return tally
    started, check = time.monotonic(), str(trace.header.get("check", "replay"))
    found: dict[tuple[str, str], Finding] = {}
    fired = 0
    with Worker(contract, timeout) as worker:
        for result in _runs(worker, steps, trace.header.get("repeatable") is not False):
            tally.cases += 1
            tally.steps += result.steps
            fired += result.faults_fired
            for violation in result.violations:
                if violation.difference.kind == HUNG or outside.has_lost_its_server(violation):
                    check_still_there(worker)
                finding = attrs.evolve(Finding.of(violation, check, contract), file=trace.path)
                found.setdefault(violation.signature(), finding)
            if result.undecided or any(report.fails_on(f) or f.waiver for f in found.values()):
                break
    tally.seconds = time.monotonic() - started
    tally.findings = list(found.values())
    report.findings += tally.findings
    if broken := report.broken_in(tally):
        tally.status, tally.reason = "failed", ", ".join(broken)
    elif result.undecided:
        tally.status, tally.reason = "undecided", result.undecided
    elif not found and not fired and any(step.get("fault") for step in steps):
        tally.status, tally.reason = (
            "undecided",
            "its fault never fired: the call has no such point",
        )
    return tally


def with_trace_waivers(contract: FittedContract[Any], timeout: float) -> FittedContract[Any]:
    """Each waiver that names a trace gets the property and the difference that the trace shows."""
    waivers = []
    for waiver in contract.target.waivers:
        report = Report(contract.name, contract.target.name, None, "implied")
        if waiver.trace:
            replay(traces.load(Path(waiver.trace)), contract, report, timeout)
        shown = [finding.violation for finding in report.findings]
        waivers += [
            attrs.evolve(waiver, property=each.property.name, difference=each.difference.name)
            for each in shown
        ] or [waiver]
    if tuple(waivers) == contract.target.waivers:
        return contract
    waiving = type(contract)(attrs.evolve(contract.target, waivers=tuple(waivers)), contract.traits)
    waiving.template = contract.template
    return waiving


def _runs(worker: Worker, steps: Trace, always_fails: bool) -> Iterator[Result]:
    timeout, give_up_at = patience_for(steps, worker.timeout), time.monotonic() + _SECONDS
    attempts = _ATTEMPTS_ON_THE_WIRE if is_cut(steps) or any("wire" in s for s in steps) else 1
    fired = 0
    for _ in range(attempts if always_fails and is_repeatable(steps) else _ATTEMPTS):
        result = worker.run(steps, timeout)
        fired += result.faults_fired
        yield result
        if time.monotonic() > give_up_at:
            break
    if any(step.get("schedule", FREE) not in (FREE, []) for step in steps):
        # A schedule counts calls, so after any change to the store the race may need another.
        others = schedules.explore(
            lambda each: worker.run(each, timeout), steps, _preemptions(steps)
        )
        yield from itertools.takewhile(
            lambda _: time.monotonic() < give_up_at, itertools.islice(others, _SCHEDULES)
        )
    if not fired:
        yield from (worker.run(moved, timeout) for moved in _with_the_fault_moved(worker, steps))


def _preemptions(steps: Trace) -> int:
    """The first switch of a schedule may only choose who starts."""
    most = max(
        sum(at > 0 for at, _ in s["schedule"]) for s in steps if s.get("schedule", FREE) != FREE
    )
    return min(max(most, 1), 2)


def _with_the_fault_moved(worker: Worker, steps: Trace) -> Iterator[list[Op]]:
    """The store no longer makes the call that the fault names, so each of its others is tried."""
    for index, step in enumerate(steps):
        if step.get("fault"):
            calls = worker.run([*steps[:index], step | {"fault": None}]).calls
            for fault in source_of(step["fault"]).points(calls):
                if worker.contract.recovers or source_of(fault).is_plain(fault):
                    yield [*steps[:index], step | {"fault": fault}, *steps[index + 1 :]]


def _skip_reason(steps: Trace, contract: FittedContract[Any]) -> str | None:
    traits, server, flat = contract.traits, contract.target.server, list(in_sequence(steps))
    for step in [*steps, *flat]:
        if step.get("fault") and (reason := source_of(step["fault"]).skip_reason(traits)):
            return f"the trace has a fault that cannot strike: {reason}"
        if (step.get("fault") or {}).get("call") == SERVER and not (server and server.throwaway):
            return "the trace restarts its server: give --server redis or --server postgres"
        if "clock" in step and traits.driver:
            return "the trace moves the clock, and a driver has its own"
        if "crash" in step and (reason := crash_skip_reason(traits)):
            return f"the trace has a crash that cannot be simulated: {reason}"
    handles = set(map(handle_of, flat))
    if any(step.get("wire") for step in steps) and not traits.wired:
        return "the trace orders the requests to a server: give --server"
    if any(step.get("restart") for step in steps):
        if traits.volatile or contract.target.in_memory:
            return "the trace has a restart, and this store is volatile"
    elif not traits.processes and handles.intersection(PROCESS_HANDLES):
        return "the trace needs a second process, and this store's data lives in one"
    if THREAD_HANDLE in handles and not traits.threads:
        return "the trace needs a second event loop, which this store is not run on"
    return next(filter(None, (skip_reason(op, contract) for op in operations(steps))), None)
