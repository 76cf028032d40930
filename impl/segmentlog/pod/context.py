"""Measuring a history, and choosing where to cut it."""

from collections.abc import Sequence

import msgspec

from segmentlog.items import Item, ToolCall, ToolResult
from segmentlog.state import Usage

_BYTES_PER_TOKEN = 4


def estimate(history: Sequence[Item], usage: Sequence[Usage]) -> int:
    """The history's tokens: as measured where a request measured them, and else by size."""
    length = len(history)
    if not length:
        return 0
    exact = below = above = None
    for record in usage:
        if record.history_len == length:
            exact = record
        elif record.history_len < length:
            below = record
        elif above is None:
            above = record
    if exact is not None:
        return exact.input_total_tokens
    if above is not None:
        return max(above.input_total_tokens, below.input_total_tokens if below else 0)
    known = below or Usage(0, 0)
    unmeasured = sum(map(_size, history[known.history_len :]))
    return known.input_total_tokens + unmeasured // _BYTES_PER_TOKEN


def cut_for(history: Sequence[Item], tokens: int, budget: int) -> int:
    """Where the shortest tail starts that holds `budget` of the history's `tokens`."""
    if tokens <= budget:
        return 0
    sizes = list(map(_size, history))
    total = sum(sizes)
    missing = _ceiling(budget * total, max(tokens, _ceiling(total, _BYTES_PER_TOKEN)))
    cut = len(history)
    while cut and missing > 0:
        cut -= 1
        missing -= sizes[cut]
    return cut


def keeping_pairs(history: Sequence[Item], cut: int) -> int:
    """`cut`, moved back to the call of every result after it, be that written or still due."""
    latest_call: dict[str, int] = {}
    call_of: dict[int, int] = {}
    for index, item in enumerate(history):
        if isinstance(item, ToolCall):
            latest_call[item.call_id] = index
        elif isinstance(item, ToolResult):
            call_of[index] = latest_call.get(item.call_id, index)
    cut = min([cut, *unanswered(history)])
    for result, call in reversed(call_of.items()):
        if result >= cut:
            cut = min(cut, call)
    return cut


def unanswered(history: Sequence[Item]) -> dict[int, ToolCall]:
    """The calls that no later result answers, by position."""
    last_result = {
        item.call_id: index for index, item in enumerate(history) if isinstance(item, ToolResult)
    }
    return {
        index: item
        for index, item in enumerate(history)
        if isinstance(item, ToolCall) and last_result.get(item.call_id, -1) < index
    }


def _size(item: Item) -> int:
    return len(msgspec.json.encode(item))


def _ceiling(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)
