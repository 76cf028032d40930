"""The contract is a declaration, so it has a state machine and can be extended."""

import hypothesis
import pytest
from hypothesis.stateful import run_state_machine_as_test

import sessioncheck
from sessioncheck import contracts
from sessioncheck.contracts.pod import ops
from sessioncheck.core import defaults
from sessioncheck.spec import extend
from sessioncheck.targets.loading import load
from tests.broken.catalogue import subject
from tests.hunting import violated

SEEDED = hypothesis.settings(
    derandomize=True,
    deadline=None,
    database=None,
    phases=[hypothesis.Phase.generate],
    report_multiple_bugs=False,
    stateful_step_count=15,
)


def machine_of(target):
    return sessioncheck.machine(target, contract="pod")


def test_the_machine_passes_on_files():
    run_state_machine_as_test(
        machine_of("fs"), settings=hypothesis.settings(SEEDED, max_examples=25)
    )


@pytest.mark.parametrize("name", ["AsksEveryHook", "SummaryComesLast", "StoreLosesUsage"])
def test_the_machine_fails_on_a_broken_pod(name):
    broken = subject("pod", name)
    # The steps are not shrunk, so they may have to do with another of the properties too.
    names = "|".join(listed.name for listed in contracts.find("pod").properties)
    with pytest.raises(AssertionError, match=f"^({names}): "):
        run_state_machine_as_test(
            machine_of(broken.target), settings=hypothesis.settings(SEEDED, max_examples=3000)
        )


def test_an_extension_holds_the_store_to_a_further_invariant():
    mine = extend("pod")

    @mine.invariant("one-segment", "A session never has a second segment.")
    def has_one_segment(store):
        return all(len(store.list_segments(session)) == 1 for session in store.list_sessions())

    pods = contracts.examine(contracts.find(mine), load("fs"), defaults.TIMEOUT)
    run, compact = ops.submit(), {"op": "compact", "retain": 0}
    reads = pods.cases.audit([run])
    assert violated(pods, [run, *reads]) == []
    assert violated(pods, [run, compact, *reads]) == ["one-segment"]
