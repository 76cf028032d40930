"""Case files: one case a line, as JSON, in our format or in either of trpc-agent-python's."""

from collections.abc import Mapping
from pathlib import Path

import attrs

from sessioncheck.core import waiver_files
from sessioncheck.core.compare import Json
from sessioncheck.core.errors import CannotCheck
from sessioncheck.core.steps import LOCAL_HANDLES, Op, Trace, handle_of
from sessioncheck.core.waivers import Waiver
from sessioncheck.derive.model import Model
from sessioncheck.engine.validation import validate
from sessioncheck.front.differential.foreign import Translator
from sessioncheck.search import traces

VERSION = 1
SHIPPED = Path(__file__).with_name("cases.jsonl")
_FIELDS = ("version", "case_id", "description", "operations", "allowed_diff")


@attrs.frozen
class Case:
    id: str
    file: Path
    description: str
    steps: Trace
    waivers: tuple[Waiver, ...]
    #: What paths call the results of a search, by its query, where that is not the query itself.
    labels: Mapping[str, str]


def holds_cases(path: Path) -> bool:
    """Whether the file holds cases, and not a trace. Raises `CannotCheck` if it is unreadable."""
    _, first = next(traces.records(path), (0, None))
    return isinstance(first, dict) and ("case_id" in first or "operations" in first)


def load(path: Path, model: Model) -> list[Case]:
    """Raises `CannotCheck`, naming the file, the line and the cause."""
    cases: dict[str, Case] = {}
    for line, record in traces.records(path):
        case = _case(record, path, f"{path}:{line}", model)
        if cases.setdefault(case.id, case) is not case:
            raise CannotCheck(f"{path}:{line}: an earlier case is also named {case.id!r:.60}")
    if not cases:
        raise CannotCheck(f"{path}: the file is empty")
    return list(cases.values())


def _case(record: Json, path: Path, where: str, model: Model) -> Case:
    match record:
        case {"case_id": str(name), "operations": [_, *_] as operations} if name.strip():
            pass
        case _:
            raise CannotCheck(f'{where}: a case needs a "case_id" and a list of "operations"')
    if record.get("version", VERSION) != VERSION:
        raise CannotCheck(
            f"{where}: the version must be the number {VERSION} for this sessioncheck"
        )
    if unknown := [field for field in record if field not in _FIELDS]:
        raise CannotCheck(f"{where}: a case has no field {unknown[0]!r:.60}")
    # Only a strict interface is bound to refuse a value that cannot be stored.
    translator = Translator(poison=model.declared.strict)
    steps: list[Op] = []
    for number, operation in enumerate(operations, 1):
        try:
            for step in [operation] if "version" in record else translator.steps(operation):
                _validate(step, model)
                steps.append(step)
        except (ValueError, OverflowError, RecursionError) as error:
            raise CannotCheck(f"{where}: operation {number}: {error}") from None
    listed = record.get("allowed_diff")
    allowed = waiver_files.parse([] if listed is None else listed, where)
    if not all(waiver.path for waiver in allowed):
        raise CannotCheck(f'{where}: each "allowed_diff" needs a "path" and a "reason"')
    description = str(record.get("description") or "")
    return Case(name, path, description, steps, allowed, translator.labels)


def _validate(step: Json, model: Model) -> None:
    validate(step, model)
    if step.keys() & {"tasks", "fault", "crash"} or handle_of(step) not in LOCAL_HANDLES:
        raise ValueError("a case has no concurrent steps, faults, crashes or other processes")
