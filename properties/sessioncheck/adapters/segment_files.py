"""Goes to a file store's files behind its back: to damage them, and to see what it wrote.

The methods of `SegmentFiles` are named after operations. Bytes are percent-encoded in a trace.
"""

import codecs
import json
import os
import re
from collections import defaultdict
from pathlib import Path
from urllib.parse import unquote_to_bytes
from uuid import UUID

import attrs

from sessioncheck.adapters.ids import Ids
from sessioncheck.compare import Json
from sessioncheck.steps import Op

#: An unknown field that every entry has if the checker, and not the store, wrote it.
FOREIGN_MARK = "written_elsewhere"
STRAYS = ("flat log", "flat file", "named folder", "named log", "backup", "other suffix")
_LOG_NAME = re.compile(r"[0-9a-f-]{36}\.jsonl")
_STRAY_LINE = b'{"kind":"turn_end","ts":1,"turn_count":1}\n'


def find_root(directory: Path, session: UUID, segment: UUID) -> str | None:
    """Where under `directory` a store keeps the format's layout, having written one entry."""
    for path in directory.glob(f"**/{session}/{segment}.jsonl"):
        if path.is_file() and isinstance(_parsed(path.read_bytes().partition(b"\n")[0]), dict):
            return str(path.parent.parent.relative_to(directory))
    return None


@attrs.define
class _Content:
    mark: bytes
    lines: list[bytes]
    #: What follows the last line: a line feed, perhaps with a fragment after it, or nothing.
    terminated: bool
    fragment: bytes

    @classmethod
    def of(cls, path: Path) -> "_Content":
        data = path.read_bytes()
        mark = codecs.BOM_UTF8 * data.startswith(codecs.BOM_UTF8)
        *lines, tail = data.removeprefix(mark).split(b"\n")
        if _parsed(tail) is None:
            return cls(mark, lines, True, tail)
        return cls(mark, [*lines, tail], False, b"")

    def write(self, path: Path) -> None:
        ending = b"\n" if self.terminated and self.lines else b""
        before = path.stat().st_mtime_ns
        path.write_bytes(self.mark + b"\n".join(self.lines) + ending + self.fragment)
        # Real damage comes later than the store's last write, however coarse the clock.
        if path.stat().st_mtime_ns <= before:
            os.utime(path, ns=(before + 1000, before + 1000))


class SegmentFiles:
    def __init__(self, root: Path, ids: Ids) -> None:
        self._root = root
        self._ids = ids

    def insert_line(self, op: Op) -> None:
        if (path := self._log(op)).exists():
            content = _Content.of(path)
            content.terminated |= op["at"] >= len(content.lines)
            content.lines.insert(op["at"], unquote_to_bytes(op["bytes"]))
            content.write(path)

    def end_with(self, op: Op) -> None:
        """Bytes with no line feed after them, in place of any fragment that is there."""
        if (path := self._log(op)).exists():
            content = _Content.of(path)
            content.terminated, content.fragment = True, unquote_to_bytes(op["bytes"])
            content.write(path)

    def add_bom(self, op: Op) -> None:
        if (path := self._log(op)).exists():
            attrs.evolve(_Content.of(path), mark=codecs.BOM_UTF8).write(path)

    def add_stray(self, op: Op) -> None:
        session, name = self._root / str(self._ids.uuid(op["session"])), self._ids.uuid("w99")
        if not session.is_dir():
            return
        path = {
            "flat log": self._root / f"{name}.jsonl",
            "flat file": self._root / str(name),
            "named folder": self._root / "notes" / f"{name}.jsonl",
            "named log": session / "notes.jsonl",
            "backup": session / f"{name}.jsonl.bak",
            "other suffix": session / f"{name}.json",
        }[op["what"]]
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(_STRAY_LINE)

    def count_lines(self, op: Op) -> int:
        """How many lines are exactly these bytes."""
        return self._lines(self._log(op)).count(unquote_to_bytes(op["bytes"]))

    def find_fragment(self, op: Op) -> bool:
        """Whether a file other than a log holds these bytes."""
        others = (
            p for p in self._root.rglob("*") if p.is_file() and not _LOG_NAME.fullmatch(p.name)
        )
        return any(unquote_to_bytes(op["bytes"]) in path.read_bytes() for path in others)

    def compare_lines(self, op: Op) -> list[list[str]]:
        """The spellings of each entry that the store has written in more than one way."""
        spellings = defaultdict(set)
        for line in set(self._lines(self._log(op))):
            entry = _parsed(line)
            if isinstance(entry, dict) and FOREIGN_MARK not in entry:
                spellings[json.dumps(entry, sort_keys=True)].add(line.decode())
        return sorted(sorted(ways) for ways in spellings.values() if len(ways) > 1)

    def read_trace(self, op: Op) -> list[Json]:
        lines = self.lines(op, of_trace=True)
        return [_parsed(line) or line.decode(errors="replace") for line in lines]

    def lines(self, op: Op, of_trace: bool) -> list[bytes]:
        return self._lines(self._log(op).with_suffix(".trace.jsonl" if of_trace else ".jsonl"))

    def _log(self, op: Op) -> Path:
        return (
            self._root
            / str(self._ids.uuid(op["session"]))
            / f"{self._ids.uuid(op['segment'])}.jsonl"
        )

    def _lines(self, path: Path) -> list[bytes]:
        return _Content.of(path).lines if path.exists() else []


def _parsed(line: bytes) -> Json:
    try:
        return json.loads(line.decode())
    except (ValueError, RecursionError):
        return None
