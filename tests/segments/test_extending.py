"""`segments`, and the contracts over it, can be extended and run as state machines."""

from uuid import UUID

import hypothesis
import pytest
from hypothesis.stateful import run_state_machine_as_test

import sessioncheck
from segmentlog import FsStore
from sessioncheck.spec import extend
from tests.hunting import at_minimums, first_failure, verdicts

NAMES = ["segments", "service", "fsstore"]
QUICK = hypothesis.settings(
    derandomize=True, deadline=None, database=None, max_examples=8, stateful_step_count=15
)

tidy = extend("segments", name="tidy")


@tidy.invariant("no-litter", "No call leaves a temporary file in the root.")
def has_no_litter(store):
    return not any(store.root.glob("*.tmp"))


dated = extend("fsstore", name="dated")


@dated.invariant("is-dated", "A session that is listed has a time.")
def has_a_time(store, session):
    return UUID(session) not in store.list_sessions() or bool(
        store.session_modified_at(UUID(session))
    )


ordered = extend("service", name="ordered")


@ordered.invariant("lists-once", "No session is listed twice.")
def lists_each_once(handle, app):
    listed = handle.service.list_sessions(handle.prefix + app)
    return len(set(listed)) == len(listed)


class LeavesAMarker(FsStore):
    def truncate(self, *arguments, **options):
        super().truncate(*arguments, **options)
        (self.root / "truncated.tmp").touch()


def test_an_invariant_fails_on_a_store_that_breaks_it():
    violation = first_failure(LeavesAMarker, tidy, "sequential").violation
    assert violation.property.name == "no-litter"
    assert [step["op"] for step in violation.steps][-2:] == ["truncate", "has_no_litter"]


@pytest.mark.parametrize("contract", [tidy, dated, ordered], ids=lambda contract: contract.name)
def test_a_correct_store_passes_an_extension(contract):
    report = at_minimums("fs", contract, only=["exhaustive"])
    assert verdicts(report) == {"exhaustive": "passed"}


@pytest.mark.parametrize(
    "contract", [*NAMES, tidy, dated, ordered], ids=lambda c: getattr(c, "name", c)
)
def test_a_correct_store_passes_the_state_machine(contract):
    run_state_machine_as_test(sessioncheck.machine(FsStore, contract=contract), settings=QUICK)


def test_the_state_machine_names_the_invariant():
    machine = sessioncheck.machine(LeavesAMarker, contract=tidy)
    # What is drawn differs between releases of Hypothesis, so it goes on until it fails.
    searching = hypothesis.settings(QUICK, phases=["generate"], max_examples=1000)
    with pytest.raises(AssertionError, match=r"^no-litter"):
        run_state_machine_as_test(machine, settings=searching)
