"""Runs a saved trace again, with no search."""

import time
from typing import Any

import attrs

from sessioncheck.checks.run import Report
from sessioncheck.checks.tally import Tally
from sessioncheck.core.steps import PROCESS_HANDLES, Trace, handle_of, in_sequence, operations
from sessioncheck.engine.contract import FittedContract
from sessioncheck.engine.findings import Finding
from sessioncheck.engine.fitting import skip_reason
from sessioncheck.engine.traces import TraceFile
from sessioncheck.engine.worker import Worker
from sessioncheck.world.faults import FILE_CALLS, is_repeatable, source_of

#: How often a trace is run if it does not fail every time.
_ATTEMPTS = 300


def replay(
    trace: TraceFile, contract: FittedContract[Any], report: Report, timeout: float
) -> Tally:
    """Adds the trace's verdict and findings to the report. Raises `CannotCheck` if malformed."""
    steps = trace.steps_for(contract)
    tally = Tally(str(trace.path))
    report.checks.append(tally)
    if reason := _skip_reason(steps, contract):
        tally.status, tally.reason = "skipped", reason
        return tally
    started = time.monotonic()
    certain = is_repeatable(steps) and trace.header.get("repeatable") is not False
    check = str(trace.header.get("check", "replay"))
    found: dict[tuple[str, str], Finding] = {}
    with Worker(contract, timeout) as worker:
        for _ in range(1 if certain else _ATTEMPTS):
            result = worker.run(steps)
            tally.cases += 1
            tally.steps += result.steps
            for violation in result.violations:
                finding = attrs.evolve(Finding.of(violation, check, contract), file=trace.path)
                found.setdefault(violation.signature(), finding)
            if result.undecided or any(map(report.fails_on, found.values())):
                break
    tally.seconds = time.monotonic() - started
    tally.findings = list(found.values())
    report.findings += tally.findings
    if broken := report.broken_in(tally):
        tally.status, tally.reason = "failed", ", ".join(broken)
    elif result.undecided:
        tally.status, tally.reason = "undecided", result.undecided
    return tally


def _skip_reason(steps: Trace, contract: FittedContract[Any]) -> str | None:
    traits, flat = contract.traits, list(in_sequence(steps))
    for step in flat:
        if step.get("fault") and (reason := source_of(step["fault"]).skip_reason(traits)):
            return f"the trace has a fault that cannot strike: {reason}"
        if "crash" in step and (reason := FILE_CALLS.skip_reason(traits)):
            return f"the trace has a crash that cannot be simulated: {reason}"
    if not traits.processes and any(handle_of(step) in PROCESS_HANDLES for step in flat):
        return "the trace needs a second process, and this store's data lives in one"
    return next(filter(None, (skip_reason(op, contract) for op in operations(steps))), None)
