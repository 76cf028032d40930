"""Turns what is UTF-16 or UTF-32 in a log into UTF-8: all of it, or some lines among others."""

import codecs
import mmap
import re
from collections.abc import Iterator

from segmentlog.codec.decode import wide_encoding
from segmentlog.fs.logfile import LogFile


def all_converted(file: LogFile, encoding: str) -> Iterator[bytes]:
    """Raises `UnicodeError`."""
    texts = codecs.iterdecode(file.chunks(0, file.status.st_size), encoding)
    yield next(texts, "").removeprefix("\ufeff").encode()
    yield from (text.encode() for text in texts)


def lines_converted(file: LogFile, found: set[str]) -> Iterator[bytes]:
    """Other lines keep their bytes. Adds each encoding to `found`. Raises `UnicodeError`."""
    if not (size := file.status.st_size):
        return
    with mmap.mmap(file.fd, size, access=mmap.ACCESS_READ) as data:
        start, encoding = 0, None
        while start < size:
            first = data[start : start + 12]
            if encoding is None or not _goes_on(first, encoding):
                encoding = wide_encoding(first)
            if encoding is None:
                stop = data.find(b"\n", start) + 1 or size
                yield data[start:stop]
            else:
                found.add(encoding)
                line = _line_in(encoding).match(data, start)
                if line is None:
                    raise UnicodeError
                stop = line.end()
                yield line[1].decode(encoding).removeprefix("\ufeff").encode() + b"\n"
            start = stop


def _goes_on(first: bytes, encoding: str) -> bool:
    """Whether a line starts as the inner ones of a pretty-printed record do."""
    return first.startswith(tuple(character.encode(encoding) for character in ' \t\r\n"{}[]'))


def _line_in(encoding: str) -> re.Pattern[bytes]:
    """It may also end in a line feed of one byte, as an append in UTF-8 leaves it."""
    line_feed, brace, back = (re.escape(text.encode(encoding)) for text in "\n}\r")
    narrow = rb"(?:(?<=%s)|(?<=%s))\r?\n(?=[{\n\xfe\xff]|\Z)" % (brace, back)
    width = len("a".encode(encoding))
    end = rb"(?:%s|%s|\Z)" % (line_feed, narrow)
    return re.compile(rb"((?:(?!%s).{%d})*+)%s" % (end, width, end), re.S)
