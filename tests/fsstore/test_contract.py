"""The `fsstore` contract passes the real store, and each of its properties can fail."""

import json

import pytest

from sessioncheck import contracts
from sessioncheck.contracts.fsstore.contract import write_unstorable
from sessioncheck.contracts.segments.values import turn_end
from sessioncheck.core import defaults
from sessioncheck.core.errors import CannotCheck
from sessioncheck.core.steps import operations
from sessioncheck.engine.validation import validate
from sessioncheck.search import traces
from sessioncheck.search.replay import replay
from sessioncheck.search.report import Report
from tests.broken.catalogue import subjects
from tests.correct.segment_stores import DictStore, legacy
from tests.hunting import at_minimums, bound, hunt, verdicts, violated

ALL = subjects("fsstore")
UNSTORABLE = write_unstorable(call="append", entry=turn_end(1), path=["ts"], value=-1)


@pytest.fixture(scope="module")
def fs():
    return bound("fs", "fsstore")


@pytest.mark.parametrize("target", ["fs", legacy], ids=["current", "legacy"])
def test_the_store_passes(target, shard):
    report = at_minimums(target, "fsstore", level="implied", shard=shard)
    assert set(verdicts(report).values()) <= {"passed", "skipped"}
    assert report.exit_status == 0


def test_every_property_has_a_subject():
    own = set(contracts.find("fsstore").properties) - set(contracts.find("segments").properties)
    assert {subject.property for subject in ALL} >= {listed.name for listed in own}


@pytest.mark.parametrize("subject", ALL, ids=str)
def test_it_is_caught_with_a_short_trace_that_fails_on_it_alone(subject, fs, tmp_path):
    saved = traces.save(tmp_path, hunt(subject), "fsstore", seed=0)
    steps = traces.load(saved).steps_for(fs.model)
    assert len(operations(steps)) <= 3
    assert violated(bound(subject.target, "fsstore"), steps) == [subject.property]
    assert violated(fs, steps) == []


def test_the_examples_use_every_operation_and_could_be_saved(fs):
    checks = ("sequential", "last", "corruption")
    steps = [step for check in checks for trace in fs.cases.examples(check) for step in trace]
    for step in steps:
        validate(step, fs.model)
    own = fs.contract.operations.keys() - contracts.find("segments").operations.keys()
    assert {step["op"] for step in steps} >= set(filter(fs.model.offers, own))


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ({"op": "try_release"}, "needs 'call'"),
        ({"op": "try_release", "call": "x"}, "bad 'call'"),
        ({"op": "try_long_entry", "width": 2**40}, "bad 'width'"),
        ({"op": "try_repair", "bytes": 1, "holds": []}, "bad 'bytes'"),
        (UNSTORABLE | {"path": ["item", "role"]}, "bad 'path'"),
        (UNSTORABLE | {"value": {"$python": "a unicorn"}}, "bad 'value'"),
        ({"op": "try_modified_at", "moments": ["a"]}, "bad 'moments'"),
        ({"op": "verify", "session": "../a", "segment": "g01"}, "bad 'session'"),
    ],
)
def test_a_malformed_step_is_refused(fs, step, cause):
    with pytest.raises(ValueError, match=cause):
        fs.model.validate(step)


@pytest.mark.parametrize(
    "step",
    [
        {"op": "try_file", "bytes": "x%0A", "says": {"line": 1}, "call": "append"},
        {"op": "try_long_line", "width": 2**26, "ending": "cut"},
        {"op": "try_obstacle", "what": "a FIFO for the log", "calls": ["read_all"]},
        {"op": "try_misuse", "what": "a negative count"},
        {"op": "try_defaults", "call": "fork"},
    ],
    ids=lambda step: step["op"],
)
def test_a_saved_trace_with_an_operation_that_is_left_out_is_skipped(fs, step, tmp_path):
    path = tmp_path / "saved.jsonl"
    path.write_text(f'{{"sessioncheck": 1, "contract": "fsstore"}}\n{json.dumps(step)}\n')
    tally = replay(traces.load(path), fs, Report("fsstore", "fs", None, "must"), defaults.TIMEOUT)
    assert (tally.status, tally.reason) == ("skipped", f"the fsstore contract has no {step['op']}")


def test_another_store_is_told_its_contract():
    with pytest.raises(CannotCheck, match="is no FsStore; it fits --contract segments"):
        bound(DictStore, "fsstore")
