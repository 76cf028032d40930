"""Scenes and races for the narrow windows that `FsStore` has code of its own for."""

from sessioncheck.contract import Race
from sessioncheck.contracts.segments.ops import op_on
from sessioncheck.contracts.segments.small import FIRST, append, tear, turn_end
from sessioncheck.steps import Trace, on

_ONE, _TWO = (append(turn_end(number)) for number in (1, 2))
_CREATE = op_on("create_segment", FIRST, entries=[turn_end(1)])
_TRUNCATE = op_on("truncate", FIRST, count=1)
_DELETE = {"op": "delete_session", "session": FIRST.session}


def scenes() -> list[Trace]:
    # The second sync is the directory's. Whoever writes next must make up for it.
    unsynced = _TRUNCATE | {"fault": {"call": "fsync", "nth": 2, "error": "EIO"}}
    retried = [_ONE, _TWO, unsynced, _TRUNCATE]
    counted = [_ONE, _TWO, on("B", unsynced), op_on("read_entry_count", FIRST), _TWO]
    return [[_ONE], [_CREATE], [_ONE, _TWO], [_ONE, tear(FIRST), _TWO], retried, counted]


def races() -> list[Race]:
    # The lock is on the directory, which a deletion takes away from those who wait for it.
    deletions = [Race([_ONE], [[_DELETE], [other]]) for other in (_TWO, _DELETE)]
    # A truncation starts as a read does, but must not share its lock.
    return [*deletions, Race([_ONE, _TWO], [[_TRUNCATE], [_TRUNCATE | {"count": 0}]])]
