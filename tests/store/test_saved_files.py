"""Logs as editors and other tools save them."""

import json

import pytest

from segmentlog import Corrupt, DialectWarning, FsStore, restore
from segmentlog.fs import logfile
from tests.store.samples import (
    CONVERSATION,
    CURRENT_KINDS,
    IDS,
    LEGACY_KINDS,
    SESSION,
    lines,
    said,
    turn,
)

CLEAN = lines(*CONVERSATION)


def respelled(**options):
    return "".join(json.dumps(json.loads(x), **options) + "\n" for x in CLEAN.splitlines()).encode()


SAME = {
    "BOM": b"\xef\xbb\xbf" + CLEAN,
    "CRLF": CLEAN.replace(b"\n", b"\r\n"),
    "blank lines": b"\n" + CLEAN.replace(b"\n", "\n \t\n\u3000\xa0\n".encode()),
    "no final newline": CLEAN[:-1],
    "all that Notepad does": b"\xef\xbb\xbf" + CLEAN[:-1].replace(b"\n", b"\r\n"),
    "padding": CLEAN.replace(b"\n", b" \t\n  "),
    "spaces and escapes": respelled(),
    "sorted keys": respelled(sort_keys=True),
    "upper-case ids": CLEAN.replace(str(SESSION).encode(), str(SESSION).upper().encode()),
    "unknown fields": CLEAN.replace(b'"ts":', b'"x":[{}],"ts":'),
}
WIDE = ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"]
NAMED = {
    **{name: (CLEAN.decode().encode(name), name[:6].upper()) for name in WIDE},
    "UTF-16 in one line": (CLEAN.decode().split("\n")[0].encode("utf-16"), "UTF-16"),
    "cp1252": (CLEAN.decode().encode("cp1252"), "code page"),
    "Shift JIS": (lines(said("表")).decode().encode("cp932"), "code page"),
    "pretty-printed": (respelled(indent=2), "pretty-printed"),
    "lone CR": (CLEAN.replace(b"\n", b"\r"), "lone CR"),
    "glued": (CLEAN.replace(b"\n", b"", 1), "glued"),
    "NUL run": (b"\0" * 9 + CLEAN, "NUL"),
    "two BOM files": (CLEAN + b"\xef\xbb\xbf" + CLEAN, "byte order mark"),
    "trailing comma": (CLEAN.replace(b"}\n", b",}\n"), "trailing comma"),
    "comma between lines": (CLEAN.replace(b"\n", b",\n"), "trailing comma"),
    "comment": (b"# notes\n" + CLEAN, "# notes"),
    "cut": (CLEAN[:50] + b"\r\n", "cut off"),
    "legacy": (lines(*LEGACY_KINDS, dialect="legacy"), "legacy dialect"),
}


@pytest.mark.parametrize("name", SAME)
def test_reads_as_a_clean_log(store, put, run, name):
    put(CLEAN)
    clean_report = run("verify").stdout
    put(SAME[name])
    assert store.read_all(*IDS) == CONVERSATION
    verified = run("verify")
    assert (verified.exit_code, verified.stdout) == (0, clean_report)
    assert run("repair").exit_code == 0
    store.append(*IDS, turn(2), expected_count=len(CONVERSATION))
    assert store.read_all(*IDS) == [*CONVERSATION, turn(2)]


@pytest.mark.parametrize("name", NAMED)
def test_the_cause_is_named(store, put, run, name):
    data, cause = NAMED[name]
    put(data)
    with pytest.raises(Corrupt, match=cause):
        store.read_all(*IDS)
    assert cause in run("verify").stdout


@pytest.mark.parametrize("name", WIDE)
def test_append_does_not_mix_encodings(store, put, name):
    path = put(NAMED[name][0])
    with pytest.raises(Corrupt, match="UTF-"):
        store.append(*IDS, turn(2))
    assert path.read_bytes() == NAMED[name][0]


def test_data_of_the_other_dialect_is_left_out_with_a_warning(store, put):
    put(lines(LEGACY_KINDS[1], dialect="legacy"))
    with pytest.warns(DialectWarning, match="legacy dialect"):
        assert restore(store, *IDS).history[0].text == ""
    assert restore(FsStore(store.root, dialect="legacy"), *IDS).history[0].text == "#k/w"


def test_every_cut_of_the_last_line_is_a_fragment(store, put):
    first, last = lines(turn(1)), lines(said('日本 "}" \\'))
    for cut in range(1, len(last) - 1):
        path = put(first + last[:cut])
        assert store.read_all(*IDS) == [turn(1)]
        store.append(*IDS, turn(2), expected_count=1)
        assert path.read_bytes() == lines(turn(1), turn(2))
        assert path.with_suffix(".jsonl.torn").read_bytes().endswith(last[:cut] + b"\n")


def test_complete_json_without_a_newline_is_a_line(store, put):
    put(lines(turn(1)) + b'\n{"kind":"other"}')
    assert store.read_entry_count(*IDS) == 2
    with pytest.raises(Corrupt) as error:
        store.read_all(*IDS)
    assert error.value.line == 3


@pytest.mark.parametrize("size", [1, 2, 3, 7, 41, 42, 43, 200])
def test_block_boundaries_do_not_matter(store, put, monkeypatch, size):
    monkeypatch.setattr(logfile, "_BLOCK_BYTES", size)
    start = b"\xef\xbb\xbf\n" + lines(*CURRENT_KINDS[:3]).replace(b"\n", b"\r\n")
    data = start + b"\n" + lines(*CURRENT_KINDS[3:])
    put(data + b"bad\n\xff\n")
    with pytest.raises(Corrupt) as error:
        store.read_entry_count(*IDS)
    assert error.value.line == len(CURRENT_KINDS) + 3
    path = put(data + lines(said("torn"))[:-9])
    assert store.read_all(*IDS) == CURRENT_KINDS
    assert store.read_entry_count(*IDS) == len(CURRENT_KINDS)
    store.truncate(*IDS, 3)
    assert path.read_bytes() == start
