import errno
import fcntl
import json
import os

import pytest
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

from segmentlog import entries as log
from segmentlog import to_json
from segmentlog.codec import salvage
from tests.store.samples import (
    CONVERSATION,
    CURRENT_KINDS,
    IDS,
    LEGACY_KINDS,
    SEGMENT,
    SESSION,
    lines,
    said,
    snapshot,
    turn,
)
from tests.store.test_saved_files import CLEAN, NAMED, WIDE, respelled

A, B, DECOY = (lines(turn(count))[:-1] for count in (1, 2, 666))
CARRIERS = [
    lines(entry)[:-1]
    for entry in (
        log.Extension(1, "d", json.loads(DECOY)),
        log.Extension(1, "d", {"item": [json.loads(DECOY)] * 2, "z": "{"}),
        log.UserInput(1, (), (log.InputExtension("d", json.loads(DECOY)),)),
        said(f"{DECOY.decode()} \\{{"),
    )
] + [A[:-1] + b',"unknown":' + DECOY + b"}"]


def records(data):
    return [data[start:stop] for start, stop in salvage.whole_records(data, 0, len(data))]


def test_a_whole_entry_is_found_after_any_cut():
    for line in lines(*CURRENT_KINDS).splitlines():
        if b'"payload"' not in line:
            for cut in range(len(line)):
                assert records(B + line[:cut] + A).count(A) == 1, line[:cut]
                assert records(line[:cut] + A + B)[-2:] == [A, B], line[:cut]


@pytest.mark.parametrize("carrier", CARRIERS)
def test_nothing_inside_a_damaged_record_is_an_entry(carrier):
    for cut in range(1, len(carrier)):
        for damaged in (
            carrier[:cut],
            carrier[:cut] + b"\0\0",
            carrier[:cut] + A,
            b"\0\0" + carrier[cut:],
            carrier[:cut] + b"\0" + carrier[cut + 1 : -1] + b"}",
            carrier[:cut] + b"?" + carrier[cut + 1 : -1] + b"}",
        ):
            assert DECOY not in records(damaged), damaged
        assert records(carrier[:cut] + A + B)[-1] == B


@pytest.mark.parametrize("unit", [b'{"ts":', b'{"a":[', b'{"', b"{", b'"{', b'{"a":"\\"', A])
def test_salvage_does_not_go_back(monkeypatch, unit):
    data, scanned, pattern = unit * 5000 + b"\0" + B, [], salvage._TOKEN

    class Counting:
        def match(self, data, position, end):
            token = pattern.match(data, position, end)
            scanned.append(len(token[0]) if token else 0)
            return token

    monkeypatch.setattr(salvage, "_TOKEN", Counting())
    assert records(data)[-1] == B
    assert sum(scanned) <= 4 * len(data)


@pytest.mark.parametrize(
    "damaged",
    [
        A + B + b"\n",
        A + B,
        A + b"\n" + B + b'{"kind":"tu',
        A + b"\n" + B + b"\0" * 99,
        b"\0" * 99 + A + b"\0" * 99 + B + b"\n",
        A + b"\n" + lines(said("日本"))[:-7] + B + b"\n",
        A + b"\n" + lines(CONVERSATION[4])[:-2] + B + b"\n",
        A + b"\n" + CARRIERS[0][:-1] + b"\n" + B + b"\n",
        A + b'\n{"kind":"future","ts":1}' + B + b"\n",
        A + b"\n{\n" + B + b"\n",
        A + b'\n{"payload":[\n' + B + b"\n",
        A + b"\n\xef\xbb\xbf" + B + b"\n",
        A + b"}\nnote: " + B + b"\n",
    ],
)
def test_repair(store, put, run, damaged):
    path = put(damaged)
    assert (run("repair").exit_code, path.read_bytes()) == (1, damaged)
    assert run("repair", "--write").exit_code == 0
    assert path.read_bytes() == A + b"\n" + B + b"\n"
    assert path.with_suffix(".jsonl.orig").read_bytes() == damaged
    assert store.list_segments(SESSION) == [SEGMENT]
    repaired = snapshot(store.root)
    assert (run("repair", "--write").exit_code, run("verify").exit_code) == (0, 0)
    assert snapshot(store.root) == repaired


