"""Each broken subject is caught unaided, and its saved trace goes on catching it."""

import pytest

from sessioncheck import contracts
from sessioncheck.core import defaults
from sessioncheck.core.properties import GENERAL
from sessioncheck.core.steps import operations
from sessioncheck.faults import is_repeatable
from sessioncheck.plan.checks import CHECKS
from sessioncheck.search import traces
from sessioncheck.search.replay import replay
from sessioncheck.search.report import Report
from tests.broken.catalogue import subjects
from tests.hunting import bound, hunt, to_hunt, violated
from tests.segments.regenerate import FOLDER, trace_path

ALL, CORE = subjects("segments"), subjects("segments", tag="core")
LONGEST_TRACE = 8


@pytest.fixture(scope="module")
def fs():
    return bound("fs")


def replayed(subject, contract, timeout=defaults.TIMEOUT):
    """The status of the subject's saved trace, and the properties that it broke."""
    report = Report(contract.contract.name, contract.target.name, None, subject.level)
    tally = replay(traces.load(trace_path(subject)), contract, report, timeout)
    return tally.status, report.broken_in(tally)


def test_every_property_and_every_check_has_a_subject():
    properties = (*contracts.find("segments").properties, *GENERAL)
    assert {subject.property for subject in ALL} == {listed.name for listed in properties}
    # The subject of `network` needs a server, and is in tests/backends/test_redis.py.
    # Those of `cost` are in tests/cost, and of `upgrade` in tests/upgrades.
    elsewhere = {"network", "cost", "upgrade"}
    assert {subject.check for subject in ALL} | elsewhere == {check.name for check in CHECKS}


def test_every_subject_has_a_trace_and_every_trace_a_subject():
    assert set(FOLDER.glob("*.jsonl")) == set(map(trace_path, ALL))


@pytest.mark.parametrize("subject", to_hunt(ALL, have_traces=True))
def test_it_is_caught_with_a_trace_that_passes_on_a_correct_store(subject, fs):
    assert violated(fs, hunt(subject).violation.steps) == []


@pytest.mark.parametrize("subject", ALL, ids=str)
def test_its_saved_trace_is_short_and_fails_on_it_alone(subject, fs):
    steps = [step for _, step in traces.load(trace_path(subject)).numbered_steps]
    assert len(operations(steps)) <= LONGEST_TRACE
    assert replayed(subject, bound(subject.target), subject.timeout) == (
        "failed",
        [subject.property],
    )
    assert replayed(subject, fs) == ("passed", [])


@pytest.mark.long
@pytest.mark.parametrize("subject", CORE, ids=str)
def test_a_core_subject_is_caught_on_twenty_seeds(subject):
    for seed in range(20):
        finding = hunt(subject, seed)
        assert finding.repeats and is_repeatable(finding.violation.steps), seed


@pytest.mark.long
@pytest.mark.parametrize("subject", CORE, ids=str)
def test_the_trace_of_a_core_subject_fails_a_hundred_times(subject):
    contract = bound(subject.target)
    for _ in range(100):
        assert replayed(subject, contract, subject.timeout) == ("failed", [subject.property])
