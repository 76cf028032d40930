"""Traces through each way in which a file can be bad, or good but written by another hand."""

from collections.abc import Iterable, Iterator

from sessioncheck.contracts.fsstore import bad_files, spellings
from sessioncheck.contracts.fsstore.scenarios import READ, VERIFY
from sessioncheck.contracts.fsstore.spellings import Spelling
from sessioncheck.contracts.fsstore.steps import FIRST, op_on
from sessioncheck.contracts.segments.bad_bytes import damage
from sessioncheck.contracts.segments.examples import TEAR
from sessioncheck.contracts.segments.files import FOREIGN_MARK
from sessioncheck.contracts.segments.values import turn_end
from sessioncheck.core.steps import Op, Trace
from sessionspec.replay import Dialect


def damage_scenarios(dialect: Dialect) -> Iterator[Trace]:
    yield from map(list, (bad_files.saved_wrongly(), bad_files.bad_syntax()))
    for files in (bad_files.bad_values, bad_files.other_dialect, bad_files.bad_fields):
        yield list(files(dialect))
    for lines in (spellings.numbers, spellings.ids, spellings.optional_fields):
        yield list(_reading(lines(dialect)))
    yield list(_reading(spellings.foreign_parts(dialect)))
    yield list(_verifying_past_damage())


def _reading(lines: Iterable[Spelling]) -> Iterator[Op]:
    for line in lines:
        # An unknown field keeps a line off a parser's quick path.
        for text in (line.text, f'{line.text[:-1]},"{FOREIGN_MARK}":true}}'):
            spelled = damage("entry", text.encode()) | {"entry": line.entry}
            yield op_on("create_segment", FIRST, entries=[])
            yield from (op_on("insert_line", FIRST, at=0) | spelled, READ)


def _verifying_past_damage() -> Iterator[Op]:
    yield op_on("create_segment", FIRST, entries=[turn_end(0)], times=4000)
    for at in (3900, 1):
        for line in (("bad", b"garbage"), ("blank", b" "), ("not UTF-8", b"\xff")):
            yield op_on("insert_line", FIRST, at=at) | damage(*line)
    yield from (TEAR, VERIFY)