def test_the_plan_says_what_happens(put, run):
    path = put(A + b"\n" + A + B + B[:9] + b'\n{"ki')
    assert run("repair").stdout.replace(str(path), "log").splitlines() == [
        "log:2: two records are glued together at column 42: salvage 2 entries, drop 9 bytes",
        "log:3: torn tail: salvage 0 entries, drop 4 bytes",
        "log: keep 1 entry, salvage 2, drop 13 bytes",
        "1 segment to repair; nothing is changed without --write",
    ]


def test_good_lines_modes_and_earlier_backups_are_kept(put, run):
    good = b'\xef\xbb\xbf {"ts":1, "kind":"turn_end","turn_count":1,"x":1E2}\r\n\n'
    for bad in (b"first\n", b"second\n"):
        path = put(good + bad)
        path.chmod(0o600)
        run("repair", "--write")
    files = sorted(path.parent.iterdir())
    assert [file.read_bytes() for file in files] == [good, good + b"first\n", good + b"second\n"]
    assert {file.stat().st_mode & 0o777 for file in files} == {0o600}


OBJECTS = [to_json(entry) for entry in CONVERSATION]
CONVERTIBLE = {
    **{name: NAMED[name][0] for name in [*WIDE, "pretty-printed", "lone CR"]},
    "pretty-printed without indentation": respelled(indent=0)[:-1],
    "pretty-printed UTF-16 with CRLF": respelled(indent=4)
    .decode()
    .replace("\n", "\r\n")
    .encode("utf-16"),
    "an array": json.dumps(OBJECTS).encode(),
    "a pretty-printed array": json.dumps(OBJECTS, indent=2).encode(),
    "an array of lines": b"[\n" + CLEAN[:-1].replace(b"\n", b",\n") + b"\n]\n",
}


@pytest.mark.parametrize("name", CONVERTIBLE)
def test_unambiguous_forms_are_converted(store, put, run, name):
    put(CONVERTIBLE[name])
    result = run("repair", "--write")
    assert result.exit_code == 0 and "drop 0 bytes; the original" in result.stdout
    assert store.read_all(*IDS) == CONVERSATION


def test_an_entry_inside_a_pretty_printed_one_stays_there(store, put, run):
    put(b'{\n "kind": "extension", "ts": 1, "domain": "d", "payload": [\n  %s\n ]\n}\n' % DECOY)
    run("repair", "--write")
    assert store.read_all(*IDS) == [log.Extension(1, "d", [json.loads(DECOY)])]


@pytest.mark.parametrize(
    ("data", "options", "hint"),
    [
        (CLEAN + lines(*LEGACY_KINDS, dialect="legacy"), [], "--dialect legacy"),
        (A + lines(LEGACY_KINDS[0], dialect="legacy"), [], "--dialect legacy"),
        (lines(*CURRENT_KINDS), ["--dialect", "legacy"], "--dialect current"),
        (NAMED["cp1252"][0], [], "code page"),
        (NAMED["Shift JIS"][0], [], "code page"),
        (respelled(indent=2, ensure_ascii=False).decode().encode("cp1252"), [], "code page"),
        (NAMED["cp1252"][0], ["--encoding", "ascii"], "neither UTF-8 nor ascii"),
        (NAMED["utf-16"][0] + b"x", [], "UTF-16"),
        (NAMED["utf-16"][0] + CLEAN[:100], [], "UTF-16"),
        (b"some\nnotes\n", [], "nothing in it"),
        (json.dumps({"entries": OBJECTS}).encode(), [], "nothing in it"),
    ],
    ids=lambda value: "log" if isinstance(value, bytes) else None,
)
@pytest.mark.filterwarnings("ignore::segmentlog.DialectWarning")
def test_a_log_in_another_form_is_left_alone(store, put, run, data, options, hint):
    put(data)
    before = snapshot(store.root)
    result = run("repair", "--write", *options)
    assert result.exit_code == 1 and hint in result.stdout
    assert snapshot(store.root) == before


def test_a_named_code_page_is_converted(store, put, run):
    path = put(NAMED["cp1252"][0])
    assert run("repair", "--encoding", "no-such").exit_code == 2
    assert run("repair", "--write", "--encoding", "cp1252").exit_code == 0
    assert path.read_bytes() == CLEAN
    put(NAMED["cp1252"][0])
    run("repair", "--write", "--encoding", "utf-8")
    assert store.read_entry_count(*IDS) == len(CONVERSATION) - 2


