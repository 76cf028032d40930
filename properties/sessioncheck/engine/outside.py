"""Tells trouble outside the store from a bug in it. Such trouble raises `CannotCheck`."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from sessioncheck import faults
from sessioncheck.core.errors import CannotCheck
from sessioncheck.core.properties import Violation
from sessioncheck.core.steps import in_sequence, is_exception, operations
from sessioncheck.engine.subject import Subject
from sessioncheck.targets.errors import is_unreachable

_FULL = re.compile(r"No space left|disk is full|ENOSPC|quota exceeded")
_SERVER_FULL = re.compile(r"used memory > 'maxmemory'|MISCONF|could not extend file|DiskFull")
_NO_ROOM = 2**16
SHARED_DATA = (
    "this may rest on what another case left on the server: each must keep all of its data to a "
    "namespace of its own, such as directory.name"
)


def exception_in(violation: Violation) -> str:
    actual = violation.difference.actual
    return str(actual["exception"]) if is_exception(actual) else ""


def has_lost_its_server(violation: Violation) -> bool:
    """And not because a step has cut it off."""
    is_staged = any("fault" in step for step in in_sequence(violation.steps))
    return not is_staged and is_unreachable(exception_in(violation))


def shows_data_from_nowhere(violation: Violation, subject: Subject) -> bool:
    """It may be the store's invention, so it stays a finding."""
    return all(map(subject.is_read, operations(violation.steps))) and not exception_in(violation)


def check_room(subject: Subject, scratch: str, violations: Sequence[Violation]) -> None:
    """While the case's files are still there. A write that failed may have been undone, though."""
    for violation in violations:
        free, exception = shutil.disk_usage(scratch).free, exception_in(violation)
        if free < _NO_ROOM or (free < subject.contract.binding.room and _FULL.search(exception)):
            raise full_disk(scratch)
        if _SERVER_FULL.search(exception) and not faults.disturbs_the_server(violation.steps):
            raise CannotCheck(f"the store's server has no room left: {exception}")


def full_disk(scratch: str) -> CannotCheck:
    folder = Path(scratch).parent
    return CannotCheck(f"the scratch disk at {folder} is full: set TMPDIR to a folder with room")
