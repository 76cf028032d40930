"""Reads one log file as it was at one moment, in bounded memory."""

import codecs
import io
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from segmentlog.codec.decode import BadLine, decode_block, fragment_of, is_blank
from segmentlog.codec.jsontext import MAX_LINE_BYTES, TOO_LONG
from segmentlog.dialects import Dialect
from segmentlog.entries import Entry
from segmentlog.errors import Corrupt

_BLOCK_BYTES = 2**17  # small enough to stay in the processor's cache through every pass
_FIRST_TAIL_BYTES = 2**11  # a few ordinary entries


class Block(NamedTuple):
    """Consecutive lines, with their line feeds. None stands for one line past the limit."""

    offset: int
    first_line: int
    lines: list[bytes] | None


class LogFile:
    """Made under the session's lock, and usable after it: whole lines never change."""

    def __init__(self, path: str, fd: int, dialect: Dialect) -> None:
        self.path = path
        self.fd = fd
        self.dialect = dialect
        self.status = os.fstat(fd)
        size = self.status.st_size
        self.terminated = size == self._start() or os.pread(fd, 1, size - 1) == b"\n"
        #: A torn write after the last line, which is no part of the log.
        self.fragment = b"" if self.terminated else self._find_fragment(size)
        #: Where the log's lines end.
        self.end = size - len(self.fragment)

    def lacks_line_feed(self) -> bool:
        """Whether the last line does, be there a fragment after it or not."""
        return self.end > self._start() and os.pread(self.fd, 1, self.end - 1) != b"\n"

    def entries(self) -> Iterator[list[Entry]]:
        """The entries, block by block. Raises `Corrupt` at the first bad line."""
        for block in self.blocks():
            try:
                yield decode_block(self._lines(block), self.dialect)
            except BadLine as bad:
                raise Corrupt(Path(self.path), block.first_line + bad.index, bad.reason) from None

    def last_entries(self, count: int) -> list[Entry] | None:
        """Read from the end. None if `entries` does as well, or must number a bad line."""
        if count <= 0:
            return []
        size = _FIRST_TAIL_BYTES
        while size < min(self.end, MAX_LINE_BYTES):
            tail = b"".join(self.chunks(self.end - size, self.end))
            _, *whole = io.BytesIO(tail).readlines()
            lines = [line for line in whole if not is_blank(line)]
            if len(lines) >= count:
                try:
                    return decode_block(lines[-count:], self.dialect)
                except BadLine:
                    return None
            size *= 4
        return None

    def validate(self) -> int:
        """The number of entries, having parsed them all."""
        return sum(map(len, self.entries()))

    def count(self, start: int = 0) -> int:
        """The number of lines from that offset on that are not blank.

        Only text that is not UTF-8 is an error.
        """
        total = 0
        for block in self.blocks(start):
            if start and block.lines is None:
                return self.count()  # raises, with the line's number in the whole file
            lines = self._lines(block)
            try:
                b"".join(lines).decode()
            except UnicodeDecodeError:
                return self.validate()  # raises, at the first line that is bad in any way
            total += sum(line[:1] == b"{" or not is_blank(line) for line in lines)
        return total

    def end_of_entry(self, count: int) -> int:
        """The offset just after the line of entry number `count`, in a valid log."""
        for block in self.blocks() if count else ():
            offset = block.offset
            for line in self._lines(block):
                offset += len(line)
                count -= not is_blank(line)
                if count == 0:
                    return offset
        return 0

    def chunks(self, start: int, stop: int) -> Iterator[bytes]:
        while start < stop and (chunk := os.pread(self.fd, min(_BLOCK_BYTES, stop - start), start)):
            yield chunk
            start += len(chunk)

    def blocks(self, start: int = 0) -> Iterator[Block]:
        """Every line from that offset on, leaving out a byte order mark and a fragment."""
        offset = position = start or self._start()
        number = 1
        pending: list[bytes] = []  # the start of a line that spans chunks
        too_long = False
        for chunk in self.chunks(offset, self.end):
            first_break = chunk.find(b"\n")
            length = position - offset + (len(chunk) if first_break < 0 else first_break)
            if length > MAX_LINE_BYTES and not too_long:
                too_long, pending = True, []
                yield Block(offset, number, None)
            position += len(chunk)
            if too_long:
                if first_break < 0:
                    continue
                chunk = chunk[first_break + 1 :]
                too_long, offset, number = False, position - len(chunk), number + 1
            lines = io.BytesIO(chunk).readlines()  # twice as fast as `split`
            rest = b"" if chunk.endswith(b"\n") or not lines else lines.pop()
            if lines:
                lines[0] = b"".join([*pending, lines[0]])
                pending = []
                yield Block(offset, number, lines)
                offset, number = position - len(rest), number + len(lines)
            pending.append(rest)
        if last := b"".join(pending):
            yield Block(offset, number, [last])

    def _lines(self, block: Block) -> list[bytes]:
        if block.lines is None:
            raise Corrupt(Path(self.path), block.first_line, TOO_LONG)
        return block.lines

    def _start(self) -> int:
        mark = codecs.BOM_UTF8
        return len(mark) if os.pread(self.fd, len(mark), 0) == mark else 0

    def _find_fragment(self, size: int) -> bytes:
        first = self._start()
        start = size
        while start > first:
            step = min(_BLOCK_BYTES, start - first)
            line_feed = os.pread(self.fd, step, start - step).rfind(b"\n")
            start -= step - line_feed - 1
            if size - start > MAX_LINE_BYTES:
                return b""  # no writer began this, so it is a line, and past the limit
            if line_feed >= 0:
                break
        tail = b"".join(self.chunks(start, size))
        return fragment_of(tail, first_line=start == first)
