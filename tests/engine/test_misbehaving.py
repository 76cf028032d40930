"""Whatever a store does to its process, the run goes on and reports it."""

import os
import signal
import sys
import time

import pytest

from segmentlog import FsStore
from sessioncheck.core.steps import FREE, concurrently, on
from sessioncheck.targets.target import Target
from tests.broken.segments.values import SharesPayloadsWithTheCaller
from tests.engine.samples import APPEND, READ, REWIND
from tests.hunting import at_minimums, bound, result_of, violated


def truncating_by(misdeed):
    class Store(FsStore):
        def truncate(self, *arguments, **options):
            misdeed()

    return Store


def spin():
    while True:
        pass


@pytest.mark.parametrize("handle", ["A", "P"])
@pytest.mark.parametrize(
    ("misdeed", "broken"),
    [
        (lambda: 1 / 0, "no-unexpected-error"),
        (lambda: sys.exit(0), "no-unexpected-error"),
        (lambda: os._exit(0), "no-unexpected-error"),
        (lambda: os.kill(os.getpid(), signal.SIGKILL), "no-unexpected-error"),
        (spin, "no-hang"),
    ],
    ids=["raises", "exits", "ends", "is killed", "spins"],
)
def test_it_is_a_finding(misdeed, broken, handle):
    steps = [on(handle, step) for step in REWIND]
    timeout = 0.5 if broken == "no-hang" else 60
    assert violated(bound(truncating_by(misdeed)), steps, timeout=timeout) == [broken]


@pytest.mark.parametrize(
    "misdeed", [lambda: os._exit(0), lambda: time.sleep(600)], ids=["ends", "hangs"]
)
def test_a_whole_check_ends_and_names_the_operation(misdeed):
    report = at_minimums(truncating_by(misdeed), only=["exhaustive"], timeout=0.5)
    assert report.exit_status == 1
    assert report.findings[0].violation.steps[-1]["op"] == "truncate"


def test_a_shallow_bug_does_not_hide_another():
    class TwoBugs(FsStore):
        def list_sessions(self):
            return []

        def truncate(self, *arguments, **options):
            pass

    report = at_minimums(TwoBugs, only=["exhaustive"])
    assert {"listing", "truncate-prefix"} <= set(report.broken_in(report.checks[0]))


def test_a_property_below_the_level_only_warns():
    report = at_minimums(SharesPayloadsWithTheCaller, only=["sequential"], volatile=True)
    assert {finding.violation.property.name for finding in report.findings} == {"no-aliasing"}
    assert report.exit_status == 0


@pytest.mark.parametrize(("other", "who"), [("B", "threads"), ("P", "processes")])
def test_free_running_calls_really_overlap(other, who):
    class Meets(FsStore):
        """Two of its calls wait for each other, so they end only if they run at once."""

        def meet(self, mine, theirs):
            (self.root / mine).touch()
            while not (self.root / theirs).exists():
                os.sched_yield()

        def append_trace(self, *arguments):
            self.meet("a", "b")

        def exists(self, *arguments):
            self.meet("b", "a")
            return super().exists(*arguments)

    record = {"ts": 1, "turn": 1, "kind": "lifecycle", "label": "a"}
    trace, exists = READ | {"op": "append_trace", "record": record}, READ | {"op": "exists"}
    result = result_of(
        bound(Meets), [APPEND, concurrently([("A", [trace]), (other, [exists])], FREE)]
    )
    assert not result.violations
    assert result.situations[f"a real overlap of {who}"] == 1


def test_a_step_that_retries_without_end_is_a_hang():
    class Operations:
        def restore(store, *key):
            while not store.exists(*key):
                pass

    contract = bound(Target("retrying", FsStore, parts={"operations": Operations}))
    assert violated(contract, [READ | {"op": "restore"}], timeout=0.1) == ["no-hang"]
