"""What an append does first to a log that does not end in a line feed."""

import itertools
import os
import re
from pathlib import Path

from segmentlog.codec.salvage import may_hold_an_entry
from segmentlog.errors import Corrupt
from segmentlog.fs import disk
from segmentlog.fs.logfile import LogFile

FRAGMENT_SUFFIX = ".torn"
_WIDE_TEXT = re.compile(rb"(?:[^\0]\0{1,3}){4}")


def mend_tail(log: LogFile, *, sync: bool) -> None:
    """Make the file end where a line can start, losing no byte and nothing that repair can save."""
    size = log.status.st_size
    if _WIDE_TEXT.search(os.pread(log.fd, 32, max(size - 32, 0))):
        raise _needs_repair(log, "the log ends in UTF-16 or UTF-32")
    if not log.fragment or _may_end_a_bad_record(log):
        _end_line(log, size, sync=sync)
        return
    if may_hold_an_entry(log.fragment):
        raise _needs_repair(log, "the last line is damaged, but may hold a whole entry")
    _set_aside(log, sync=sync)
    if log.lacks_line_feed():
        _end_line(log, log.end, sync=sync)
    else:
        os.ftruncate(log.fd, log.end)
        if sync:
            disk.sync_file(log.fd)


def _needs_repair(log: LogFile, cause: str) -> Corrupt:
    line = 1 + sum(chunk.count(b"\n") for chunk in log.chunks(0, log.end))
    return Corrupt(Path(log.path), line, f"{cause}; run `segmentlog repair`")


def _may_end_a_bad_record(log: LogFile) -> bool:
    """As the last line of a pretty-printed log does. A torn write starts with a brace or NULs."""
    if log.lacks_line_feed() or log.fragment.startswith((b"{", b"\0")):
        return False
    try:
        log.validate()
    except Corrupt:
        return True
    return False


def _end_line(log: LogFile, end: int, *, sync: bool) -> None:
    # A new file, since readers rely on the bytes of a line never changing.
    disk.replace_file(log.path, itertools.chain(log.chunks(0, end), [b"\n"]), sync=sync)


def _set_aside(log: LogFile, *, sync: bool) -> None:
    mode = log.status.st_mode & 0o777
    side = os.open(log.path + FRAGMENT_SUFFIX, os.O_WRONLY | os.O_APPEND | os.O_CREAT, mode)
    try:
        disk.append_whole(side, os.fstat(side).st_size, log.fragment + b"\n", sync=sync)
    finally:
        os.close(side)
    if sync:
        disk.sync_entries(log.path)
