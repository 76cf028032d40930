"""`sessioncheck.machine` is an ordinary Hypothesis state machine over the real store."""

import hypothesis
import pytest
from hypothesis import strategies as st
from hypothesis.database import DirectoryBasedExampleDatabase
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

import sessioncheck
from segmentlog import FsStore
from tests.correct.openai import MemorySession
from tests.manual.pages import blocks
from tests.verdicts.stores import LosesAllButTheFirstItem, Sqlite

SEEDED = hypothesis.settings(derandomize=True, deadline=None, database=None)
QUICK = hypothesis.settings(SEEDED, max_examples=8, stateful_step_count=15)

TestFsStore = sessioncheck.machine(FsStore).TestCase
TestFsStore.settings = hypothesis.settings(SEEDED, max_examples=25)


def test_it_has_a_rule_for_each_operation_and_for_threads_and_damage():
    machine = sessioncheck.machine(FsStore)
    assert issubclass(machine, RuleBasedStateMachine)
    wanted = {"fork_at", "compact", "truncate", "write_from_threads", "insert_line"}
    assert wanted | {"reopen"} <= set(dir(machine))


def test_an_async_store_passes():
    run_state_machine_as_test(sessioncheck.machine(MemorySession, "openai"), settings=QUICK)


def test_a_failure_names_the_property_prints_the_steps_and_is_replayed(tmp_path):
    machine = sessioncheck.machine(LosesAllButTheFirstItem, "openai")
    database = DirectoryBasedExampleDatabase(tmp_path)
    phases = hypothesis.Phase
    for source in (phases.generate, phases.reuse):
        settings = hypothesis.settings(
            derandomize=False,
            deadline=None,
            database=database,
            phases=[phases.reuse, source],
            report_multiple_bugs=False,
        )
        with pytest.raises(AssertionError, match=r"^[a-z-]+: [A-Z]") as failure:
            run_state_machine_as_test(machine, settings=settings)
        assert any(note.startswith("state.start(") for note in failure.value.__notes__)


def test_a_subclass_adds_a_rule_and_an_invariant():
    class Mine(sessioncheck.machine(Sqlite, "openai")):
        @rule(text=st.just("mine"))
        def say(self, text):
            self.do("add_items", session="own", items=[{"role": "user", "content": text}])

        @invariant()
        def nobody_said_anything(self):
            assert "own" not in self.model, "said"

    with pytest.raises(AssertionError, match="said"):
        run_state_machine_as_test(
            Mine, settings=hypothesis.settings(SEEDED, phases=[hypothesis.Phase.generate])
        )


def test_the_manual_s_example_passes():
    [example], names = blocks("docs/machine.md", "python"), {}
    exec(example, names)
    run_state_machine_as_test(names["Machine"], settings=QUICK)
