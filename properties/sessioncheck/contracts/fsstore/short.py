"""Short scenarios and races for the narrow windows that `FsStore` has code of its own for."""

from sessioncheck.contracts.fsstore.steps import FIRST, append, op_on
from sessioncheck.contracts.segments.examples import TEAR
from sessioncheck.contracts.segments.values import turn_end
from sessioncheck.core.steps import Trace, on
from sessioncheck.spec.contract import Race

_ONE, _TWO, _THREE = (append(turn_end(number)) for number in (1, 2, 3))
_CREATE = op_on("create_segment", FIRST, entries=[turn_end(1)])
_TRUNCATE = op_on("truncate", FIRST, count=1)
_DELETE = {"op": "delete_session", "session": FIRST.session}


def scenarios() -> list[Trace]:
    # The second sync is the directory's. Whoever writes next must make up for it.
    unsynced = {"fault": {"call": "fsync", "nth": 2, "error": "EIO"}}
    retried = [_ONE, _TWO, _TRUNCATE | unsynced, _TRUNCATE]
    # The count is the same either way: a power cut may undo a failed write that a read has seen.
    counted = [_TWO, on("B", _CREATE | unsynced), op_on("read_entry_count", FIRST), _THREE]
    return [[_ONE], [_CREATE], [_ONE, _TWO], [_ONE, TEAR, _TWO], retried, counted]


def races() -> list[Race]:
    # The lock is on the directory, which a deletion takes away from those who wait for it.
    deletions = [Race([_ONE], [[_DELETE], [other]]) for other in (_TWO, _DELETE)]
    deletions.append(Race([_ONE], [[_DELETE, _CREATE], [op_on("read_all", FIRST)]]))
    # A truncation starts as a read does, but must not share its lock.
    return [*deletions, Race([_ONE, _TWO], [[_TRUNCATE], [_TRUNCATE | {"count": 0}]])]
