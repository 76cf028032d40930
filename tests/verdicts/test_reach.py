"""Bugs that nobody wrote a scenario for, which derivation has to reach."""

from pathlib import Path

import pytest

from sessioncheck.core.steps import reopen
from sessioncheck.engine.worker import Worker
from sessioncheck.search import traces
from sessioncheck.search.shrink import CUT_SHORT, shrink
from tests.hunting import bound, first_failure, violated
from tests.verdicts import stores


@pytest.mark.parametrize(
    ("store", "contract", "check"),
    [
        (stores.KeepsSixteenSessions, "openai", "sequential"),
        (stores.LeaksAConnectionOnError, "openai", "sequential"),
        (stores.FollowsOneParentChain, "claude", "sequential"),
        (stores.UnlockedIndex, "segments", "concurrency"),
    ],
)
def test_it_breaks_a_must_with_no_time_to_search(store, contract, check):
    assert first_failure(store, contract, check).violation.property.level == "must"


def test_an_item_that_is_lost_after_a_scribble_is_still_lost():
    contract = bound(stores.LosesAllButTheFirstItem, "openai")
    trace = traces.load(Path(__file__).with_name("lost-after-scribble.jsonl"))
    assert violated(contract, trace.steps_for(contract.model)) == ["add-get"]


def add(text, session="s1"):
    return {"op": "add_items", "session": session, "items": [{"role": "user", "content": text}]}


GET = {"op": "get_items", "session": "s1"}


def test_a_finding_that_is_cut_short_says_so_and_is_named_after_what_it_shows(monkeypatch):
    monkeypatch.setattr("sessioncheck.search.shrink.CALLS", 0)
    batch = add("a") | {"items": add("a")["items"] * 2}
    steps = [add("x", "s2"), {"op": "pop_item", "session": "s2"}, batch, reopen(), GET]
    with Worker(bound(stores.LosesAllButTheFirstItem, "openai"), 5) as worker:
        [found] = worker.run(steps).violations
        unshrunk = shrink(worker, found)
    assert found.property.name == "sessions-are-separate"
    assert unshrunk.property.name == "add-get" and CUT_SHORT in unshrunk.notes


class LandsAfterItsTimeout(stores.Sqlite):
    """Correct. The write of "slow" times out, and lands after the next read."""

    late, has_timed_out = (), False

    async def add_items(self, items):
        if items[0]["content"] == "slow" and not self.has_timed_out:
            self.late, self.has_timed_out = items, True
            raise TimeoutError
        await super().add_items(items)

    async def get_items(self, limit=None):
        items = await super().get_items(limit)
        await self.land()
        return items

    async def land(self):
        late, self.late = self.late, ()
        await super().add_items(late)


class LandsAgainAndAgain(LandsAfterItsTimeout):
    async def land(self):
        await stores.Sqlite.add_items(self, self.late)


@pytest.mark.parametrize(
    ("store", "broken"), [(LandsAfterItsTimeout, []), (LandsAgainAndAgain, ["add-get"])]
)
def test_a_write_that_timed_out_may_land_later_but_only_once(store, broken):
    assert violated(bound(store, "openai"), [add("slow"), GET, GET, GET]) == broken
