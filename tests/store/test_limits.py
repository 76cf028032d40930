import math
import struct

import pytest

from segmentlog import Config, Corrupt, Image, InvalidEntry, Message, ToolResult, inputs
from segmentlog import entries as log
from segmentlog.codec.jsontext import MAX_LINE_BYTES, to_f32
from segmentlog.fs import logfile
from tests.store.samples import IDS, LEGACY_KINDS, header, lines, said, turn


def nested(levels):
    value = 0
    for _ in range(levels):
        value = [value]
    return value


def payload(value):
    return log.Extension(1, "d", value)


def payload_line(text):
    return b'{"kind":"extension","ts":1,"domain":"d","payload":%s}\n' % text


CYCLE = []
CYCLE.append(CYCLE)
UNSTORABLE = {
    "NaN": payload({"a": [math.nan]}),
    "infinity": payload(math.inf),
    "lone surrogate": said("\ud800"),
    "lone surrogate in a key": payload({"\udc00": 1}),
    "integer too large": payload(2**64),
    "integer too small": payload(-(2**63) - 1),
    "integer of 5,000 digits": payload(10**5000),
    "integer key": payload({1: 2}),
    "bytes": payload(b"x"),
    "set": payload({1}),
    "object": payload(object()),
    "cycle": payload(CYCLE),
    "128 levels": payload(nested(127)),
    "128 levels in an input": log.UserInput(1, (), (log.InputExtension("d", nested(125)),)),
    "negative count": turn(-1),
    "count too large": turn(2**64),
    "boolean count": turn(True),
    "float count": turn(1.0),
    "u32 too large": log.UserInput(1, (inputs.Paste(2**32, 0, 0, ""),)),
    "NaN temperature": header(config=Config(temperature=math.nan)),
    "temperature too large": log.ConfigChanged(1, Config(temperature=1e39)),
    "unknown role": log.AssistantItem(1, Message.of("robot", "")),
    "bad base64": header(history=(ToolResult("c", "", attachments=(Image("i", "QR=="),)),)),
    "an item, not an entry": Message.of("user", ""),
    "None": None,
    **{f"legacy {number}": entry for number, entry in enumerate(LEGACY_KINDS)},
}


@pytest.mark.parametrize("name", UNSTORABLE)
def test_refused_before_a_byte_is_written(store, name):
    with pytest.raises(InvalidEntry):
        store.append(*IDS, UNSTORABLE[name])
    with pytest.raises(InvalidEntry):
        store.create_segment(*IDS, [turn(1), UNSTORABLE[name]])
    assert not store.root.exists()


def test_values_at_the_limits_read_back(store):
    entries = [
        payload(nested(126)),
        log.UserInput(1, (), (log.InputExtension("d", nested(124)),)),
        payload([2**64 - 1, -(2**63), 5e-324, 1.7976931348623157e308, 0.9999999999999999]),
        turn(2**64 - 1),
    ]
    store.create_segment(*IDS, entries)
    assert store.read_all(*IDS) == entries


@pytest.mark.parametrize("levels", [127, 1_000_000])
@pytest.mark.parametrize("end", [None, -1])
def test_deep_lines_are_corrupt(store, put, levels, end):
    put(payload_line(b"[" * levels + b"]" * levels)[:end])
    with pytest.raises(Corrupt, match="127 levels"):
        store.read_all(*IDS)


@pytest.mark.parametrize("shadowed", [b"1e400", b'["\\ud800"]'])
def test_a_value_under_a_repeated_key_must_be_legal_too(store, put, shadowed):
    put(payload_line(b'{"a":%s,"a":1}' % shadowed))
    with pytest.raises(Corrupt):
        store.read_all(*IDS)


def test_a_line_is_at_most_64_mib(store, put):
    text = "x" * (64 * 2**20 - len(lines(said(""))) + 1)
    with pytest.raises(InvalidEntry, match="64 MiB"):
        store.append(*IDS, said(text + "x"))
    assert not store.root.exists()
    store.append(*IDS, said(text))
    assert store.read_all(*IDS) == [said(text)]
    path = put(lines(turn(1)) + b"x" * (MAX_LINE_BYTES + 1))
    with pytest.raises(Corrupt, match=r":2: .*64 MiB"):
        store.read_all(*IDS)
    path.unlink()


@pytest.mark.parametrize("excess", [1, 2, 30, 500])
def test_verify_and_repair_go_on_after_a_long_line(store, put, run, monkeypatch, excess):
    monkeypatch.setattr(logfile, "MAX_LINE_BYTES", 100)
    monkeypatch.setattr(logfile, "_BLOCK_BYTES", 16)
    long_line = lines(turn(2))[:-1].rjust(100 + excess, b"\0")
    put(lines(turn(1)) + long_line + b"\n" + lines(turn(3)) + b"bad\n" + long_line)
    report = run("verify").stdout
    assert [line.split(":")[1] for line in report.splitlines() if "damage:" in line] == [*"245"]
    assert run("repair", "--write").exit_code == 0
    assert store.read_all(*IDS) == [turn(1), turn(2), turn(3), turn(2)]


@pytest.mark.parametrize(
    ("number", "as_f64", "as_f32"),
    [
        (1.0, "1.0", "1.0"),
        (0.123456789, "0.123456789", "0.12345679"),
        (1e-5, "0.00001", "0.00001"),
        (1e-6, "1e-6", "0.000001"),
        (1e13, "10000000000000.0", "1e+13"),
        (-1.5e16, "-1.5e+16", "-1.5e+16"),
        (2.0**87, "1.5474250491067253e+26", "1.5474251e+26"),
    ],
)
def test_float_spelling(number, as_f64, as_f32):
    assert lines(payload(number)) == payload_line(as_f64.encode())
    assert f'"top_p":{as_f32},'.encode() in lines(header(config=Config(top_p=number)))


def test_f32_digits_identify_every_power_of_two():
    for number in (2.0**exponent for exponent in range(-149, 128)):
        assert struct.pack("f", to_f32(number)) == struct.pack("f", number)
