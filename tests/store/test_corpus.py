"""The Rust store's own answers, except where we differ from it on purpose."""

import codecs
import json
from uuid import UUID

import pytest

from segmentlog import Corrupt, FsStore, replay, restore, to_json, trace
from tests.store.samples import IDS, exactly, lines

pytestmark = pytest.mark.filterwarnings("ignore::segmentlog.DialectWarning")
commits = pytest.mark.parametrize(("commit", "dialect"), [("old", "legacy"), ("new", "current")])

# Spellings that the Rust store takes but never writes. "both origins" has an array for an origin.
WE_REJECT = {
    "entry as array",
    "both origins",
    "config as array",
    "segment as array",
    "segment kind as index",
    "segment kind index out of range",
    "item kind as index",
    'trigger {"notify":null}',
    'trigger {"notify":{}}',
}
# A repeated key has its last value, and a file may start with a byte order mark.
WE_ACCEPT = {"known field twice", "kind twice", 'config "top_k":null,"top_k":1', "bom"}
WE_SKIP = {"line of U+FEFF"}
# The Rust store gets the last digit of these wrong.
WE_PARSE_EXACTLY = {"payload 2.2250738585072011e-308", "payload 0.9999999999999999"}


def cases(shared_data, commit):
    folders = sorted((shared_data / "logs" / commit).iterdir())
    assert len(folders) == 16
    return [(f / "root", json.loads((f / "expected.json").read_bytes())) for f in folders]


def is_json(data):
    try:
        json.loads(data)
    except ValueError:
        return False
    return True


def is_utf8(data):
    return data.decode(errors="ignore").encode() == data


def apply_our_rules(answers, data, commit, dialect, put):
    """Turn the Rust store's answers for one file into ours, and name the rule that applied."""
    *whole, tail = data.removeprefix(codecs.BOM_UTF8).split(b"\n")

    def as_clean_log(rule, kept):
        store = FsStore(put(b"".join(line + b"\n" for line in kept)).parents[1], dialect=dialect)
        answers["entry_count"] = {"ok": len(kept)}
        answers["restore"] = {"ok": to_json(restore(store, *IDS))}
        return rule

    if data.startswith(codecs.BOM_UTF8):
        return as_clean_log("byte order mark", whole)
    if commit == "new" and tail and is_json(tail):
        return as_clean_log("whole last line", [*whole, tail])
    if commit == "old" and tail.strip() and not is_json(tail):
        return as_clean_log("fragment", whole)
    if commit == "old" and not is_utf8(data):
        line = 1 + [is_utf8(line) for line in whole].index(False)
        answers["entry_count"] = answers["restore"] = {"error": {"kind": "corrupt", "line": line}}
        return "invalid UTF-8"
    return None


@commits
def test_dump_gives_the_rust_answers(shared_data, commit, dialect, run, put):
    rules = []
    for root, expected in cases(shared_data, commit):
        result = run("dump", "--dialect", dialect, root=root)
        actual = json.loads(result.stdout)
        del expected["commit"]
        for answers in expected["segments"] + actual["segments"]:
            for key in ("entry_count", "restore"):
                answers[key].get("error", {}).pop("message", None)
        for answers in expected["segments"]:
            data = (root / answers["session_id"] / f"{answers['segment_id']}.jsonl").read_bytes()
            rules.append(apply_our_rules(answers, data, commit, dialect, put))
            holder = FsStore(root).lookup_session_of(UUID(answers["segment_id"]))
            assert str(holder) == answers["lookup_session_of"]
        assert exactly(actual) == exactly(expected), root
        assert result.exit_code == 0
    assert (
        sorted(filter(None, rules))
        == {
            "new": ["byte order mark", "whole last line"],
            "old": ["byte order mark", *["fragment"] * 3, *["invalid UTF-8"] * 2],
        }[commit]
    )


@commits
def test_line_probes(shared_data, commit, dialect, put):
    probes = json.loads((shared_data / "logs" / "line_probes.json").read_bytes())
    assert {p["name"] for p in probes} >= WE_REJECT | WE_ACCEPT | WE_SKIP | WE_PARSE_EXACTLY
    for probe in probes:
        name, line = probe["name"], probe["line"].encode() + b"\n"
        try:
            entries = FsStore(put(line).parents[1], dialect=dialect).read_all(*IDS)
        except Corrupt:
            actual = {"result": "rejected"}
        else:
            rewritten = lines(*entries, dialect=dialect).decode()[:-1]
            actual = (
                {"result": "accepted", "rewritten": rewritten} if entries else {"result": "skipped"}
            )
        if name in WE_PARSE_EXACTLY:
            assert entries[0].payload == float(name.split()[1])
        elif name in WE_ACCEPT:
            assert actual["result"] == "accepted", name
        elif name in WE_REJECT | WE_SKIP:
            assert actual["result"] == ("skipped" if name in WE_SKIP else "rejected"), name
        else:
            assert actual == probe[commit], name


@commits
def test_writing_gives_the_rust_bytes(shared_data, commit, dialect, tmp_path, run):
    copy = FsStore(tmp_path, sync=False, dialect=dialect)
    for root, expected in cases(shared_data, commit)[:11]:  # the others were damaged afterwards
        for answers in expected["segments"]:
            ids = UUID(answers["session_id"]), UUID(answers["segment_id"])
            entries = FsStore(root, dialect=dialect).read_all(*ids)
            copy.create_segment(*ids, entries)
            name = "{}/{}.jsonl".format(*ids)
            assert (tmp_path / name).read_bytes() == (root / name).read_bytes()
            assert replay(entries, dialect=dialect) == restore(copy, *ids)
        assert run("verify", "--dialect", dialect, root=root).exit_code == 0


@commits
def test_traces_are_written_as_the_rust_store_writes_them(shared_data, commit, dialect, tmp_path):
    [original] = (shared_data / "logs" / commit).glob("01-*/root/*/*.trace.jsonl")
    store = FsStore(tmp_path, sync=False, dialect=dialect)
    for line in original.read_bytes().splitlines():
        fields = json.loads(exactly(json.loads(line)))
        kind = trace.Lifecycle if fields["kind"] == "lifecycle" else trace.StreamEvent
        store.append_trace(*IDS, kind(**fields))
    [written] = tmp_path.glob("*/*")
    assert written.read_bytes() == original.read_bytes()


@commits
def test_repair_makes_the_damaged_cases_readable(shared_data, commit, dialect, run, put):
    for root, expected in cases(shared_data, commit)[11:15]:
        for answers in expected["segments"]:
            put((root / answers["session_id"] / f"{answers['segment_id']}.jsonl").read_bytes())
            assert run("repair", "--write", "--dialect", dialect).exit_code == 0
            assert run("verify", "--dialect", dialect).exit_code == 0
