"""Runs a saved trace again, with no search."""

import time
from typing import Any

import attrs

from sessioncheck.contract import Contract
from sessioncheck.execution.tamper import AWAIT, CHANGE, SIZE_LIMIT
from sessioncheck.execution.worker import Worker
from sessioncheck.findings import Finding
from sessioncheck.fitting import obstacle
from sessioncheck.run import Report
from sessioncheck.steps import (
    PROCESS_HANDLES,
    Trace,
    handle_of,
    in_sequence,
    is_repeatable,
    operations,
)
from sessioncheck.tally import Tally
from sessioncheck.traces import TraceFile

#: How often a trace is run if it does not fail every time.
_ATTEMPTS = 300


def replay(trace: TraceFile, contract: Contract[Any], report: Report, timeout: float) -> Tally:
    """Adds the trace's verdict and findings to the report. Raises `CannotCheck` if malformed."""
    steps = trace.steps_for(contract)
    tally = Tally(str(trace.path))
    report.checks.append(tally)
    if reason := _obstacle(steps, contract):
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


def _obstacle(steps: Trace, contract: Contract[Any]) -> str | None:
    traits, flat = contract.traits, list(in_sequence(steps))
    for call in (
        step["fault"]["call"] if step.get("fault") else step.get("crash") for step in flat
    ):
        if call == AWAIT and not traits.awaits:
            return "the trace cancels a call, and this store's are not coroutines"
        if call in (SIZE_LIMIT, CHANGE) and traits.driver is None:
            return "the trace limits or kills another program, and this store is none"
        if call not in (None, AWAIT, SIZE_LIMIT, CHANGE) and not traits.transparent:
            return "the trace fails file-system calls, and this store's cannot be seen"
    if not traits.processes and any(handle_of(step) in PROCESS_HANDLES for step in flat):
        return "the trace needs a second process, and this store's data lives in one"
    return next(filter(None, (obstacle(op, contract) for op in operations(steps))), None)
