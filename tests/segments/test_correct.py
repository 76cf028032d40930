"""No check flags a correct store, whatever its design."""

import pytest

from sessioncheck.plan.checks import CHECKS
from sessioncheck.plan.processes import restarted
from sessioncheck.search.run import Options, run_checks
from tests.correct.plain import PlainStore
from tests.correct.segment_stores import DictStore, legacy, managed, open_async
from tests.hunting import at_minimums, bound, planner_for, verdicts, violated

ALL_PASS = {check.name: "passed" for check in CHECKS} | {"network": "skipped", "upgrade": "skipped"}


def name(factory):
    return getattr(factory, "__name__", None)


@pytest.mark.parametrize(
    ("factory", "only"),
    [
        ("fs", None),
        (PlainStore, None),
        # These only wrap `FsStore`, so the checks that they bear on are enough here.
        (open_async, ["concurrency", "crash"]),
        (managed, ["corruption", "exhaustive"]),
        (legacy, ["sequential", "corruption"]),
    ],
    ids=name,
)
def test_a_file_store_passes(factory, only, shard):
    report = at_minimums(factory, only=only, level="implied", shard=shard)
    assert verdicts(report) == {check: ALL_PASS[check] for check in only or ALL_PASS}
    assert report.exit_status == 0


def test_a_volatile_store_passes_what_applies_to_it(shard):
    report = at_minimums(DictStore, volatile=True, level="implied", shard=shard)
    assert verdicts(report) == ALL_PASS | dict.fromkeys(
        ["corruption", "faults", "crash", "cost"], "skipped"
    )
    assert all(tally.reason for tally in report.checks if tally.status == "skipped")


def test_a_volatile_store_that_does_not_say_so_fails():
    assert at_minimums(DictStore, only=["exhaustive"], stop_at=bool).exit_status == 1


@pytest.mark.long
@pytest.mark.parametrize(
    ("factory", "seed"),
    [("fs", seed) for seed in range(20)]
    + [(factory, 0) for factory in (PlainStore, open_async, managed, legacy)],
    ids=name,
)
def test_a_file_store_passes_a_whole_run(factory, seed):
    report = run_checks(bound(factory), CHECKS, Options(seed=seed, jobs=2, level="implied"))
    assert verdicts(report) == ALL_PASS


def test_a_repeated_step_is_followed_up_with_its_number_filled_in():
    key = {"session": "s01", "segment": "g01"}
    entry = {"kind": "turn_end", "ts": "{n:d}", "turn_count": "{n:d}"}
    fs, step = bound("fs"), {"op": "append", **key, "entry": entry, "repeat": 2}
    assert violated(fs, restarted(planner_for(fs), [step])) == []
