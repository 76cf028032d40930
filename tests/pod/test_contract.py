"""The contract passes the real pod on every backend, and its searches reach far enough."""

import functools
import itertools
import re

import pytest

from segmentlog import FsStore
from sessioncheck.contracts.pod import ops
from sessioncheck.contracts.pod import short as small
from sessioncheck.core import steps
from sessioncheck.derive.rules import Wanted
from sessioncheck.engine.validation import validate
from sessioncheck.plan import checks
from sessioncheck.plan.drawing import draw_traces
from sessioncheck.search.run import Options, run_checks
from sessionspec.pod import context
from sessionspec.pod.values import ACTS
from tests.hunting import at_minimums, bound, planner_for, verdicts, violated

EVERY_CHECK = dict.fromkeys(["sequential", "faults", "crash", "exhaustive"], "passed")
EVERY_CHECK |= dict.fromkeys(["network", "corruption", "concurrency", "cost", "upgrade"], "skipped")
ENDINGS = ["finished", "paused", "yielded", "limit_reached", "cancelled", "rolled_back", "errored"]
SITUATIONS = {
    *(f"submit: {ending}" for ending in [*ENDINGS, "raised"]),
    *(f"resume: {ending}" for ending in ["finished", "refused"]),
    *(f"compact: {ending}" for ending in ["done", "nothing to do", "raised", "refused"]),
    *(f"rewind: {ending}" for ending in ["done", "refused", "raised"]),
    *(f"hook answers {answer} to {on}" for on, some in ops.ANSWERS.items() for answer in some),
    *(f"{name} meanwhile" for name in ["submit", "notify", "interfere", "rewind", "compact"]),
    *(
        how + when
        for how in ["fork", "compaction"]
        for when in ["", " during a run", " of an interrupted run"]
    ),
    *(f"compaction keeps {kept}" for kept in ["no input", "one input", "several inputs"]),
    "compaction keeps a call and its result",
    "fork of a compaction",
    "rollback into a fork",
    "input with calls unanswered",
    "restart with typed parts",
    "user message without parts",
    "alert",
    "reminder crosses the threshold",
    "exactly at the threshold",
    "over the threshold with compaction off",
    "preview ends short of 512 bytes",
    "write fails before it is stored",
    "write fails after it is stored",
    "log unreadable after a failed write",
    "second writer cuts in",
    *(f"store answers {refusal}" for refusal in ops.REFUSALS),
    *(f"{who} calls {act}" for who in ["tool", "hook"] for act in ACTS),
    "tools wait for each other",
    "wrong answer",
}


@pytest.fixture(scope="module")
def fs():
    return bound("fs", "pod")


@pytest.fixture(scope="module")
def drawn(fs):
    return list(itertools.islice(draw_traces(planner_for(fs), [Wanted(16), Wanted(30)]), 300))


def transitions(contract, traces):
    for trace in traces:
        state = contract.model.initial()
        for step in trace:
            before, state = state, contract.model.after(state, [step])
            if step["op"] not in ("reopen", "read_logs"):
                yield before, step, state


def test_every_check_passes_on_files(shard):
    assert verdicts(at_minimums("fs", "pod", shard=shard)) == EVERY_CHECK


def test_the_shortest_run_reaches_every_situation():
    report = at_minimums("fs", "pod", only="sequential")
    assert verdicts(report) == {"sequential": "passed"}
    assert SITUATIONS - set(report.checks[0].situations) == set()


def test_it_passes_in_memory(shard):
    assert verdicts(at_minimums("memory", "pod", only="sequential", shard=shard)) == {
        "sequential": "passed"
    }


def test_it_passes_in_the_legacy_dialect(shard):
    legacy = functools.partial(FsStore, dialect="legacy")
    assert verdicts(at_minimums(legacy, "pod", only="sequential", shard=shard)) == {
        "sequential": "passed"
    }


def test_random_search_alone_reaches_every_situation(fs, drawn):
    reached = {s for state, op, _ in transitions(fs, drawn) for s in fs.model.situations(state, op)}
    assert SITUATIONS - reached == set()


def test_the_model_keeps_its_invariants_and_asks_with_no_call_open(fs, drawn):
    undisturbed = [trace for trace in drawn if not re.search("'drop'|'user_input'", str(trace))]
    requests = 0
    for before, op, after in transitions(fs, undisturbed):
        assert list(fs.model.broken_invariants(before, op, after)) == []
        [allowed] = fs.model.step(before, op)
        for event in allowed.outcome["ok"]["events"]:
            if "request" in event:
                requests += 1
                assert context.unanswered(event["request"]["history"]) == []
    assert requests > 100


def test_every_generated_step_can_be_saved_and_loaded(fs, drawn):
    fixed = [*fs.cases.short_scenarios, small.ALPHABET, *fs.cases.scenarios()]
    for step in itertools.chain(*drawn[:60], *fixed):
        validate(step, fs.model)
        assert step["op"] == "reopen" or fs.model.skip_reason(step) is None


def test_a_reopened_handle_has_a_new_pod(fs):
    assert violated(fs, [small.NOTIFY, ops.submit(), steps.reopen(), ops.submit()]) == []


@pytest.mark.parametrize(
    ("op", "message"),
    [
        ({"op": "fly"}, "unknown operation 'fly'"),
        ({"op": "submit"}, "submit needs 'parts'"),
        ({"op": "submit", "parts": [{"kind": "text"}]}, "missing field 'content'"),
        (ops.submit(hooks=[ops.hook("turn_end", "deny")]), "bad 'hooks' in submit"),
        (ops.submit(hooks=[3]), "bad 'hooks' in submit"),
        (ops.submit("a", [ops.says("x") | {"role": "user"}]), "bad 'replies' in submit"),
        (ops.submit(mishaps=[{"write": 1, "fails": "often"}]), "bad 'mishaps' in submit"),
        ({"op": "compact", "retain": -1}, "bad 'retain' in compact"),
        ({"op": "compact", "meanwhile": [{"op": "restart"}]}, "bad 'meanwhile' in compact"),
        (ops.restart(colour=1), "bad 'settings' in restart"),
    ],
)
def test_a_bad_step_is_refused_by_name(fs, op, message):
    with pytest.raises(ValueError, match=message):
        fs.model.validate(op)


@pytest.mark.long
@pytest.mark.parametrize("seed", range(20))
def test_every_check_passes_on_twenty_seeds(fs, seed):
    assert verdicts(run_checks(fs, checks.select(None), Options(seed=seed))) == EVERY_CHECK
