"""Rewrites a damaged log with every whole entry that it holds."""

import codecs
import contextlib
import itertools
import mmap
import os
import re
import tempfile
from collections.abc import Iterable, Iterator

import attrs

from segmentlog.cli import encodings, service_logs
from segmentlog.cli.catalog import Advance, Log, Outcome, is_torn, read_blocks
from segmentlog.codec.decode import (
    decode_each,
    has_wide_text,
    is_complete_in_a_code_page,
    wide_encoding,
)
from segmentlog.codec.jsontext import MAX_LINE_BYTES
from segmentlog.codec.salvage import Data, on_one_line, open_brackets, whole_records
from segmentlog.dialects import dialect_named
from segmentlog.fs import disk
from segmentlog.fs.logfile import LogFile

BACKUP_SUFFIX = ".orig"
WIDE_NAMES = {f"utf-{bits}{order}" for bits in (16, 32) for order in ("", "-le", "-be")}
_STEPS_LISTED = 50
_SPREAD_OUT = re.compile(rb"\s*[{\[].*(?<=[{\[,:])\s*\Z", re.S)
_FILLER = re.compile(rb"[\0\s,\[\]]*+")


class Refused(Exception):
    """Repairing would throw away what is only saved in another way."""


@attrs.frozen
class Step:
    line: int
    cause: str
    salvaged: int
    dropped_bytes: int


@attrs.define
class Plan:
    """What a repair does. `steps` lists only the first of `damaged` places."""

    steps: list[Step] = attrs.Factory(list)
    damaged: int = 0
    kept: int = 0
    salvaged: int = 0
    dropped_bytes: int = 0
    converted_from: str | None = None
    backup: str | None = None

    @property
    def needed(self) -> bool:
        return bool(self.damaged or self.converted_from)

    def add(self, step: Step) -> None:
        self.damaged += 1
        self.salvaged += step.salvaged
        self.dropped_bytes += step.dropped_bytes
        if len(self.steps) < _STEPS_LISTED:
            self.steps.append(step)


def plan_repair(log: Log, encoding: str | None, advance: Advance) -> Plan:
    """Changes nothing. Raises `Refused`."""
    with log.open() as file, _as_utf8(file, encoding) as (source, converted_from):
        return _Mender(log, source, encoding, converted_from).survey(advance)


def repair(log: Log, encoding: str | None, advance: Advance) -> Plan:
    """Plans anew under the session's lock, since writers may have come by. Raises `Refused`."""
    with log.open(exclusive=True) as file, _as_utf8(file, encoding) as (source, converted_from):
        plan = _Mender(log, source, encoding, converted_from).survey(advance)
        if plan.needed:
            numbers = itertools.chain([""], (f".{n}" for n in itertools.count(2)))
            names = (f"{log.path}{BACKUP_SUFFIX}{number}" for number in numbers)
            plan.backup = next(name for name in names if not os.path.lexists(name))
            # The original is durable under its new name before the old name lets go of it.
            original = file.chunks(0, file.status.st_size)
            disk.replace_file(plan.backup, original, sync=True, like=log.path)
            mended = _Mender(log, source, encoding, converted_from).content(advance)
            disk.replace_file(log.path, mended, sync=True)
        return plan


@contextlib.contextmanager
def _as_utf8(file: LogFile, encoding: str | None) -> Iterator[tuple[LogFile, str | None]]:
    """The file with its UTF-16 and UTF-32 converted, and the name of what was converted."""
    found: set[str] = set()
    if _converts(encoding):
        content = encodings.lines_converted(file, found)
    elif wide := wide_encoding(os.pread(file.fd, 8, 0)):
        found.add(wide)
        content = encodings.all_converted(file, wide)
    else:
        yield file, None
        return
    with tempfile.TemporaryFile() as copy:
        try:
            copy.writelines(content)
        except UnicodeError:
            raise Refused(f"it is {_named(found)} only in part{_hint(encoding)}") from None
        copy.flush()
        yield LogFile(file.path, copy.fileno(), file.dialect), _named(found) or None


def _converts(encoding: str | None) -> bool:
    return encoding is not None and codecs.lookup(encoding).name != "utf-8"


def _named(wide: set[str]) -> str:
    return " and ".join(sorted({name[:6].upper() for name in wide}))


def _hint(encoding: str | None) -> str:
    return "" if _converts(encoding) else "; if other lines are UTF-8, pass --encoding utf-16"


