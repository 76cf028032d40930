"""Findings and verdicts as plain text. Whatever came from a store or a file is made harmless."""

import json
import os
import re
import shlex
import textwrap
from collections.abc import Iterator, Sequence

from sessioncheck.core import defaults, moves, versions
from sessioncheck.core.compare import ABSENT, Json
from sessioncheck.core.errors import harmless
from sessioncheck.core.places import Place
from sessioncheck.core.properties import Violation
from sessioncheck.core.steps import (
    FREE,
    OLD,
    Op,
    Trace,
    bare,
    handle_of,
    in_sequence,
    is_exception,
    is_operation,
)
from sessioncheck.engine.subject import Subject
from sessioncheck.faults import source_of
from sessioncheck.front.report.columns import conversation_lines
from sessioncheck.search.causes import grouped
from sessioncheck.search.findings import Finding
from sessioncheck.search.report import Report
from sessioncheck.search.run import Options
from sessioncheck.search.tally import Tally
from sessioncheck.search.traces import script_beside

_MAX_IN_FULL = 3
_MAX_STEPS = 30
_MAX_TEXT = 60
_MAX_VALUE, _MAX_ANSWER = 400, 160
_TURN = re.compile(r"(first|then) task \d+:")


def opening_line(subject: Subject, options: Options) -> str:
    server, name = subject.target.server, subject.target.name
    where = f" on {server.name}" if server and server.name != name else ""
    if previous := subject.target.previous:
        where += f" after {previous.name}"
    extent = f"{options.seconds:g} s" if options.work is None else f"work {options.work}"
    jobs = f", {options.jobs} jobs" if options.jobs > defaults.jobs() else ""
    run = f"seed {options.seed}, {extent}{jobs}"
    return harmless(f"Checking {name}{where} against {subject.contract.name}: {run}")


def tally_line(tally: Tally, width: int = 11) -> str:
    line = f"{harmless(tally.name):{width}}  {tally.status:9}"
    if tally.cases:
        line += f" {tally.cases:6,} cases {tally.steps:8,} steps {tally.seconds:5.1f} s "
    return f"{line} {harmless(tally.reason)}".rstrip()


def findings_lines(report: Report) -> Iterator[str]:
    """An entry for each cause: the worst few in full, and the rest in a line or two."""
    groups = grouped(finding for finding in report.findings if not finding.waiver)
    for first, *related in groups[:_MAX_IN_FULL]:
        yield ""
        yield from finding_lines(first, report)
        if related:
            yield from ["", "  The same cause also shows as:"]
            yield from (f"    {_in_brief(finding)}" for finding in related)
    if len(groups) > _MAX_IN_FULL:
        yield from ["", "Also:"]
    for first, *related in groups[_MAX_IN_FULL:]:
        more = f"  and {len(related)} related" if related else ""
        yield f"  {_verdict(first, report)} {_in_brief(first)}{more}"
        yield f"    {harmless(first.headline)}"
    if lines := remarks(report):
        yield from ["", *lines]


def _in_brief(finding: Finding) -> str:
    violation = finding.violation
    about = f"{violation.difference.name}, {counted(len(violation.steps), 'step')}"
    return harmless(f"{violation.property.name} ({about})  {finding.file or ''}".rstrip())


def remarks(report: Report) -> list[str]:
    lines = [
        *(f"Skipped {name}: {reason}" for name, reason in report.skipped.items()),
        *(
            f"The store refused {what} ({counted(n, 'call')})."
            for what, n in report.refused().most_common()
        ),
        *(f"Allowed {f.waiver}: {f.waiver.reason}" for f in report.findings if f.waiver),
        *(
            f"The {'strict ' if waiver.strict else ''}waiver for {waiver} matched nothing."
            for waiver in report.unused_waivers()
        ),
    ]
    return list(map(harmless, dict.fromkeys(lines)))


def finding_lines(finding: Finding, report: Report) -> Iterator[str]:
    violation = finding.violation
    broken = violation.property
    lines = [
        f"{_verdict(finding, report)} {broken.name} ({broken.level}, found by {finding.check})",
        *_wrapped(finding.headline),
        *_wrapped(f"The rule: {broken.sentence}"),
        "",
        *step_lines(violation.steps),
        "",
        *difference_lines(violation),
    ]
    if violation.difference.kind == "NotImplementedError":
        lines.append("  If that is deliberate, say so with --limits, and the checks go round it.")
    if finding.took_luck:
        lines.append(
            "  An unscheduled race found this, so another run may not. A replay keeps trying."
        )
    elif not finding.repeats:
        lines.append("  This does not fail every time, so a replay tries it many times.")
    if finding.file:
        lines += ["", f"  {replay_command(finding)}"]
        if finding.script and (script := script_beside(finding.file, finding)).exists():
            server = finding.options.get("server", "")
            url = " URL" if server and not server.startswith("env:") else ""
            lines.append(f"  {shlex.join([finding.interpreter, str(script)])}{url}")
    return map(harmless, lines)