def test_repair_is_locked_and_syncs_the_backup_first(put, run, monkeypatch):
    path, calls, replace = put(A + B), [], os.replace

    def replace_under_lock(source, target):
        rival = os.open(path.parent, os.O_RDONLY)
        with pytest.raises(BlockingIOError):
            fcntl.flock(rival, fcntl.LOCK_SH | fcntl.LOCK_NB)
        os.close(rival)
        calls.append(os.path.splitext(target)[1])
        replace(source, target)

    monkeypatch.setattr(os, "replace", replace_under_lock)
    monkeypatch.setattr(os, "fsync", lambda fd: calls.append("sync"))
    run("repair", "--write")
    assert calls == ["sync", ".orig", "sync", "sync", "sync", ".jsonl", "sync", "sync"]


@pytest.mark.parametrize("failing_call", [0, 1])
def test_a_full_disk_leaves_the_log_as_it_was(put, run, monkeypatch, failing_call):
    path, write, calls = put(A + B), os.write, iter(range(99))

    def fail_once(fd, data):
        if next(calls) == failing_call:
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(fd, data)

    monkeypatch.setattr(os, "write", fail_once)
    result = run("repair", "--write")
    assert result.exit_code == 2 and "No space" in result.stdout
    assert {file.read_bytes() for file in path.parent.iterdir()} == {A + B}


@seed(4)
@settings(max_examples=200, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(
    st.lists(
        st.sampled_from([A, B, b"\n", b"\r", b"\0", b"{", b"[", b"}", b'"', b",", b" ", b"\xff"])
        | st.builds(lambda line, cut: line[:cut], st.sampled_from(CARRIERS), st.integers(0, 99)),
        max_size=10,
    )
)
def test_any_repaired_log_reads(store, put, run, pieces):
    put(lines(said("first")) + b"".join(pieces))
    assert run("repair", "--write").exit_code == 0
    assert store.read_all(*IDS)[0] == said("first")
    assert run("repair").exit_code == 0


ENCODED = {
    "cp1252": "café",
    "cp1251": "ю",
    "cp932": "表",
    **dict.fromkeys(WIDE, "}\u010a\u0a0a 日本"),  # with the byte of a line feed in them
}


@pytest.mark.parametrize("place", range(3))
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ENCODED)
def test_a_line_in_another_encoding_waits_for_its_name(store, put, run, encoding, ending, place):
    entries = [said("Grüße"), said("日本")]
    parts = list(map(lines, entries))
    entries.insert(place, said(ENCODED[encoding]))
    parts.insert(place, (lines(entries[place])[:-1].decode() + ending).encode(encoding))
    path = put(b"".join(parts))
    result = run("repair", "--write")
    assert result.exit_code == 1 and "--encoding" in result.stdout
    assert path.read_bytes() == b"".join(parts)
    assert run("repair", "--write", "--encoding", encoding).exit_code == 0
    assert store.read_all(*IDS) == entries


@pytest.mark.parametrize("after", [b",\n", B + b"\n", b"\0\n"])
def test_an_entry_in_a_code_page_waits_even_on_a_damaged_line(store, put, run, after):
    put(A + b"\n" + lines(said("café"))[:-1].decode().encode("cp1252") + after)
    assert run("repair", "--write").exit_code == 1
    assert run("repair", "--write", "--encoding", "cp1252").exit_code == 0
    assert store.read_all(*IDS)[:2] == [turn(1), said("café")]


@pytest.mark.parametrize("padding", [b",", b"\x1a", b"\0" * 99, b" ,\r\x1a\0"])
def test_a_whole_last_entry_with_padding_reads_and_stays(store, put, padding):
    path = put(A + b"\n" + B + padding)
    assert store.read_all(*IDS) == [turn(1), turn(2)]
    store.append(*IDS, turn(3), expected_count=2)
    assert path.read_bytes() == lines(turn(1), turn(2), turn(3))
    assert path.with_suffix(".jsonl.torn").read_bytes() == padding + b"\n"
