"""The quick and the strict way through the codec agree, on whatever they are given."""

import copy
import re

import msgspec
import pytest
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

from segmentlog import Corrupt, FsStore, InvalidEntry, from_json, replay, to_json
from segmentlog.codec.decode import decode_each, decode_line
from segmentlog.codec.encode import canonical_lines, encode_line, encode_strictly
from segmentlog.dialects import CURRENT, LEGACY
from tests.store.samples import CURRENT_KINDS, IDS, LEGACY_KINDS, lines

pytestmark = pytest.mark.filterwarnings("ignore::segmentlog.DialectWarning")
ENTRIES = CURRENT_KINDS + LEGACY_KINDS
LINES = (lines(*CURRENT_KINDS) + lines(*LEGACY_KINDS, dialect="legacy")).splitlines()
TOKENS = [
    *b'0 -0 -1 -0.0 1.0 1e3 1e39 1e400 1e-7 01 4294967296 NaN null true [] {} "" [-0]'.split(),
    *(b"%d" % number for number in (2**63, 2**64, -(2**63) - 1)),
    *rb'"\ud800" "\ud83d\ude00" "QQ" "flow" "pod_event" "unknown" "kind" "ts" "body"'.split(),
    *(b"[" * levels + b"]" * levels for levels in (123, 124, 125, 126, 127)),
    *(b'"\xff"', b'"\xed\xa0\x80"', b'"\t"', b'"' + b"A" * 32 + b'"'),
]
VALUES = [
    *(0, -1, 2**32, 2**63, 2**64, True, None, 1.0, -0.0, 1e-5, 1e16, 1e39, 0.1 + 0.2),
    *(float("nan"), "", "QQ", "\ud800", "pod_event", b"x", (), [], {}, {1: 1}, {"b": 1, "a": ()}),
    *(msgspec.UNSET, msgspec.Raw(b"1"), "0" * 32),
]
PIECES = re.compile(rb'"(?:[^"\\]|\\.)*"|[\w.+-]+')
searching = settings(
    max_examples=1500, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)


def outcome(function, *arguments):
    try:
        return function(*arguments)
    except InvalidEntry as error:
        return str(error)


def assert_reads_agree(line):
    for dialect in (CURRENT, LEGACY):
        [quick], strict = decode_each([line], dialect), outcome(decode_line, line, dialect)
        assert repr(quick) == repr(strict), line  # `repr` tells 0 from -0.0 and False
        if not isinstance(strict, str | None):
            written = encode_strictly(strict, dialect)
            assert encode_line(strict, dialect) == written
            assert canonical_lines([strict], dialect) == [written[:-1]]
            assert encode_line(decode_line(written, dialect), dialect) == written


@st.composite
def mutated_lines(draw):
    line = draw(st.sampled_from(LINES))
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(line)))
        stop = start + draw(st.sampled_from([0, 0, 1, 1, 2, 9, 999]))
        patch = st.sampled_from([*TOKENS, *LINES, b"\n", b"\r", b" ", b"\0"]) | st.binary(
            max_size=2
        )
        line = line[:start] + draw(patch) + line[stop:]
    return line


@pytest.mark.parametrize("line", LINES, ids=range(len(LINES)))
def test_reads_agree_with_any_token_replaced(line):
    for piece in PIECES.finditer(line):
        for token in TOKENS:
            assert_reads_agree(line[: piece.start()] + token + line[piece.end() :])


@pytest.mark.parametrize("line", LINES, ids=range(len(LINES)))
def test_reads_agree_with_any_field_missing_or_repeated(line):
    fields = list(re.finditer(rb'"\w+":("[^"]*"|[\w.+-]+|\[\]),', line))
    assert fields
    for field in fields:
        before, after = line[: field.start()], line[field.end() :]
        assert_reads_agree(before + after)
        for token in TOKENS:
            other = line[field.start() : field.start(1)] + token + b","
            assert_reads_agree(before + other + field[0] + after)


@seed(1)
@searching
@given(mutated_lines())
def test_reads_agree_on_mutated_bytes(line):
    assert_reads_agree(line)


@seed(2)
@settings(searching, max_examples=500)
@given(st.lists(mutated_lines() | st.sampled_from(LINES), max_size=4), st.booleans())
def test_a_log_of_mutated_bytes_reads_or_is_corrupt(put, pieces, legacy):
    data, dialect = b"\n".join(pieces), "legacy" if legacy else "current"
    store = FsStore(put(data).parents[1], dialect=dialect)
    try:
        entries = store.read_all(*IDS)
    except Corrupt as error:
        assert 1 <= error.line <= data.count(b"\n") + 1
    else:
        assert replay(entries, dialect=dialect).entries_count == store.read_entry_count(*IDS)


def with_each_part_replaced(value, new):
    yield new
    if isinstance(value, msgspec.Struct):
        for name, field in msgspec.structs.asdict(value).items():
            for changed in with_each_part_replaced(field, new):
                yield msgspec.structs.replace(value, **{name: changed})
    elif isinstance(value, tuple | list):
        for index, element in enumerate(value):
            for changed in with_each_part_replaced(element, new):
                yield type(value)([*value[:index], changed, *value[index + 1 :]])
    elif isinstance(value, dict):
        for key, field in value.items():
            for changed in with_each_part_replaced(field, new):
                yield value | {key: changed}


def assert_writes_agree(entry):
    for dialect in (CURRENT, LEGACY):
        written = outcome(encode_line, entry, dialect)
        assert written == outcome(encode_strictly, entry, dialect), entry
        if isinstance(written, bytes):
            assert encode_line(decode_line(written, dialect), dialect) == written


@pytest.mark.parametrize("entry", ENTRIES, ids=range(len(ENTRIES)))
def test_writes_agree_with_any_value_replaced(entry):
    for value in VALUES:
        for changed in with_each_part_replaced(entry, value):
            assert_writes_agree(changed)


@seed(3)
@settings(searching, max_examples=500)
@given(
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
        lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
        max_leaves=6,
    )
)
def test_writes_agree_on_any_payload(payload):
    assert_writes_agree(msgspec.structs.replace(CURRENT_KINDS[-1], payload=payload))


def test_entries_survive_json_and_copying():
    assert [from_json(to_json(entry)) for entry in CURRENT_KINDS] == CURRENT_KINDS
    assert copy.deepcopy(ENTRIES) == ENTRIES
