"""A line that the store would not write reads as the entry that it spells."""

import json

import pytest

from segmentlog import InvalidEntry, from_json, to_json
from sessioncheck.core.compare import same
from sessionspec.replay import DIALECTS
from tests.fsstore import spellings
from tests.store.samples import IDS


@pytest.mark.filterwarnings("ignore:.*dialect")
@pytest.mark.parametrize(
    "lines", [spellings.numbers, spellings.ids, spellings.optional_fields, spellings.foreign_parts]
)
def test_it_reads_as_its_entry(store, log, dialect, lines):
    for line in lines(dialect):
        # An unknown field keeps a line off a parser's quick path.
        for text in (line.text, f'{line.text[:-1]},"from_the_future":true}}'):
            log.write_text(text + "\n")
            assert same(to_json(store.read_all(*IDS)), [line.entry]), text


def test_a_part_of_the_other_dialect_is_not_written(store, log, dialect):
    [other] = DIALECTS.keys() - {store.dialect}
    for line in spellings.foreign_parts(dialect):
        entry = from_json(json.loads(line.text), dialect=other)
        with pytest.raises(InvalidEntry):
            store.append(*IDS, entry)
        with pytest.raises(InvalidEntry):
            from_json(json.loads(line.text), dialect=store.dialect)
    assert not log.exists()
