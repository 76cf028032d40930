"""Trace files: a header, then one step a line, as JSON."""

import codecs
import hashlib
import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

import attrs

from sessioncheck.core.compare import Json
from sessioncheck.core.errors import CannotCheck, describe
from sessioncheck.core.files import read_at_most
from sessioncheck.core.properties import LEVELS, Level
from sessioncheck.core.steps import Op, without
from sessioncheck.derive.model import Model
from sessioncheck.engine.validation import validate
from sessioncheck.search.findings import Finding
from sessioncheck.spec.contract import PROMISES
from sessioncheck.world.throwaway import KINDS

VERSION = 1
_MAX_MEBIBYTES = 256


@attrs.frozen
class TraceFile:
    path: Path
    header: Json
    #: Each with its line in the file.
    numbered_steps: list[tuple[int, Op]]

    @property
    def level(self) -> Level:
        """That of the run which saved it."""
        return next((level for level in LEVELS if level == self.header.get("level")), "must")

    @property
    def throwaway_server(self) -> str | None:
        """The kind that the run had. A URL in a file is never connected to."""
        return next((kind for kind in KINDS if kind == self.header.get("server")), None)

    @property
    def promises(self) -> frozenset[str]:
        """Those that the run held its store to."""
        named = str(self.header.get("promises")).split(",")
        return frozenset(PROMISES).intersection(
            [*named, *(["processes"] if "server" in self.header else [])]
        )

    @property
    def limits(self) -> tuple[str, ...]:
        return tuple(str(self.header.get("limits", "")).split())

    @property
    def tools(self) -> tuple[str, ...]:
        return tuple(filter(None, str(self.header.get("tools", "")).split(",")))

    def steps_for(self, model: Model) -> list[Op]:
        """The steps as they are spelled today, once the model has found them well formed."""
        steps: list[Op] = []
        has_overlapped = False
        for line, saved in self.numbered_steps:
            try:
                for step in _respelled(saved, model):
                    validate(step, model)
                    if has_overlapped and "crash" in step:
                        raise ValueError("a crash cannot follow a concurrent step")
                    if steps and "cost" in steps[-1]:
                        raise ValueError('no step can follow one with a "cost"')
                    has_overlapped |= step["op"] == "concurrently"
                    steps.append(step)
            except (ValueError, RecursionError) as error:
                raise CannotCheck(f"{self.path}:{line}: {error}") from None
        return steps


def _respelled(step: Json, model: Model) -> list[Json]:
    """Format 1 has had other spellings. What is malformed is left for `validate` to explain."""
    match step:
        case {"op": "concurrently", "tasks": [*tasks]}:
            return [step | {"tasks": [_task_respelled(task, model) for task in tasks]}]
        case {"op": str(), "fault": None}:
            return _respelled(without(step, "fault"), model)
        case {"op": str(name)} if model.declared.respelled:
            try:
                return list(model.declared.respelled(step) or [step])
            except (TypeError, LookupError, AttributeError) as error:
                raise ValueError(f"{name} is malformed: {describe(error)}") from None
    return [step]


def _task_respelled(task: Json, model: Model) -> Json:
    match task:
        case {"ops": [*ops]}:
            return task | {"ops": [new for op in ops for new in _respelled(op, model)]}
    return task


def save(
    directory: Path, finding: Finding, contract: str, seed: int | None, level: Level = "must"
) -> Path:
    """The name follows from the steps, so finding the same thing again adds no file."""
    violation = finding.violation
    header = {
        "sessioncheck": VERSION,
        "contract": contract,
        "property": violation.property.name,
        "check": finding.check,
        "target": finding.target,
        "seed": seed,
        "level": level,
        "repeatable": finding.repeats,
        **finding.options,
    }
    body = "".join(json.dumps(step) + "\n" for step in violation.steps)
    digest = hashlib.sha256(f"{contract}\n{body}".encode()).hexdigest()[:8]
    path = directory / f"{violation.property.name}-{digest}.jsonl"
    directory.mkdir(parents=True, exist_ok=True)
    if not path.exists() or "must" not in (level, violation.property.level):
        path.write_text(json.dumps(header) + "\n" + body, encoding="ascii")
    if finding.script:  # anew, since it names the target
        script_beside(path, finding).write_text(finding.script, encoding="utf-8")
    return path


def script_beside(trace: Path, finding: Finding) -> Path:
    return trace.with_suffix(".mjs" if finding.interpreter == "node" else ".py")


def load(path: Path) -> TraceFile:
    """Raises `CannotCheck`, naming the file, the line and the cause."""
    lines = list(records(path))
    if not lines:
        raise CannotCheck(f"{path}: the file is empty")
    (line, header), *steps = lines
    version = header.get("sessioncheck") if isinstance(header, dict) else None
    if type(version) is not int or not isinstance(header.get("contract"), str):
        example = f'{{"sessioncheck": {VERSION}, "contract": "segments"}}'
        raise CannotCheck(f"{path}:{line}: not a trace, which starts with a line like {example}")
    if version != VERSION:
        raise CannotCheck(f"{path}:{line}: trace version {version} needs another sessioncheck")
    if not steps:
        raise CannotCheck(f"{path}: the trace has no steps")
    return TraceFile(path, header, steps)


def records(path: Path) -> Iterator[tuple[int, Json]]:
    content = read_at_most(_MAX_MEBIBYTES, path)
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in content[:4]:
        raise CannotCheck(f"{path}:1: the text is UTF-16 or UTF-32; save the file as UTF-8")
    for number, line in enumerate(content.removeprefix(codecs.BOM_UTF8).splitlines(), 1):
        try:
            if (text := line.decode()).strip():
                yield number, json.loads(text, parse_constant=_refuse, parse_float=_finite)
        except (ValueError, RecursionError) as error:
            raise CannotCheck(f"{path}:{number}: {_cause(line, error)}") from None


def _cause(line: bytes, error: Exception) -> str:
    if isinstance(error, UnicodeDecodeError):
        return "invalid UTF-8; if the file is in a legacy code page, save it as UTF-8"
    if line.strip() in (b"{", b"["):
        return "the JSON is pretty-printed; write one object per line"
    if isinstance(error, json.JSONDecodeError):
        return f"not JSON: {error.msg.removesuffix(' at').lower()} at column {error.colno}"
    return "nested too deeply" if isinstance(error, RecursionError) else str(error)[:80]


def _finite(text: str) -> float:
    return number if math.isfinite(number := float(text)) else _refuse(text)


def _refuse(text: str) -> NoReturn:
    raise ValueError(f"{text} is not a JSON number")
