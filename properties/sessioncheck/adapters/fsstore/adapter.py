"""`FsStoreAdapter`: the operations of `segments`, and those that only `FsStore` must answer."""

from collections.abc import Mapping
from typing import ClassVar
from uuid import UUID

import attrs

import segmentlog
from segmentlog.cli.verify import verify
from sessioncheck.adapters.fsstore.descriptors import open_under
from sessioncheck.adapters.fsstore.probes import Probes, verified
from sessioncheck.adapters.fsstore.values import loosened, spoilt
from sessioncheck.adapters.segment_codec import map_ids, trace_record
from sessioncheck.adapters.segments import SegmentsAdapter
from sessioncheck.compare import Json
from sessioncheck.contract import Adapter, Place
from sessioncheck.errors import CannotCheck
from sessioncheck.linearizability import Call
from sessioncheck.steps import Op, Outcome
from sessioncheck.target import Target

_MAX_OPEN_FILES = 64
_OWN = ("write_unstorable", "append_loosely", "read_lines", "verify", "count_open", "close_files")


class FsStoreAdapter(SegmentsAdapter):
    #: The stores that this process has open, which are all of one case.
    _open: ClassVar[list[segmentlog.FsStore]] = []

    def __init__(self, target: Target, place: Place, details: Mapping[str, Json]) -> None:
        # Two directories down, which the store has to create and to make durable.
        below = attrs.evolve(place, directory=place.directory / "agent" / "sessions")
        super().__init__(target, below, details)
        if not isinstance(self._native, segmentlog.FsStore):
            self._cleanup.close()
            raise CannotCheck(f"{target.name} is no FsStore; it fits --contract segments")
        self._verify = target.parts.get("verify", verify)
        self._open.append(self._native)
        self._cleanup.callback(self._open.remove, self._native)

    def error(self, error: Exception, op: Op) -> Outcome | None:
        if isinstance(error, segmentlog.InvalidEntry):
            return {"error": "invalid"}
        if isinstance(error, segmentlog.Conflict):
            return {"error": "conflict", "expected": error.expected, "actual": error.actual}
        return super().error(error, op)

    def record(self, op: Op) -> list[Call[Op, Outcome]]:
        is_own = op["op"].startswith("try_") or op["op"] in _OWN
        return Adapter.record(self, op) if is_own else super().record(op)

    def call(self, op: Op) -> Json:
        store, name, uuid = self._native, op["op"], self._ids.uuid
        if name.startswith("try_"):
            return Probes(store, self._operations, uuid("w90"), uuid("w91")).run(op)
        key = [uuid(op[part]) for part in ("session", "segment") if part in op]
        match name:
            case "write_unstorable":
                return self._write_unstorable(op, key)
            case "append_loosely":
                return store.append(*key, loosened(self._codec.entry(op["entry"]), op["how"]))
            case "read_lines":
                lines = self._files.lines(op, op["file"] == "trace") if self._files else []
                return [self._ids.symbolic(line.decode(errors="replace")) for line in lines]
            case "verify":
                return verified(store, key[0], key[1], self._verify)
            case "count_open":
                return max(len(self._open_files()) - _MAX_OPEN_FILES * len(self._open), 0)
            case "close_files":
                for handle in self._open:
                    with handle:
                        pass
                return self._open_files()
        return super().call(op)

    def _write_unstorable(self, op: Op, key: list[UUID]) -> Json:
        """Built past `from_json`, which would refuse it first."""
        store, change = self._native, (op["path"], op["value"])
        if op["call"] == "append_trace":
            return store.append_trace(*key, spoilt(trace_record(op["entry"]), *change))
        data = map_ids(op["entry"], lambda symbol: str(self._ids.uuid(symbol)))
        if op["call"] == "from_json":
            segmentlog.from_json(spoilt(data, *change), dialect=store.dialect)
            return None
        entry = spoilt(
            segmentlog.from_json(data, dialect=op.get("dialect", store.dialect)), *change
        )
        return getattr(store, op["call"])(*key, entry if op["call"] == "append" else [entry])

    def _open_files(self) -> list[str]:
        return list(map(self._ids.symbolic, open_under(self._place.directory.parents[1])))
