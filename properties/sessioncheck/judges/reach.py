"""Counts what a case has reached, so that a report can say what a pass covers."""

from typing import Any

from sessioncheck.core import moves
from sessioncheck.core.compare import unusual_in
from sessioncheck.core.linearizability import overlaps
from sessioncheck.core.records import (
    Began,
    Called,
    Effect,
    Followed,
    Overlapped,
    Record,
    Recovered,
)
from sessioncheck.core.result import Result
from sessioncheck.core.steps import FREE, REFUSED, Op, is_exception, place_of
from sessioncheck.derive.model import Model

_ROUND_SIZES = (10, 100, 1000)


def count(record: Record, step: Op, model: Model, state: Any, result: Result) -> None:
    """`step` is the one that the record belongs to, and `state` the likeliest before the record."""
    match record:
        case Called():
            _count_call(record, model, state, result)
        case Began():
            _count_step(step, result)
        case Followed():
            result.steps += 1
        case Overlapped():
            _count_tasks(record, step, model, result)
        case Recovered():
            again = "" if record.cut_off is None else " during recovery"
            result.situations[f"crash state: {step['crash']}{again}"] += 1
            result.crash_states += 1


def _count_step(step: Op, result: Result) -> None:
    if "fault" in step or "dry_run" in step:
        result.calls = []
    if "clock" in step:
        result.situations[moves.in_words(step["clock"])] += 1
    if step["op"] == "reopen":
        result.steps += 1
    if step.get("restart"):
        is_kill = step["restart"] == "kill"
        result.situations["a restart after a kill" if is_kill else "a restart"] += 1


def _count_call(called: Called, model: Model, state: Any, result: Result) -> None:
    op, outcome, strike = called.op, called.outcome, called.strike
    result.steps += 1
    result.calls += called.used
    for situation in model.situations(state, op):
        result.situations[situation] += 1
    if outcome == REFUSED and not model.is_read(op):
        result.refused[unusual_in(op)] += 1
    if isinstance(answer := outcome.get("ok"), list) and len(answer) > _ROUND_SIZES[0]:
        passed = (size for size in _ROUND_SIZES if len(answer) > size)
        result.situations.update(f"{op['op']} gives over {size:,}" for size in passed)
    if strike:
        result.faults_fired += 1
        result.faults_seen += strike.is_seen or is_exception(outcome)
        result.exact &= strike.repeats
        is_kill = strike.effect is Effect.PROCESS_DIES
        result.situations["real SIGKILL" if is_kill else _failing(strike.fault)] += 1


def _count_tasks(ran: Overlapped, step: Op, model: Model, result: Result) -> None:
    calls = [call for made in ran.calls for call in made]
    result.steps += len(calls)
    result.decisions = ran.decisions
    result.exact &= ran.exact
    for call in calls:
        if call.is_struck:
            result.faults_fired += 1
            result.faults_seen += 1
            result.situations[_failing(call.op["fault"])] += 1
    if any(overlaps(call, calls) for call in calls):
        places = {place_of(task["handle"]) for task in step["tasks"]}
        if (model.traits.driver and not model.traits.overlaps) or "process" in places:
            who = "processes"
        elif model.traits.overlaps:
            who = "tasks"
        else:
            who = "tasks" if model.traits.awaits and "thread" not in places else "threads"
        how = "a real" if step["schedule"] == FREE else "a scheduled"
        result.situations[f"{how} overlap of {who}"] += 1


def _failing(fault: Op) -> str:
    return f"{fault['call']} fails: {fault['error']}"
