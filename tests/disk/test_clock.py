"""A clock that stops, goes back and goes forward."""

import itertools

import pytest

from sessioncheck.engine.validation import validate
from sessioncheck.plan import clock, sequential
from sessioncheck.targets.loading import load
from tests.broken.catalogue import subjects
from tests.disk import stores
from tests.disk.test_sqlite import add
from tests.hunting import at_minimums, bound, planner_for, report_on, violated
from tests.verdicts.stores import ExpiresAfterAMinute, OrdersByTheClock


def by_the_clock(target):
    """The findings of the least that `sequential` does with the clock."""
    subject = bound(target, "openai")
    traces = itertools.islice(clock.traces(planner_for(subject)), sequential.MIN_WITH_THE_CLOCK)
    return report_on(subject, traces, level="implied").findings


@pytest.mark.parametrize(
    "broken", [s for s in subjects("disk") if s.check == "sequential"], ids=str
)
def test_a_store_that_trusts_the_clock_is_caught(broken):
    found = {f.violation.property.name: f.violation.property for f in by_the_clock(broken.target)}
    assert found.keys() - {"no-expiry"} == {broken.property} - {"no-expiry"}
    assert found[broken.property].level == broken.level


def test_expiry_is_no_must_and_the_finding_says_after_how_long():
    [finding] = by_the_clock(ExpiresAfterAMinute)
    assert finding.violation.property.level == "implied"
    assert finding.violation.notes == ("data expires: it is gone after 1 minute and 1 second",)


@pytest.mark.long
def test_it_is_a_part_of_sequential():
    report = at_minimums(OrdersByTheClock, "openai", only=["sequential"], stop_at=bool)
    assert [finding.violation.property.name for finding in report.findings] == ["survives-clock"]


def test_a_correct_store_passes():
    assert by_the_clock(stores.Sqlite) == []


def test_a_store_that_waits_for_the_clock_has_not_hung():
    steps = [add("a"), add("b", clock=-3600), {"op": "get_items", "session": "s1"}]
    assert violated(bound(stores.WaitsForTheClock, "openai"), steps) == []


class LosesItAnyway(stores.Sqlite):
    def rows(self):
        return super().rows()[1:]


def test_a_loss_that_needs_no_clock_is_not_taken_for_expiry():
    names = {finding.violation.property.name for finding in by_the_clock(LosesItAnyway)}
    assert names and not names & {"no-expiry", "survives-clock"}


@pytest.mark.parametrize("move", ["back", 1.5, True, None, 10**12])
def test_a_malformed_move_is_refused(move):
    with pytest.raises(ValueError, match='"clock" must be'):
        validate(add("a", clock=move), bound(load(stores.Sqlite), "openai").model)
