"""Each broken store is caught unaided, and the finding's own script shows the bug."""

import attrs
import pytest

from sessioncheck import contracts
from sessioncheck.engine.worker import Worker
from sessioncheck.search.shrink import shrink
from sessioncheck.targets.loading import load
from tests.broken.catalogue import subject, subjects
from tests.correct import compacting
from tests.correct.claude import MemoryStore
from tests.hunting import bound, hunt, to_hunt
from tests.language.scripts import run_script

CORRECT = {
    "claude": "tests.correct.claude:MemoryStore",
    "openai": "tests.correct.openai:BranchingSession",
}
#: Each script spends seconds on starting, so CI runs only these.
SCRIPTS_IN_CI = {
    "LetsSmallBatchesOvertake",
    "MarksTheCallersItems",
    "ReplacesWhatCameMeanwhile",
    "SanitisesIds",
    "SelectsThenDeletes",
    "StoresUpToABadItem",
}


@pytest.mark.parametrize("broken", [*to_hunt(subjects("claude")), *to_hunt(subjects("openai"))])
def test_it_is_caught(broken):
    assert hunt(broken).violation.property.name == broken.property


@pytest.mark.parametrize("contract", CORRECT)
def test_every_property_has_a_subject(contract):
    listed = {listed.name for listed in contracts.find(contract).properties}
    # The engine judges this one alike for every contract, so one subject will do.
    assert listed - {"shows-in-order"} <= {broken.property for broken in subjects(contract)}


def one_of_each_property():
    for contract in CORRECT:
        for broken in {s.property: s for s in subjects(contract)}.values():
            if broken.property not in ("no-hang", "no-deadlock", "errors-surface"):
                marks = [pytest.mark.long] * (broken.name not in SCRIPTS_IN_CI)
                yield pytest.param(contract, broken.name, marks=marks)


@pytest.mark.parametrize(("contract", "name"), list(one_of_each_property()))
def test_the_script_fails_on_the_store_and_passes_on_a_correct_one(contract, name):
    broken = subject(contract, name)
    script = hunt(attrs.evolve(broken, target=load(broken.target.name))).script
    assert "sessioncheck" not in script
    assert "\nAssertionError" in run_script(script).stderr
    module, correct = CORRECT[contract].split(":")
    if (base := broken.target.factory.__base__).__module__ == compacting.__name__:
        module, correct = base.__module__, base.__name__
    original = f"from {broken.target.name.split(':')[0]} import {name}"
    fixed = run_script(script.replace(original, f"from {module} import {correct} as {name}"))
    assert fixed.returncode == 0, fixed.stderr


def test_a_must_does_not_shrink_into_a_weaker_flaw():
    class NeverForgets(MemoryStore):
        """Without the delete, the same steps show only that it keeps a repeated uuid."""

        def unseen(self, key, entries):
            return entries

        def remove(self, key):
            pass

    key = {"project": "p1", "session": "s1"}
    append = {"op": "append", **key, "entries": [{"type": "user", "uuid": "a"}]}
    with Worker(bound(NeverForgets, "claude"), 5) as worker:
        [found] = worker.run(
            [append, {"op": "delete"} | key, append, {"op": "load"} | key]
        ).violations
        assert shrink(worker, found).property.name == "delete"
