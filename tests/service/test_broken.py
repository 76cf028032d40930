"""Each broken service is caught unaided, by a trace that a correct one passes."""

import pytest

from sessioncheck import contracts
from sessioncheck.search import traces
from tests.broken.catalogue import subjects
from tests.hunting import bound, hunt, to_hunt, violated
from tests.service.regenerate import COUNTEREXAMPLES, saved

BROKEN = subjects("service")


@pytest.fixture(scope="module")
def correct():
    return bound("fs", "service")


def test_every_property_has_a_subject_and_every_subject_a_trace():
    named = {listed.name for listed in contracts.find("service").properties}
    assert named <= {subject.property for subject in BROKEN}
    files = (COUNTEREXAMPLES / "service").glob("*.jsonl")
    assert {path.stem for path in files} == {subject.name for subject in BROKEN}


@pytest.mark.parametrize("subject", to_hunt(BROKEN, have_traces=True))
def test_it_is_caught(subject, correct):
    assert not violated(correct, hunt(subject).violation.steps)


@pytest.mark.parametrize("subject", BROKEN, ids=str)
def test_its_saved_trace_fails_on_it_alone(subject, correct):
    steps = traces.load(saved("service", subject.name)).steps_for(correct.model)
    assert subject.property in violated(bound(subject.target, "service"), steps)
    assert not violated(correct, steps)
