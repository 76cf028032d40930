"""`FsStoreAdapter`: the operations of `segments`, and those that only `FsStore` must answer."""

from typing import ClassVar
from uuid import UUID

import attrs

import segmentlog
from segmentlog.cli.verify import verify
from sessioncheck.contracts.fsstore.descriptors import open_under
from sessioncheck.contracts.fsstore.trials import Trials, verified
from sessioncheck.contracts.fsstore.values import loosened, spoilt
from sessioncheck.contracts.segments.codec import Codec
from sessioncheck.contracts.segments.files import LogFile
from sessioncheck.contracts.segments.ids import Ids
from sessioncheck.contracts.segments.native import trace_record
from sessioncheck.core.compare import Json
from sessioncheck.core.errors import CannotCheck
from sessioncheck.core.steps import Op, Outcome
from sessioncheck.derive.adapter import DeclaredAdapter
from sessioncheck.derive.draft import Vocabulary
from sessioncheck.engine.contract import CaseDirectory

_MAX_OPEN_FILES = 64


class FsStoreAdapter(DeclaredAdapter):
    #: The stores that this process has open, which are all of one case.
    _stores: ClassVar[list[segmentlog.FsStore]] = []

    def __init__(self, words: Vocabulary, directory: CaseDirectory) -> None:
        # Two directories down, which the store has to create and to make durable.
        below = attrs.evolve(directory, path=directory.path / "agent" / "sessions")
        super().__init__(words, below)
        target = words.model.target
        if not isinstance(self.store, segmentlog.FsStore):
            super().close()
            raise CannotCheck(f"{target.name} is no FsStore; it fits --contract segments")
        self._verify = target.parts.get("verify", verify)
        self._stores.append(self.store)
        self._operations = target.parts.get("operations", segmentlog)
        self._ids = Ids(directory.nonce)
        self._codec = Codec(self._ids, self.store.dialect)

    def close(self) -> None:
        self._stores.remove(self.store)
        super().close()

    def error(self, error: Exception, op: Op, *, racing: bool = False) -> Outcome | None:
        if isinstance(error, segmentlog.InvalidEntry):
            return {"error": "invalid"}
        if isinstance(error, segmentlog.Conflict):
            return {"error": "conflict", "expected": error.expected, "actual": error.actual}
        return super().error(error, op, racing=racing)

    def call(self, op: Op) -> Json:
        store, name, uuid = self.store, op["op"], self._ids.uuid
        if name.startswith("try_"):
            return Trials(store, self._operations, uuid("w90"), uuid("w91")).run(op)
        key = [uuid(op[part]) for part in ("session", "segment") if part in op]
        match name:
            case "write_unstorable":
                return self._write_unstorable(op, key)
            case "append_loosely":
                return store.append(*key, loosened(self._codec.entry(op["entry"]), op["how"]))
            case "read_lines":
                suffix = ".trace.jsonl" if op["file"] == "trace" else ".jsonl"
                lines = LogFile(
                    self._directory.path, self._details, self._ids.concrete(op), suffix
                ).lines
                return [self._ids.in_text(line.decode(errors="replace")) for line in lines]
            case "verify":
                return verified(store, key[0], key[1], self._verify)
            case "count_open":
                return max(len(self._open_files()) - _MAX_OPEN_FILES * len(self._stores), 0)
            case "close_files":
                for handle in self._stores:
                    with handle:
                        pass
                return self._open_files()
        return super().call(op)

    def _write_unstorable(self, op: Op, key: list[UUID]) -> Json:
        """Built past `from_json`, which would refuse it first."""
        store, change = self.store, (op["path"], op["value"])
        if op["call"] == "append_trace":
            return store.append_trace(*key, spoilt(trace_record(op["entry"]), *change))
        data = self._ids.concrete(op["entry"])
        if op["call"] == "from_json":
            segmentlog.from_json(spoilt(data, *change), dialect=store.dialect)
            return None
        entry = spoilt(
            segmentlog.from_json(data, dialect=op.get("dialect", store.dialect)), *change
        )
        return getattr(store, op["call"])(*key, entry if op["call"] == "append" else [entry])

    def _open_files(self) -> list[str]:
        return list(map(self._ids.in_text, open_under(self._directory.path.parents[1])))