def _wrapped(text: str) -> list[str]:
    return textwrap.wrap(text, 96, initial_indent="  ", subsequent_indent="  ")


def difference_lines(violation: Violation, *, with_call: bool = False) -> Iterator[str]:
    found, last = violation.difference, violation.steps[-1]
    yield from place_lines(violation.places)
    # The places of a schedule say more than the names of its calls do.
    has_switches = violation.timeline and any(place.lines for place in violation.places)
    notes = (note for note in violation.notes if not (has_switches and _TURN.match(note)))
    yield from (f"  {note}" for note in notes)
    if violation.conversations:
        yield from ["", *conversation_lines(*violation.conversations), ""]
    if with_call and is_operation(last):
        yield f"  call      {handle_of(last)}: {call_text(last)}"
    if found.path:
        yield f"  at        {found.path}" + (f"  ({found.detail})" if found.detail else "")
    expected, actual = side_by_side(found.expected, found.actual)
    yield f"  expected  {expected}"
    if is_exception(found.actual):  # in full, however long
        first, *causes = str(found.actual["exception"]).split("; caused by ")
        yield f"  actual    {first}"
        yield from (f"  caused by {cause}" for cause in causes)
    else:
        yield f"  actual    {actual}"
    answer = value_text(violation.answer.get("ok")) if violation.answer else ""
    if 0 < len(answer) <= _MAX_ANSWER and found.path.startswith(("result[", "result.")):
        yield f"  in all    {answer}"


def place_lines(places: Sequence[Place]) -> Iterator[str]:
    for event, lines, statement in places:
        yield f"  {event} {lines[0]}" if lines else f"  {event}"
        if lines and lines[0].text:
            yield f"      {lines[0].text}"
        if statement:
            yield f"      sending {statement}"
        if callers := [
            f"{os.path.basename(each.file)}:{each.number} ({each.function})" for each in lines[1:]
        ]:
            yield f"      called from {', '.join(callers)}"


def replay_command(finding: Finding) -> str | None:
    names = finding.target + finding.options.get("previous", "")
    if finding.file and "<" in names:  # a lambda or a local function has no name to give
        return shlex.join(["pytest", "-k", finding.file.stem])
    command = ["sessioncheck", "replay", str(finding.file), "--target", finding.target]
    command += ["--volatile"] if finding.volatile else []
    for name, value in finding.options.items():
        command += ["--contract" if name == "origin" else f"--{name}", value]
    level = finding.violation.property.level
    if level != "must":
        command += ["--level", level]
    return shlex.join(command) if finding.file else None


def step_lines(steps: Trace) -> Iterator[str]:
    names = handle_names(steps)
    for number, step in enumerate(steps, 1):
        if _MAX_STEPS // 2 < number <= len(steps) - _MAX_STEPS // 2:
            if number == _MAX_STEPS // 2 + 1:
                yield "      ..."
        elif step["op"] != "concurrently":
            name = f"{names[handle_of(step)]}: " if names else ""
            yield f"  {number:2}. {name}{step_text(step, steps)}"
        else:
            yield f"  {number:2}. {overlap_text(step)}:"
            for index, task in enumerate(step["tasks"]):
                label = f"task {index}, {names.get(task['handle'], 'A')}:"
                for position, op in enumerate(task["ops"]):
                    yield f"        {' ' * len(label) if position else label} {call_text(op)}"


def handle_names(steps: Trace) -> dict[str, str]:
    """What to call each handle, with its version if there are two. Empty if all is on A."""
    handles = set(map(handle_of, in_sequence(steps)))
    if OLD not in handles:
        return {} if handles == {"A"} else {name: name for name in handles}
    is_alone = len(handles) == 2
    return {name: "new" if is_alone else f"new {name}" for name in handles} | {OLD: "old"}


def step_text(step: Op, steps: Trace) -> str:
    if versions.has_old(steps) and step["op"] == "reopen":
        return "its process is killed" if step.get("restart") == "kill" else "close()"
    return call_text(step)


