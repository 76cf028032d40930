"""Goes to a file store's files behind its back: to damage them, and to see what it wrote.

These are the native calls of the operations with their names. In a trace, bytes are
percent-encoded.
"""

import codecs
import json
import os
import re
from collections import defaultdict
from pathlib import Path
from typing import Any
from urllib.parse import unquote_to_bytes
from uuid import UUID

#: An unknown field that every entry has if the checker, and not the store, wrote it.
FOREIGN_MARK = "written_elsewhere"
#: Where each kind of file that is no log goes, from the root.
STRAYS = {
    "flat log": "{name}.jsonl",
    "flat file": "{name}",
    "named folder": "notes/{name}.jsonl",
    "named log": "{session}/notes.jsonl",
    "backup": "{session}/{name}.jsonl.bak",
    "other suffix": "{session}/{name}.json",
}
#: Stands for a whole trace record that has no line feed after it.
UNENDED = "(a record with no line feed)"
_LOG_NAME = re.compile(r"[0-9a-f-]{36}\.jsonl")
_STRAY_LINE = b'{"kind":"turn_end","ts":1,"turn_count":1}\n'


def find_root(directory: Path, session: UUID, segment: UUID) -> str | None:
    """Where under `directory` a store keeps the format's layout, having written one entry."""
    for path in directory.glob(f"**/{session}/{segment}.jsonl"):
        if path.is_file() and isinstance(_parsed(path.read_bytes().partition(b"\n")[0]), dict):
            return str(path.parent.parent.relative_to(directory))
    return None


class LogFile:
    def __init__(self, directory: Path, details: Any, op: Any, suffix: str = ".jsonl") -> None:
        self.path: Path = directory / details["root"] / op["session"] / (op["segment"] + suffix)
        data = self.path.read_bytes() if self.path.exists() else b""
        self.mark = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
        pieces: list[bytes] = data.removeprefix(self.mark).split(b"\n")
        self.lines, self.fragment = pieces[:-1], pieces[-1]
        # Complete JSON at the very end is a line, and anything else there a fragment.
        self.terminated = _parsed(self.fragment) is None
        if not self.terminated:
            self.lines, self.fragment = [*self.lines, self.fragment], b""

    def write(self) -> None:
        if not self.path.exists():
            return
        ending = b"\n" if self.terminated and self.lines else b""
        before = self.path.stat().st_mtime_ns
        self.path.write_bytes(self.mark + b"\n".join(self.lines) + ending + self.fragment)
        # Real damage comes later than the store's last write, however coarse the clock.
        if self.path.stat().st_mtime_ns <= before:
            os.utime(self.path, ns=(before + 1000, before + 1000))


def insert_line(store: Any, directory: Path, details: Any, op: Any) -> None:
    log = LogFile(directory, details, op)
    log.terminated |= op["at"] >= len(log.lines)
    log.lines.insert(op["at"], unquote_to_bytes(op["bytes"]))
    log.write()


def end_with(store: Any, directory: Path, details: Any, op: Any) -> None:
    """Bytes with no line feed after them, in place of any fragment that is there."""
    log = LogFile(directory, details, op)
    log.terminated, log.fragment = True, unquote_to_bytes(op["bytes"])
    log.write()


def add_bom(store: Any, directory: Path, details: Any, op: Any) -> None:
    log = LogFile(directory, details, op)
    log.mark = codecs.BOM_UTF8
    log.write()


def add_stray(
    store: Any, directory: Path, details: Any, session: str, what: str, symbols: Any = None
) -> None:
    root, name = directory / details["root"], symbols.uuid("w99") if symbols else UUID(int=99)
    if (root / session).is_dir():
        path = root / STRAYS[what].format(session=session, name=name)
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(_STRAY_LINE)


def count_lines(store: Any, directory: Path, details: Any, op: Any) -> int:
    """How many lines are exactly these bytes."""
    return LogFile(directory, details, op).lines.count(unquote_to_bytes(op["bytes"]))


def find_fragment(store: Any, directory: Path, details: Any, op: Any) -> bool:
    """Whether a file other than a log holds these bytes."""
    files = (path for path in (directory / details["root"]).rglob("*") if path.is_file())
    others = (path for path in files if not _LOG_NAME.fullmatch(path.name))
    return any(unquote_to_bytes(op["bytes"]) in path.read_bytes() for path in others)


def compare_lines(store: Any, directory: Path, details: Any, op: Any) -> list[list[str]]:
    """The spellings of each entry that the store has written in more than one way."""
    spellings = defaultdict(set)
    for line in set(LogFile(directory, details, op).lines):
        entry = _parsed(line)
        if isinstance(entry, dict) and FOREIGN_MARK not in entry:
            spellings[json.dumps(entry, sort_keys=True)].add(line.decode())
    return sorted(sorted(ways) for ways in spellings.values() if len(ways) > 1)


def read_trace(store: Any, directory: Path, details: Any, op: Any) -> list[Any]:
    log = LogFile(directory, details, op, ".trace.jsonl")
    records = [_parsed(line) or line.decode(errors="replace") for line in log.lines]
    if not log.terminated:
        return [*records[:-1], UNENDED]
    if _parsed(log.fragment.rstrip(b"\0")):
        return [*records, UNENDED]
    return records


def _parsed(line: bytes) -> Any:
    try:
        return json.loads(line.decode())
    except (ValueError, RecursionError):
        return None
