"""The estimate and the cut against figures worked out from their rules, in model and pod alike."""

import pytest

import segmentlog as sl
from segmentlog.pod import context as real
from sessionspec.pod import context as model

#: 100 bytes of JSON, two of them in one character.
ITEM = sl.Message.of("user", "\xe9" + "x" * 28)


def call(call_id):
    return sl.ToolCall(call_id, "t", "")


def result(call_id):
    return sl.ToolResult(call_id, "")


@pytest.mark.parametrize(
    ("length", "records", "tokens"),
    [
        (0, [(0, 9)], 0),
        (3, [], 75),
        (3, [(3, 7), (1, 500), (3, 8)], 8),
        (3, [(2, 900), (1, 10)], 60),
        (3, [(9, 40), (4, 30)], 40),
        (3, [(1, 50), (4, 30)], 50),
        (3, [(1, 20), (4, 30)], 30),
    ],
)
def test_the_estimate(length, records, tokens):
    history, usage = [ITEM] * length, [sl.Usage(*record) for record in records]
    assert real.estimate(history, usage) == tokens
    assert model.estimate(sl.to_json(history), sl.to_json(usage)) == tokens


@pytest.mark.parametrize(
    ("tokens", "budget", "cut"),
    [
        (100, 100, 0),
        (100, 0, 4),
        (100, 1, 3),
        (100, 25, 3),
        (100, 26, 2),
        (800, 200, 3),
        (40, 25, 3),
    ],
)
def test_the_cut_by_size(tokens, budget, cut):
    assert real.cut_for([ITEM] * 4, tokens, budget) == cut
    assert model.cut_by_size(sl.to_json([ITEM] * 4), tokens, budget) == cut


@pytest.mark.parametrize(
    ("history", "cut"),
    [
        ([ITEM, call("a"), call("b"), result("a"), result("b")], 1),
        ([call("a"), result("a"), call("a"), result("a")], 2),
        ([ITEM, result("without a call")], 1),
        ([ITEM, call("still due"), ITEM], 1),
    ],
)
def test_keeping_the_last_item_keeps_every_call_that_is_needed(history, cut):
    assert real.keeping_pairs(history, len(history) - 1) == cut
    assert model.cut(sl.to_json(history), [], 1) == cut
