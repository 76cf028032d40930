"""What is sent, and what is asked, follows the saver and the installed release."""

import pytest
from langgraph.checkpoint import base

from sessioncheck.contracts.langgraph import objects, state
from tests.correct.langgraph.memory import FullSaver, NoTaskPath, Pickling, WithAllowlist
from tests.hunting import at_minimums, bound, verdicts, violated

PUT = {"op": "put", "thread": "t1", "id": "c1", "values": {}}
GET = {"op": "get_tuple", "thread": "t1"}


def test_the_default_serializer_keeps_every_value():
    """One that it loses is not sent, and would take the rest of its call with it."""
    serde = base.BaseCheckpointSaver.serde
    for data in (*state.EVERY.values(), *state.CONVERSATION):
        back = serde.loads_typed(serde.dumps_typed(objects.as_value(data)))
        assert objects.as_json(back) == data


@pytest.mark.parametrize(
    "saver",
    [NoTaskPath, *(pytest.param(s, marks=pytest.mark.long) for s in (WithAllowlist, Pickling))],
)
def test_an_unusual_saver_passes(saver):
    report = at_minimums(saver, "langgraph", only=["sequential"], level="implied", volatile=True)
    assert (report.exit_status, report.findings) == (0, []), verdicts(report)


class ReversesTasks(FullSaver):
    def key(self, write):
        return write[0]

    def get_tuple(self, config):
        found = super().get_tuple(config)
        return found and found._replace(
            pending_writes=sorted(found.pending_writes, key=self.key, reverse=True)
        )


class ReversesAllWrites(ReversesTasks):
    def key(self, write):
        return write[0], write[2]


@pytest.mark.parametrize(
    ("saver", "has_the_rule", "expected"),
    [
        (ReversesTasks, True, ["writes-order"]),
        (ReversesTasks, False, []),
        (ReversesAllWrites, False, ["writes-order"]),
    ],
)
def test_tasks_have_an_order_only_if_the_release_says_so(
    saver, has_the_rule, expected, monkeypatch
):
    if not has_the_rule:
        monkeypatch.delattr(base, "writes_sort_key")
    writes = [{"channel": "log", "value": [text]} for text in "ab"]
    tasks = [GET | {"op": "put_writes", "id": "c1", "task": n, "writes": writes} for n in (1, 2)]
    assert violated(bound(saver, "langgraph", volatile=True), [PUT, *tasks, GET]) == expected


def test_a_saved_message_of_an_earlier_release_means_the_same():
    message = {"$message": {"type": "ai", "content": "", "id": "m1", "tool_calls": []}}
    steps = [PUT | {"values": {"messages": [message]}}, GET]
    assert violated(bound(FullSaver, "langgraph", volatile=True), steps) == []
