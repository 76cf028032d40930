"""The `service` contract passes what is correct, and says what it cannot take.

`tests/backends/test_targets.py` runs it on the other backends.
"""

import sys
from collections import Counter

import pytest

from segmentlog import FsStore
from sessioncheck.contracts.service import situations
from sessioncheck.contracts.service.own.overlap import cut_in
from sessioncheck.contracts.service.steps import At, said
from sessioncheck.core.errors import CannotCheck
from tests.hunting import at_minimums, bound, verdicts, violated

APPEND = At().append(said(1))
OFFER = {"op": "offer", "session": "s", "argument": "Event.id", "value": "null"}


@pytest.fixture(scope="module")
def contract():
    return bound("memory", "service")


def test_the_file_store_passes_every_check_that_applies(shard):
    only = ["sequential", "faults", "crash", "exhaustive"]
    report = at_minimums("fs", "service", only=only, shard=shard)
    assert set(verdicts(report).values()) == {"passed"}
    assert report.findings == []
    if shard.total > 1:
        return
    reached = sum((tally.situations for tally in report.checks), Counter())
    named = {
        text for name, text in vars(situations).items() if name.isupper() and name != "PLAIN_ID"
    }
    assert named - set(reached) == {situations.STALE_APPEND}  # appends take no session object


@pytest.mark.long
def test_races_on_the_file_store_are_linearizable():
    report = at_minimums("fs", "service", only=["concurrency"])
    assert verdicts(report) == {"concurrency": "passed"}


class AsyncReads(FsStore):
    async def read_all(self, session, segment):
        return super().read_all(session, segment)


def test_a_store_may_have_coroutines():
    assert at_minimums(AsyncReads, "service", only=["exhaustive"]).exit_status == 0
    harm = {"op": "damage", "session": "s", "log": "session", "how": "another domain"}
    steps = [At().create(), cut_in(APPEND, [APPEND], [4]), harm, At().op("read_events")]
    assert violated(bound(AsyncReads, "service"), steps) == []


@pytest.mark.parametrize(
    ("op", "complaint"),
    [
        ({"op": "fly"}, "unknown operation 'fly'"),
        ({"op": "append", "session": "s"}, "append needs 'event'"),
        (APPEND | {"colour": 1}, "append takes no 'colour'"),
        (APPEND | {"session": 1}, "bad 'session' in append: 1"),
        (APPEND | {"user": ""}, "bad 'user' in append: ''"),
        (At().append(said(1, at=-1)), '"at" must be from 0'),
        (At().append(said(1, state={"k": float("nan")})), "not JSON data"),
        (At().append(said(1) | {"parts": ["hi"]}), "a part has one of"),
        (At().append(said(1) | {"parts": [{"call": {"id": "c"}}]}), 'a call needs "name"'),
        (At().append(said(1) | {"parts": [{"native": {}}]}), "only a framework's event"),
        (At().summarise(1, " padded"), "no blanks around it"),
        (At().summarise(True), "bad 'keep' in summarise: True"),
        (OFFER | {"argument": "fly.high"}, "bad 'argument' in offer: it must be one of"),
        (OFFER | {"value": "a unicorn"}, "bad 'value' in offer: it must be one of"),
        (OFFER | {"value": "three letters"}, "only be offered in a partial event"),
        ({"op": "damage", "session": "s", "log": "app", "how": "gone"}, "no log 'app' can be"),
        (At().op("delete", resume=True, tell=True), "nothing to tell"),
        (cut_in(APPEND, [APPEND], []), "a number for each"),
        (cut_in(APPEND, [APPEND], [2]) | {"others": [1]}, 'objects with an "op"'),
        (cut_in(APPEND, [At(app="other").create()], [2]), "single calls in its app"),
        (cut_in(APPEND, [At().op("append_many", count=2)], [2]), "single calls in its app"),
    ],
)
def test_a_malformed_operation_is_named(contract, op, complaint):
    with pytest.raises(ValueError, match=complaint):
        contract.model.validate(op)


def test_an_operation_of_a_framework_has_an_obstacle(contract):
    assert contract.model.skip_reason(APPEND) is None
    assert contract.model.skip_reason(At().op("save")) == "the service contract has no save"
    assert (
        contract.model.skip_reason(APPEND | {"via": "x"})
        == "the service contract has no append via"
    )
    assert contract.model.skip_reason(cut_in(APPEND, [At().op("save")], [2])).endswith(
        "has no save"
    )


@pytest.mark.parametrize(
    ("name", "module"), [("trpc", "trpc_agent_sdk.events"), ("adk", "google.adk.events")]
)
def test_a_missing_framework_names_its_extra(name, module, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(CannotCheck, match=rf'^[^\n]*pip install "\.\[{name}\]"[^\n]*$'):
        bound("fs", name)
