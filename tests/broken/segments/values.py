"""Stores that lose or alter entries with one caller and a healthy disk."""

import itertools
import json

from segmentlog import Conflict, FsStore, from_json, to_json
from tests.broken.catalogue import broken
from tests.correct.plain import PlainStore
from tests.correct.segment_stores import DictStore


@broken("append-read")
class DropsARepeatedEntry(FsStore):
    """Takes an entry that equals the last one for a retry, and skips it."""

    last = None

    def append(self, session, segment, entry, *, expected_count=None):
        if expected_count is not None or self.last != (session, segment, entry):
            super().append(session, segment, entry, expected_count=expected_count)
        self.last = session, segment, entry


@broken("append-read")
class ReordersTies(FsStore):
    """Entries that share a timestamp come back in another order."""

    def read_all(self, session, segment):
        ties = itertools.groupby(super().read_all(session, segment), lambda entry: entry.ts)
        return [entry for _, tie in ties for entry in reversed(list(tie))]


@broken("append-read")
class BreaksLinesAtU2028(PlainStore):
    """Splits the text with `splitlines()`, which also ends a line at U+2028."""

    def entries(self, path):
        lines = enumerate(path.read_bytes().decode().splitlines(), 1)
        return [self.parse(path, number, text) for number, text in lines]


@broken("append-read")
class LosesTheDecimalPoint(FsStore):
    """Writes `1.0` as `1`, as JavaScript does."""

    def append(self, session, segment, entry, **options):
        def number(text):
            return int(float(text)) if text.endswith(".0") else float(text)

        data = json.loads(json.dumps(to_json(entry)), parse_float=number)
        super().append(session, segment, from_json(data), **options)


@broken("append-read")
class ReadsOnePage(FsStore):
    """Entries past the first hundred are invisible."""

    def read_all(self, session, segment):
        return super().read_all(session, segment)[:100]


@broken("append-read")
class WritesBackAStaleCopy(PlainStore):
    """Appends to the handle's own copy of the log, and saves that over the file."""

    def __init__(self, root):
        super().__init__(root)
        self.copies = {}

    def add_line(self, path, line):
        path.parent.mkdir(exist_ok=True)
        path.touch()
        self.replace(path, self.copies.get(path, path.read_bytes()) + line)

    def replace(self, path, content):
        super().replace(path, content)
        self.copies[path] = content

    def delete_session(self, session):
        self.copies.clear()
        return super().delete_session(session)


@broken("append-read")
class TrustsTheFileSize(PlainStore):
    """Caches a log for as long as its size is the same, which a rewind and an append can keep."""

    cached = None, None

    def entries(self, path):
        if self.cached[0] != (stamp := (path, path.stat().st_size)):
            self.cached = stamp, super().entries(path)
        return [from_json(to_json(entry)) for entry in self.cached[1]]


@broken("count-agrees")
class RemembersTheCount(FsStore):
    """Caches the count until this handle appends, whatever other handles do."""

    def __init__(self, root):
        super().__init__(root)
        self.counts = {}

    def read_entry_count(self, session, segment):
        if (session, segment) not in self.counts:
            self.counts[session, segment] = super().read_entry_count(session, segment)
        return self.counts[session, segment]

    def append(self, *arguments, **options):
        self.counts.clear()
        super().append(*arguments, **options)


@broken("expected-count")
class NumbersEntriesItself(FsStore):
    """Checks the expected count against its own tally, so two handles give out one ordinal."""

    def __init__(self, root):
        super().__init__(root)
        self.tallies = {}

    def append(self, session, segment, entry, *, expected_count=None):
        key = session, segment
        if key not in self.tallies:
            self.tallies[key] = self.read_entry_count(*key) if self.exists(*key) else 0
        if expected_count not in (None, self.tallies[key]):
            raise Conflict(expected_count, self.tallies[key])
        super().append(*key, entry)
        self.tallies[key] += 1


@broken("expected-count")
class TakesZeroForNoCondition(FsStore):
    """Tests `if expected_count`, so an expected count of 0 is never checked."""

    def append(self, session, segment, entry, *, expected_count=None):
        super().append(session, segment, entry, expected_count=expected_count or None)


@broken("equal-bytes")
class KeepsTheCallersKeyOrder(PlainStore):
    """Does not sort the keys of a payload."""

    def encode(self, entry):
        return json.dumps(to_json(entry)).encode() + b"\n"


@broken("no-aliasing", level="implied", volatile=True)
class SharesPayloadsWithTheCaller(DictStore):
    """Copies lists of entries, but not what is inside them."""

    def copy(self, value):
        return list(value) if isinstance(value, list) else value


@broken("no-unexpected-error")
class WritesLatin1(PlainStore):
    """Writes text in the machine's code page, which lacks most characters."""

    def encode(self, entry):
        return super().encode(entry).decode().encode("latin-1")