def overlap_text(step: Op) -> str:
    text = "at the same time, each opening its handle" if step.get("cold") else "at the same time"
    if step["schedule"] == FREE:
        return f"{text}, unscheduled"
    return f"{text}, request by request" if step.get("wire") else text


def call_text(op: Op) -> str:
    if op["op"] == "reopen" and op.get("restart"):
        how = "is killed" if op["restart"] == "kill" else "ends"
        return f"the process {how}, and a new one starts"
    fields = [f"{name}={value_text(value)}" for name, value in bare(op).items() if name != "op"]
    text = f"{op['op']}({', '.join(fields)})"
    if "repeat" in op:
        text += f"  for each n below {op['repeat']:,}"
    if "cost" in op:
        turns = " on A and B in turns" if op["cost"].get("turns") else ""
        read = f", and so is {call_text(op['cost']['read'])}" if "read" in op["cost"] else ""
        text += f"  <- measured{turns}{read}"
    if "clock" in op:
        text += f"  <- first {moves.in_words(op['clock'])}"
    if fault := op.get("fault"):
        text += f"  <- {source_of(fault).describe(fault)}"
    return text + f"  <- crash: {op['crash']}" if "crash" in op else text


def value_text(value: Json) -> str:
    if value == ABSENT:
        return "(nothing)"
    text = _spelled(value)
    return text if len(text) <= _MAX_VALUE else f"{text[:_MAX_VALUE]}..."


def summary(report: Report, *, under_pytest: bool = False) -> str:
    """The last line of a run's output."""
    causes = [first for first, *_ in grouped(report.findings)]
    failing = sum(map(report.fails_on, causes))
    undecided = [tally.name for tally in report.checks if tally.status == "undecided"]
    if failing:
        parts = [counted(failing, "violation")]
    else:
        parts = ["No verdict" if undecided else "No violation"]
    allowed = sum(finding.waiver is not None for finding in causes)
    if warned := len(causes) - failing - allowed:
        parts.append(f"{counted(warned, 'warning')} below level {report.level}")
    if allowed:
        parts.append(f"{allowed} allowed")
    if stale := report.stale_waivers():
        parts.append(f"{counted(len(stale), 'strict waiver')} unmatched")
    if skipped := sum(tally.status == "skipped" for tally in report.checks):
        parts.append(f"{skipped} skipped")
    if undecided:
        names = "" if report.seed is None else f" ({', '.join(undecided)})"
        parts.append(f"{len(undecided)} undecided{names}")
    if skipped == len(report.checks):
        parts = ["Nothing was checked"]
    line = f"{', '.join(parts)}."
    if report.seed is None:
        return line
    prefix = "--sessioncheck-" if under_pytest else "--"
    return f"{line} To repeat the run: {prefix}seed {report.seed} {prefix}work {report.work}"


def shared_start(left: str, right: str) -> int:
    """The length of the start that both have."""
    parted = (i for i, (a, b) in enumerate(zip(left, right, strict=False)) if a != b)
    return next(parted, min(len(left), len(right)))


def side_by_side(expected: Json, actual: Json) -> tuple[str, str]:
    if not (isinstance(expected, str) and isinstance(actual, str)):
        return value_text(expected), value_text(actual)
    # Show where two texts part, and in escapes, since they may look alike.
    start = max(0, shared_start(expected, actual) - 20)

    def excerpt(text: str) -> str:
        shown = json.dumps(text[start : start + _MAX_TEXT])
        whole = not start and len(text) <= _MAX_TEXT
        return shown if whole else f"{shown} (from {start:,} of {len(text):,} characters)"

    return excerpt(expected), excerpt(actual)


def _spelled(value: Json) -> str:
    """As JSON, but with long text cut short, and a value that has a `kind` as a call."""
    if isinstance(value, str) and len(value) > 3 * _MAX_TEXT:
        return _spelled(f"{value[:20]}... ({len(value):,} characters)")
    if isinstance(value, list):
        return f"[{', '.join(map(_spelled, value[:50]))}]"
    if not isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False)
    kind = value.get("kind")
    if isinstance(kind, str) and all(word.isidentifier() for word in (kind, *value)):
        return f"{kind}({', '.join(f'{k}={_spelled(v)}' for k, v in value.items() if k != 'kind')})"
    return "{" + ", ".join(f"{_spelled(k)}: {_spelled(v)}" for k, v in value.items()) + "}"


def _verdict(finding: Finding, report: Report) -> str:
    return "FAILED" if report.fails_on(finding) else "WARNING"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
