"""Finds what is wrong with a log, in one pass and in little memory."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Container, Iterator
from typing import Literal, NamedTuple
from uuid import UUID

from segmentlog.cli.catalog import Advance, Log, is_torn, read_blocks, unknown_parts, why
from segmentlog.cli.lineage import origins
from segmentlog.codec.decode import wide_encoding
from segmentlog.codec.encode import canonical_lines
from segmentlog.codec.memory import require_room
from segmentlog.entries import AssistantItem, Entry, SegmentStart, ToolResultEntry
from segmentlog.errors import NotFound
from segmentlog.fs.logfile import LogFile
from segmentlog.fs.tail import FRAGMENT_SUFFIX
from segmentlog.items import Item, ToolCall, ToolResult


class Finding(NamedTuple):
    level: Literal["damage", "unreadable", "warning", "note"]
    line: int | None
    text: str


class Summary(NamedTuple):
    """The count and digest of the entries that could be read."""

    entries: int
    digest: str


def verify(log: Log, segments: Container[UUID], advance: Advance) -> Iterator[Finding | Summary]:
    """The findings in order of line, then a summary if the file could be read."""
    try:
        with log.open() as file:
            yield from _verify(file, segments, advance)
    except (OSError, NotFound) as error:
        yield Finding("unreadable", None, why(error))


def _verify(
    file: LogFile, segments: Container[UUID], advance: Advance
) -> Iterator[Finding | Summary]:
    wide = wide_encoding(os.pread(file.fd, 8, 0))
    links = _Links(segments)
    count, number, digest = 0, 0, bytes(32)
    for block, outcomes in read_blocks(file, advance):
        entries = []
        for number, outcome in enumerate(outcomes, block.first_line):
            if isinstance(outcome, str):
                yield Finding("damage", number, outcome)
                if wide:
                    return  # every other line is bad for the same reason
            elif outcome is not None and block.lines:
                entries.append(outcome)
                line = block.lines[number - block.first_line]
                for warning in unknown_parts(outcome, line, file.dialect.name):
                    yield Finding("warning", number, warning)
                for problem in links.check(outcome):
                    yield Finding("damage", number, problem)
        count += len(entries)
        require_room(3 * sum(map(len, block.lines or ())))  # for a buffer that grows by halves
        for line in canonical_lines(entries, file.dialect):
            digest = hashlib.sha256(digest + line).digest()
    if is_torn(file):
        text = f"torn tail: {len(file.fragment):,} bytes after the last line are not complete JSON"
        yield Finding("damage", number + 1, text)
    if os.path.exists(side_file := file.path + FRAGMENT_SUFFIX):
        yield Finding("note", None, f"earlier torn writes are in {os.path.basename(side_file)}")
    yield Summary(count, digest.hex())


class _Links:
    """Checks what entries refer to: origins, and the calls of tool results."""

    def __init__(self, segments: Container[UUID]) -> None:
        self._segments = segments
        # Eight bytes for each call: a set of ids would outgrow memory on a large log.
        self._calls: defaultdict[int, bytearray] = defaultdict(bytearray)

    def check(self, entry: Entry) -> list[str]:
        if isinstance(entry, (AssistantItem, ToolResultEntry)):
            return self._check_item(entry.item)
        if not isinstance(entry, SegmentStart):
            return []
        self._calls.clear()  # a header replaces the history
        problems = [
            f"origin points nowhere: {how} from {origin.segment_id}, which does not exist"
            for how, origin in origins(entry)
            if origin.segment_id not in self._segments
        ]
        return problems + [problem for item in entry.history for problem in self._check_item(item)]

    def _check_item(self, item: Item) -> list[str]:
        if isinstance(item, (ToolCall, ToolResult)):
            code = hash(item.call_id)
            bucket, mark = self._calls[code & 0xFFFF], code.to_bytes(8, signed=True)
            if mark not in bucket:
                if isinstance(item, ToolResult):
                    return [f"tool result without a call: {item.call_id!r:.80}"]
                bucket += mark
        return []
