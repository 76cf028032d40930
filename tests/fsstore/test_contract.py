"""The `fsstore` contract passes the real store, and each of its properties can fail."""

import pytest

from sessioncheck.contracts.fsstore.ops import SHAPES
from sessioncheck.contracts.fsstore.properties import OWN
from sessioncheck.core.errors import CannotCheck
from sessioncheck.core.steps import operations
from sessioncheck.engine import traces
from sessioncheck.engine.validation import validate
from tests.broken.catalogue import subjects
from tests.correct.segment_stores import DictStore, legacy
from tests.hunting import at_minimums, bound, hunt, verdicts, violated

ALL = subjects("fsstore")


@pytest.fixture(scope="module")
def fs():
    return bound("fs", "fsstore")


@pytest.mark.parametrize("target", ["fs", legacy], ids=["current", "legacy"])
def test_the_store_passes(target, shard):
    report = at_minimums(target, "fsstore", level="implied", shard=shard)
    assert set(verdicts(report).values()) <= {"passed", "skipped"}
    assert report.exit_status == 0


def test_every_property_has_a_subject():
    assert {subject.property for subject in ALL} >= {listed.name for listed in OWN}


@pytest.mark.parametrize("subject", ALL, ids=str)
def test_it_is_caught_with_a_short_trace_that_fails_on_it_alone(subject, fs, tmp_path):
    saved = traces.save(tmp_path, hunt(subject), "fsstore", seed=0)
    steps = traces.load(saved).steps_for(fs)
    assert len(operations(steps)) <= 3
    assert violated(bound(subject.target, "fsstore"), steps) == [subject.property]
    assert violated(fs, steps) == []


def test_the_scenarios_use_every_operation_and_could_be_saved(fs):
    steps = [step for trace in (*fs.scenarios(), *fs.damage_scenarios()) for step in trace]
    for step in steps:
        validate(step, fs)
    assert {step["op"] for step in steps} >= set(SHAPES)


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ({"op": "try_misuse"}, "needs 'what'"),
        ({"op": "try_misuse", "what": "x"}, "bad 'what'"),
        ({"op": "try_misuse", "what": []}, "malformed"),
        ({"op": "try_long_line", "width": 2**40, "ending": "cut"}, "bad 'width'"),
        ({"op": "try_file", "bytes": 1, "says": {}}, "bad 'bytes'"),
        ({"op": "try_file", "bytes": "", "says": {"x": 1}}, "bad 'says'"),
        ({"op": "try_modified_at", "moments": ["a"]}, "bad 'moments'"),
        ({"op": "verify", "session": "../a", "segment": "g01"}, "bad 'session'"),
    ],
)
def test_a_malformed_step_is_refused(fs, step, cause):
    with pytest.raises(ValueError, match=cause):
        fs.validate(step)


def test_another_store_is_told_its_contract():
    with pytest.raises(CannotCheck, match="is no FsStore; it fits --contract segments"):
        bound(DictStore, "fsstore")
