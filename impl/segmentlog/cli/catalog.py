"""Finds the logs under a root, and reads them without stopping at a bad line."""

import contextlib
import json
import os
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeAlias, get_args
from uuid import UUID

from segmentlog.codec.decode import decode_each
from segmentlog.codec.jsontext import TOO_LONG
from segmentlog.dialects import dialect_named
from segmentlog.entries import Entry, SegmentStart, UserInput
from segmentlog.fs.logfile import Block, LogFile
from segmentlog.fs.store import LOG_SUFFIX, FsStore, open_log, segment_named
from segmentlog.ids import parse_id
from segmentlog.inputs import Part, Unknown

#: Told how many more bytes have been read.
Advance: TypeAlias = Callable[[int], None]
#: A line's entry, the reason why it is bad, or None if it is blank.
Outcome: TypeAlias = Entry | str | None

_PART_KINDS = {kind.__struct_config__.tag for kind in get_args(Part)}


class Log(NamedTuple):
    session: UUID
    segment: UUID
    path: str
    size: int
    dialect: str

    def open(self, *, exclusive: bool = False) -> contextlib.AbstractContextManager[LogFile]:
        return open_log(self.path, self.segment, dialect_named(self.dialect), exclusive=exclusive)


class Catalog:
    """What a root held at one moment. Sessions and their logs are newest first."""

    def __init__(self, store: FsStore) -> None:
        self.sessions: dict[UUID, list[Log]] = {}
        #: Paths that spell an id in another way than the store, which so cannot open them.
        self.misnamed: list[str] = []
        #: Session directories that cannot be listed, with the reason.
        self.unreadable: dict[str, str] = {}
        for name in sorted(os.listdir(store.root), reverse=True):
            session, directory = parse_id(name), os.path.join(store.root, name)
            if session is None or os.path.islink(directory) or not os.path.isdir(directory):
                continue
            if name != str(session):
                self.misnamed.append(directory)
                continue
            try:
                self.sessions[session] = list(self._logs_in(directory, session, store.dialect))
            except OSError as error:
                self.unreadable[directory] = why(error)
        self.logs = [log for logs in self.sessions.values() for log in logs]
        self.size = sum(log.size for log in self.logs)
        #: For each segment, the newest session that holds it.
        self.session_of = {log.segment: log.session for log in reversed(self.logs)}

    def matching(self, prefix: str) -> list[Log]:
        """The segments whose id starts so, and the newest of each session whose id does."""
        whole = parse_id(prefix)
        digits = whole.hex if whole else prefix.lower().replace("-", "")
        found = [log for log in self.logs if log.segment.hex.startswith(digits)]
        for session, logs in self.sessions.items():
            if logs and session.hex.startswith(digits) and logs[0] not in found:
                found.append(logs[0])
        return found

    def _logs_in(self, directory: str, session: UUID, dialect: str) -> Iterator[Log]:
        for name in sorted(os.listdir(directory), reverse=True):
            segment, path = segment_named(name), os.path.join(directory, name)
            if segment is None:
                continue
            if name != f"{segment}{LOG_SUFFIX}":
                self.misnamed.append(path)
                continue
            size = 0
            with contextlib.suppress(OSError):  # whoever opens it reports that
                size = os.stat(path).st_size
            yield Log(session, segment, path, size, dialect)


def read_blocks(file: LogFile, advance: Advance) -> Iterator[tuple[Block, list[Outcome]]]:
    """Each block, with an outcome for each of its lines."""
    position = 0
    for block in file.blocks():
        advance(block.offset - position)
        position = block.offset
        yield block, [TOO_LONG] if block.lines is None else decode_each(block.lines, file.dialect)
    advance(file.status.st_size - position)


def unknown_parts(entry: Entry, line: bytes, dialect: str) -> list[str]:
    """A warning for each kind of input part that reads as `Unknown`, and so loses its text."""
    if type(entry) is UserInput:
        inputs: Sequence[Sequence[Part]] = (entry.segments,)
    elif type(entry) is SegmentStart:
        inputs = entry.user_segments or ()
    else:
        return []
    if not any(type(part) is Unknown for parts in inputs for part in parts):
        return []
    data = json.loads(line)
    written = [data["segments"]] if type(entry) is UserInput else data["user_segments"]
    kinds = (
        given["kind"]
        for parts, given_parts in zip(inputs, written, strict=True)
        for part, given in zip(parts, given_parts, strict=True)
        if type(part) is Unknown and given != {"kind": "unknown"}
    )
    foreign = dialect_named(dialect).foreign_kinds  # these have had a `DialectWarning`
    return [
        f"an input part has the unknown kind {kind!r:.60}: it is left out"
        for kind in dict.fromkeys(kinds)
        if kind not in foreign & _PART_KINDS
    ]


def is_torn(file: LogFile) -> bool:
    """Whether the file ends in a fragment that is more than white space."""
    return bool(file.fragment) and decode_each([file.fragment], file.dialect) != [None]


def why(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)
