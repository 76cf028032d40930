"""What can be read off a history: its tokens, its open calls, and where it may be cut."""

import json
from fractions import Fraction
from math import ceil

from sessionspec.replay import is_user_message, message
from sessionspec.values import Json


def size(items: list[Json]) -> int:
    return sum(
        len(json.dumps(i, ensure_ascii=False, separators=(",", ":")).encode()) for i in items
    )


def estimate(history: list[Json], usage: list[Json]) -> int:
    length = len(history)
    records: list[tuple[int, int]] = [(u["history_len"], u["input_total_tokens"]) for u in usage]
    lower = [(at, tokens) for at, tokens in records if at < length][-1:]
    upper = [(at, tokens) for at, tokens in records if at > length][:1]
    if length == 0:
        return 0
    if length in dict(records):
        return dict(records)[length]
    if upper:
        return max(tokens for _, tokens in lower + upper)
    [(at, tokens)] = lower or [(0, 0)]
    return tokens + size(history[at:]) // 4


def is_a(kind: str, call_id: str, item: Json) -> bool:
    return bool(item["kind"] == kind and item["call_id"] == call_id)


def unanswered(history: list[Json]) -> list[int]:
    return [
        at
        for at, item in enumerate(history)
        if item["kind"] == "tool_call"
        and not any(is_a("tool_result", item["call_id"], later) for later in history[at:])
    ]


def call_of(history: list[Json], at: int) -> int | None:
    """Where the call is that the item answers: the last one before it with its id."""
    if history[at]["kind"] != "tool_result":
        return None
    calls = (i for i in range(at) if is_a("tool_call", history[at]["call_id"], history[i]))
    return max(calls, default=None)


def cut_by_size(history: list[Json], tokens: int, budget: int) -> int:
    if tokens <= budget:
        return 0
    total = size(history)
    target = min(total, ceil(Fraction(budget * total, max(tokens, ceil(Fraction(total, 4))))))
    return next(at for at in range(len(history), -1, -1) if size(history[at:]) >= target)


def cut(history: list[Json], usage: list[Json], budget: int) -> int:
    """How many items a compaction drops. It keeps the call of any result, written or due."""
    at = cut_by_size(history, estimate(history, usage), budget)
    while True:
        needed = [*unanswered(history), *(call_of(history, i) for i in range(at, len(history)))]
        earlier = [call for call in needed if call is not None and call < at]
        if not earlier:
            return at
        at = min(earlier)


def compacted(live: Json, dropped: int, summary: str) -> Json:
    first = message("system", f"[Compacted context summary]\n\n{summary}")
    return live | {"history": [first, *live["history"][dropped:]]}


def typed_parts(live: Json) -> list[Json]:
    """For each item, its typed parts or None. The lists belong to the last user messages."""
    users = [at for at, item in enumerate(live["history"]) if is_user_message(item)]
    owners = dict(zip(reversed(users), reversed(live["user_segments"]), strict=False))
    return [owners.get(at) for at in range(len(live["history"]))]


def text_of(item: Json) -> str:
    return "".join(part[part["kind"]] for part in item["content"])


def preview(history: list[Json]) -> str:
    replies = [text_of(item) for item in history if item.get("role") == "assistant"]
    text = replies[-1][:512] if replies else ""
    while len(text.encode()) > 512:
        text = text[:-1]
    return text
