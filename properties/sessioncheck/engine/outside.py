"""Tells trouble outside the store from a bug in it. Such trouble raises `CannotCheck`."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path

import attrs

from sessioncheck.core.errors import CannotCheck
from sessioncheck.core.properties import Violation
from sessioncheck.core.steps import in_sequence, is_exception, operations
from sessioncheck.engine.subject import Subject
from sessioncheck.targets.errors import is_unreachable

_FULL = re.compile(r"No space left|disk is full|ENOSPC|quota exceeded")
_SERVER_FULL = re.compile(r"used memory > 'maxmemory'|MISCONF|could not extend file|DiskFull")
_NO_ROOM = 2**16
SHARED_DATA = (
    "no step stored anything: if this is another case's data, the fault is the factory's, which "
    "must give each case a namespace of its own on the server, such as directory.name"
)


def exception_in(violation: Violation) -> str:
    actual = violation.difference.actual
    return str(actual["exception"]) if is_exception(actual) else ""


def has_lost_its_server(violation: Violation) -> bool:
    """And not because a step has cut it off."""
    is_staged = any("fault" in step for step in in_sequence(violation.steps))
    return not is_staged and is_unreachable(exception_in(violation))


def with_doubt(violation: Violation, subject: Subject) -> Violation:
    """Data from nowhere may be the store's invention, so it stays a finding."""
    only_reads = all(map(subject.is_read, operations(violation.steps)))
    if subject.target.server and only_reads and not exception_in(violation):
        return attrs.evolve(violation, notes=(*violation.notes, SHARED_DATA))
    return violation


def check_room(subject: Subject, scratch: str, violations: Sequence[Violation]) -> None:
    """While the case's files are still there. A write that failed may have been undone, though."""
    for violation in violations:
        free, exception = shutil.disk_usage(scratch).free, exception_in(violation)
        if free < _NO_ROOM or (free < subject.contract.binding.room and _FULL.search(exception)):
            raise full_disk(scratch)
        if _SERVER_FULL.search(exception):
            raise CannotCheck(f"the store's server has no room left: {exception}")


def full_disk(scratch: str) -> CannotCheck:
    folder = Path(scratch).parent
    return CannotCheck(f"the scratch disk at {folder} is full: set TMPDIR to a folder with room")
