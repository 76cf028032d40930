"""The native calls of the operations that only an `FsStore` must answer."""

from pathlib import Path
from typing import Any
from uuid import UUID

import segmentlog
from segmentlog.cli import verify as verifying
from segmentlog.cli.catalog import Log
from sessioncheck.contracts.fsstore.descriptors import open_under
from sessioncheck.contracts.fsstore.values import loosened, with_value_at
from sessioncheck.contracts.segments import native
from sessioncheck.contracts.segments.files import LogFile
from sessioncheck.contracts.segments.ids import Ids
from sessioncheck.core.compare import Json
from sessioncheck.core.errors import CannotCheck
from sessioncheck.spec import Op

ERRORS: dict[type[Exception], Any] = {segmentlog.InvalidEntry: "invalid", **native.BINDING.errors}
#: The store's root is two directories down, which the store has to create and to make durable.
SUBFOLDER = "agent/sessions"
_MAX_OPEN_FILES = 64
_NOT_A_BAD_LINE = ("origin points nowhere", "tool result without a call", "torn tail")


def opened(store: Any, kept: Any) -> Any:
    """Notes each handle of the case, since open files can only be counted for a whole process."""
    if not isinstance(store, segmentlog.FsStore):
        raise CannotCheck(f"{type(store).__name__} is no FsStore; it fits --contract segments")
    kept.setdefault("stores", []).append(store)
    return store


def _key(op: Op) -> tuple[UUID, UUID]:
    return UUID(op["session"]), UUID(op["segment"])


def append_loosely(store: Any, op: Op, details: Any) -> None:
    store.append(*_key(op), loosened(native.entry(op["entry"], details), op["how"]))


def write_unstorable(store: Any, op: Op) -> None:
    """The bad value is put in after `from_json`, which would refuse it before the store did."""
    call, data, change = op["call"], op["entry"], (op["path"], op["value"])
    if call == "append_trace":
        store.append_trace(*_key(op), with_value_at(native.trace_record(data), *change))
    elif call == "from_json":
        segmentlog.from_json(with_value_at(data, *change), dialect=store.dialect)
    else:
        sound = segmentlog.from_json(data, dialect=op.get("dialect", store.dialect))
        entry = with_value_at(sound, *change)
        getattr(store, call)(*_key(op), entry if call == "append" else [entry])


def read_lines(store: Any, directory: Path, details: Any, op: Op, symbols: Ids) -> list[str]:
    log = LogFile(directory, details, op, ".trace.jsonl" if op["file"] == "trace" else ".jsonl")
    return [symbols.in_text(line.decode(errors="replace")) for line in log.lines]


def read_cause(store: Any, op: Op) -> str | None:
    """The reason that a read gives for failing on a bad line."""
    try:
        store.read_all(*_key(op))
    except segmentlog.Corrupt as error:
        return error.reason
    except segmentlog.NotFound:
        pass
    return None


def verify(store: Any, op: Op, parts: Any) -> Json:
    """What `segmentlog verify` makes of one log."""
    session, segment = _key(op)
    log = Log(session, segment, f"{store.root}/{session}/{segment}.jsonl", 0, store.dialect)
    found = list(parts.get("verify", verifying.verify)(log, (), lambda advance: None))
    damage = [f for f in found if isinstance(f, verifying.Finding) and f.level == "damage"]
    lines = [finding.line for finding in damage if not finding.text.startswith(_NOT_A_BAD_LINE)]
    summaries = (each for each in found if isinstance(each, verifying.Summary))
    return next(({"bad_lines": lines} | summary._asdict() for summary in summaries), None)


def count_open(store: Any, directory: Path, kept: Any) -> int:
    """How many files too many are open."""
    return max(len(_open_files(directory)) - _MAX_OPEN_FILES * len(kept["stores"]), 0)


def close_files(store: Any, directory: Path, kept: Any, symbols: Ids) -> list[str]:
    """The files that are still open once every handle is closed."""
    for handle in kept["stores"]:
        with handle:
            pass
    return list(map(symbols.in_text, _open_files(directory)))


def _open_files(root: Path) -> list[str]:
    return open_under(root.parents[SUBFOLDER.count("/")])
