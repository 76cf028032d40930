"""Stores that misread or mishandle a file that something else has touched."""

import contextlib
import functools
import itertools
import os

from segmentlog import Corrupt, FsStore
from tests.broken.catalogue import broken
from tests.correct.plain import PlainStore

damaged = functools.partial(broken, check="corruption")


@damaged("bad-line-fails-closed")
class SkipsBadLines(PlainStore):
    """Leaves out what it cannot parse, without a word."""

    def entries(self, path):
        entries = []
        for number, text in self.texts(path):
            with contextlib.suppress(Corrupt):
                entries.append(self.parse(path, number, text))
        return entries


@damaged("bad-line-fails-closed")
class StopsAtNuls(PlainStore):
    """Takes a NUL byte for the end of the log."""

    def entries(self, path):
        texts = itertools.takewhile(lambda line: "\0" not in line[1], self.texts(path))
        return [self.parse(path, number, text) for number, text in texts]


@damaged("bad-line-fails-closed")
class NumbersEntriesNotLines(PlainStore):
    """Names the wrong line when blank ones come before it."""

    def entries(self, path):
        return [self.parse(path, n, text) for n, (_, text) in enumerate(self.texts(path), 1)]


@damaged("bad-line-fails-closed")
class ReplacesBadBytes(PlainStore):
    """Decodes with `errors="replace"`, so damaged text reads as an entry."""

    def decode(self, line):
        return line.decode(errors="replace")


@damaged("bad-line-fails-closed")
class StripsControlCharacters(PlainStore):
    """Finds blank lines with `strip()`, which also takes U+001C to U+001F."""

    def is_blank(self, text):
        return not text.strip()


@damaged("harmless-spelling")
class CountsBlankLines(PlainStore):
    """Counts lines, where it should count entries."""

    def count(self, path):
        super().count(path)
        return len(self.split(path)[1])


@damaged("harmless-spelling")
class TripsOverAByteOrderMark(PlainStore):
    """Reads the mark as part of the first line."""

    like_segmentlog = True

    def split(self, path):
        mark, lines, fragment = super().split(path)
        return b"", [mark + line for line in lines[:1]] + lines[1:], fragment


@damaged("damage-is-contained")
class LoadsTheWholeSession(FsStore):
    """Reads every segment of the session to give back one."""

    def read_all(self, session, segment):
        entries = super().read_all(session, segment)
        for sibling in self.list_segments(session):
            super().read_all(session, sibling)
        return entries


@damaged("truncate-keeps-bytes")
class TruncatesByEncodingAgain(PlainStore):
    """Writes the parsed entries back, which drops the fields that it does not know."""

    def prefix(self, path, count):
        return b"".join(map(self.encode, self.entries(path)[:count]))


@damaged("torn-tail")
class GluesToATornTail(PlainStore):
    """Appends straight after a half-written record."""

    def mend_tail(self, path):
        if not self.split(path)[2]:
            super().mend_tail(path)


@damaged("torn-tail")
class FailsOnATornTail(PlainStore):
    """Takes a half-written record for a line, so a crash makes the log unreadable."""

    def is_whole(self, tail):
        return bool(tail)


@damaged("torn-tail")
class LooksBackOneBlock(PlainStore):
    """Seeks the last line feed in the last 4 KiB only, and failing that empties the file."""

    def mend_tail(self, path):
        too_long = len(self.split(path)[2]) > 4096
        super().mend_tail(path)
        if too_long:
            os.truncate(path, 0)


@damaged("fragment-set-aside")
class DiscardsATornTail(PlainStore):
    """Cuts a half-written record off without keeping it."""

    like_segmentlog = True

    def set_aside(self, path, fragment):
        pass


@damaged("unterminated-line")
class DropsAnUnterminatedEntry(PlainStore):
    """Ignores whatever follows the last line feed, even a whole entry."""

    def is_whole(self, tail):
        return False