class _Mender:
    """One pass over a file, which makes the new content and the plan that describes it."""

    def __init__(
        self, log: Log, file: LogFile, encoding: str | None, converted_from: str | None
    ) -> None:
        self._log = log
        self._is_the_services = service_logs.is_the_services(log, file)
        self._file = file
        self._encoding = encoding
        self._plan = Plan(converted_from=converted_from)
        self._bad_lines = 0
        self._other_objects = 0
        # The lines so far of a pretty-printed record, with its first line's number and cause.
        self._spread: list[bytes] = []
        self._spread_from = (0, "")
        self._depth = 0

    def survey(self, advance: Advance) -> Plan:
        for _ in self.content(advance):
            pass
        plan = self._plan
        if plan.converted_from and plan.dropped_bytes:
            raise Refused(
                f"it is {plan.converted_from} and damaged too; save it as UTF-8 first"
                f"{_hint(self._encoding)}"
            )
        # One garbled line is damage. More than that, and no entry, is some other kind of file.
        if not plan.kept + plan.salvaged and (self._bad_lines > 1 or self._other_objects):
            first = plan.steps[0]
            raise Refused(f"nothing in it is an entry (line {first.line}: {first.cause})")
        return plan

    def content(self, advance: Advance) -> Iterator[bytes]:
        file, number = self._file, 0
        if os.pread(file.fd, 3, 0) == codecs.BOM_UTF8:
            yield codecs.BOM_UTF8
        for block, outcomes in read_blocks(file, advance):
            number = block.first_line + len(outcomes) - 1
            if block.lines is None:
                yield from self._end_spread()
                with mmap.mmap(file.fd, file.end, access=mmap.ACCESS_READ) as data:
                    line_feed = data.find(b"\n", block.offset)
                    stop = file.end if line_feed < 0 else line_feed
                    yield from self._salvage(data, block.offset, stop, number, str(outcomes[0]))
            else:
                rows = zip(itertools.count(block.first_line), block.lines, outcomes)
                yield b"".join([piece for row in rows for piece in self._line(*row)])
        if is_torn(file):
            yield from self._line(number + 1, file.fragment, "torn tail")
        yield from self._end_spread()

    def _line(self, number: int, line: bytes, outcome: Outcome) -> Iterator[bytes]:
        outcome = self._as_a_record(outcome, number)
        bad = isinstance(outcome, str)
        self._bad_lines += bad
        if bad and has_wide_text(line) and (self._encoding is None or _converts(self._encoding)):
            if self._encoding:
                raise Refused(f"line {number} is UTF-16 or UTF-32 only in part")
            raise Refused(
                f"line {number} is UTF-16 or UTF-32; pass --encoding utf-16 to convert such lines, "
                "or --encoding utf-8 to drop them as damage"
            )
        if bad and _is_code_page(line):
            if (converted := self._converted(line, number)) and not self._spread:
                yield from self._salvage(converted, 0, len(converted), number, "not UTF-8")
                return
            line = converted or line
        if self._spread and not self._continues_spread(line, outcome):
            yield from self._end_spread()
        if self._spread or (bad and _SPREAD_OUT.match(line) and open_brackets(line) > 0):
            if not self._spread:
                self._spread_from, self._depth = (number, str(outcome)), 0
            self._spread.append(line)
            self._depth += open_brackets(line)
            if self._depth <= 0:
                yield from self._end_spread()
        elif bad:
            yield from self._salvage(line, 0, len(line), number, str(outcome))
        else:
            self._plan.kept += outcome is not None
            yield line if line.endswith(b"\n") else line + b"\n"

    def _as_a_record(self, outcome: Outcome, number: int) -> Outcome:
        """In a log of the session service, an entry that it cannot read is a bad line too."""
        if not self._is_the_services or outcome is None or isinstance(outcome, str):
            return outcome
        problem = service_logs.problem_in(outcome, self._log)
        if problem and service_logs.is_of_a_later_release(outcome):
            raise Refused(f"line {number}: {problem}")
        return problem or outcome

    def _continues_spread(self, line: bytes, outcome: Outcome) -> bool:
        if line.startswith(b'{"'):
            return False
        # A line that is an entry by itself is part of another only if that is plainly laid out.
        return isinstance(outcome, str | None) or self._spread[0].strip() in (b"{", b"[")

    def _end_spread(self) -> Iterable[bytes]:
        data, self._spread = b"".join(self._spread), []
        return self._salvage(data, 0, len(data), *self._spread_from) if data else ()

    def _converted(self, text: bytes, number: int) -> bytes | None:
        """None if it is damage, as `--encoding utf-8` says of whatever is not UTF-8."""
        if self._encoding is None and text.replace(b"\xff", b"").isascii():
            return None  # erased storage reads as FF, which is almost never all that a text uses
        if self._encoding is None or codecs.lookup(self._encoding).name in WIDE_NAMES:
            raise Refused(
                f"line {number} is not UTF-8 and may be in a legacy code page; name that, as in "
                "--encoding cp1252, or pass --encoding utf-8 to drop such lines as damage"
            )
        if not _converts(self._encoding):
            return None
        try:
            return text.decode(self._encoding).encode()
        except UnicodeError:
            raise Refused(f"line {number} is neither UTF-8 nor {self._encoding}") from None

    def _salvage(
        self, data: Data, start: int, stop: int, number: int, cause: str
    ) -> Iterator[bytes]:
        salvaged = dropped = 0
        stop -= data[stop - 1 : stop] == b"\n"
        for first, last in whole_records(data, start, stop):
            if last - first > MAX_LINE_BYTES:
                continue
            record = data[first:last]
            if b'"ts"' in record and _is_code_page(record):
                record = self._converted(record, number) or record
            if self._is_entry(record, number):
                yield (on_one_line(record) if b"\n" in record else record) + b"\n"
                salvaged += 1
                dropped += _content_between(data, start, first)
                start = last
        dropped += _content_between(data, start, stop)
        self._plan.add(Step(number, cause, salvaged, dropped))

    def _is_entry(self, record: bytes, number: int) -> bool:
        dialect = self._file.dialect
        outcome = self._as_a_record(decode_each([record], dialect)[0], number)
        if not isinstance(outcome, str):
            return True
        if f"the {dialect.other} dialect" in outcome:
            [there] = decode_each([record], dialect_named(dialect.other))
            if not isinstance(there, str):
                raise Refused(f"line {number}: {outcome}; try --dialect {dialect.other}")
        self._other_objects += 1
        return False


def _content_between(data: Data, start: int, stop: int) -> int:
    """The size of the span, unless it only separates records."""
    return 0 if _FILLER.fullmatch(data, start, stop) else stop - start


def _is_code_page(line: bytes) -> bool:
    """Whether the line is not UTF-8, yet whole in some code page. Damage can look like that too."""
    if _is_utf8(line):
        return False
    is_pretty_field = line[:1].isspace() and line.lstrip().startswith(b'"')
    return is_pretty_field or (line.lstrip().startswith(b"{") and is_complete_in_a_code_page(line))


def _is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True
