"""Each broken pod is caught unaided, and its saved trace goes on catching it."""

import pytest

from sessioncheck import contracts
from sessioncheck.search import traces
from tests.broken.catalogue import subjects
from tests.hunting import bound, hunt, to_hunt, violated
from tests.pod.regenerate import FOLDER

ALL = subjects("pod")
LONGEST_TRACE = 4


@pytest.fixture(scope="module")
def correct():
    return bound("fs", "pod")


def test_every_property_has_a_subject_and_every_subject_a_trace():
    named = {listed.name for listed in contracts.find("pod").properties}
    assert named <= {subject.property for subject in ALL}
    assert {path.stem for path in FOLDER.glob("*.jsonl")} == {subject.name for subject in ALL}


@pytest.mark.parametrize("subject", to_hunt(ALL, have_traces=True))
def test_it_is_caught_with_a_trace_that_a_correct_pod_passes(subject, correct):
    assert violated(correct, hunt(subject).violation.steps) == []


@pytest.mark.parametrize("subject", ALL, ids=str)
def test_its_saved_trace_is_short_and_fails_on_it_alone(subject, correct):
    steps = traces.load(FOLDER / f"{subject.name}.jsonl").steps_for(correct.model)
    assert len(steps) <= LONGEST_TRACE
    assert set(violated(bound(subject.target, "pod"), steps)) == {subject.property}
    assert violated(correct, steps) == []
