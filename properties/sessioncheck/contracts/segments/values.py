"""The types of the arguments that hold what a store keeps."""

from typing import Any

from sessioncheck.contracts.segments import native
from sessioncheck.contracts.segments.entries import (
    TRACE_RECORD,
    USAGE_FIELDS,
    in_dialect,
    shapes_for,
)
from sessioncheck.contracts.segments.ids import Ids
from sessioncheck.core.compare import difference, same
from sessioncheck.spec import OneOf, Payload
from sessionspec.replay import DEFAULT_CONFIG, message

#: Entries of these kinds come from `create` and `save_delta`, and have no `save_` function.
NOT_SAVED = ("segment_start", "assistant_item", "tool_result")
_KEPT = ("kind", "role", "session_id", "segment_id")
_STATE_FIELDS = {"system_prompt", "config", "history", "user_segments", "turn_count"}


def turn_end(number: Any) -> Any:
    return {"kind": "turn_end", "ts": number, "turn_count": number}


def reply(text: str) -> Any:
    return {"kind": "assistant_item", "ts": 0, "item": message("assistant", text)}


def _reads_back(given: Any, back: Any) -> bool:
    """The model compares as JSON, so a value must be spelled as the store gives it back."""
    if not same(given, back):
        field = difference(given, back).path.removeprefix(".")
        raise ValueError(f"{field:.60} is unknown, or not spelled as a store gives it back")
    return True


def is_entry(value: Any, details: Any) -> bool:
    concrete = Ids(0).concrete(value)
    return _reads_back(concrete, native.to_json(native.entry(concrete, details)))


def _is_state(value: Any, details: Any) -> bool:
    back, turns = native.to_json(native.state(value, details)), value.get("turn_count", 0)
    is_count = type(turns) is int and 0 <= turns < 2**64
    return (
        is_count
        and value.keys() <= _STATE_FIELDS
        and _reads_back(value, {n: back[n] for n in value})
    )


def _items(details: Any) -> list[Any]:
    """Parallel calls, whose results come in the other order and hold an image where they can."""
    calls = [{"kind": "tool_call", "call_id": id, "name": "read", "arguments": "{}"} for id in "ab"]
    results: Any = [
        {"kind": "tool_result", "call_id": id, "summary": "ok", "content": id} for id in "ba"
    ]
    if "attachments" in shapes_for(details).items["tool_result"]:
        results[0] |= {"attachments": [{"kind": "image", "mime_type": "image/png", "data": "AP+/"}]}
    thought = {"kind": "reasoning", "text": "", "signature": "c2ln"}
    return [message("user", "Read both."), thought, *calls, *results, message("assistant", "Done.")]


def _conversation(details: Any) -> list[Any]:
    """A log that starts anew, whose turn counts skip, repeat and fall, with every end of a run."""

    def entry(kind: str, **fields: Any) -> Any:
        return {"kind": kind, "ts": 5, **fields}

    def header(*history: Any) -> Any:
        return entry(
            "segment_start",
            session_id="s01",
            system_prompt="a",
            config=DEFAULT_CONFIG,
            history=[*history],
        )

    def typed(text: str) -> Any:
        return entry("user_input", segments=[{"kind": "text", "content": text}])

    invoke, items = entry("invoke", trigger="user_send"), _items(details)
    said = [
        entry("tool_result" if i["kind"] == "tool_result" else "assistant_item", item=i)
        for i in items[1:]
    ]
    ended = [entry("run_completed", interrupted=flag, result="finished") for flag in (False, True)]
    errored = [entry("run_errored", interrupted=flag, message="a") for flag in (False, True)]
    return [
        header(),
        header(items[0]),
        invoke,
        typed("a"),
        *said,
        entry("llm_usage", **dict.fromkeys(USAGE_FIELDS, 1)),
        turn_end(1),
        ended[0],
        entry("config_changed", config=DEFAULT_CONFIG | {"top_k": 1}),
        invoke,
        typed("b"),
        errored[0],
        entry("system_item", item={"kind": "interrupt", "body": "c"}),
        ended[1],
        turn_end(4),
        errored[1],
        typed("d"),
        turn_end(1),
        turn_end(0),
        header(),
        entry("extension", domain="a", payload=1),
        typed("e"),
        errored[1],
        invoke,
        turn_end(2),
        reply("f"),
    ]


def _states(details: Any) -> list[Any]:
    """States with less, as much and more typed input than there are user messages."""
    history = [*_items(details), message("user", "b"), message("user", "c")]
    typed = [[{"kind": "text", "content": text}] for text in "abcd"]
    return [{"history": history, "user_segments": typed[:n], "turn_count": n} for n in (2, 3, 4)]


ENTRY = Payload(
    in_dialect(lambda shapes: OneOf(*shapes.entries.values())),
    plain=turn_end("{n:d}"),
    typical=_conversation,
    valid=is_entry,
    keep=_KEPT,
)
SAVED_ENTRY = Payload(
    in_dialect(
        lambda shapes: OneOf(*(e for kind, e in shapes.entries.items() if kind not in NOT_SAVED))
    ),
    plain=turn_end("{n:d}"),
    valid=lambda value, details: is_entry(value, details) and value["kind"] not in NOT_SAVED,
    keep=_KEPT,
)
ITEM = Payload(
    in_dialect(lambda shapes: shapes.item),
    plain=message("assistant", "a{n}"),
    typical=_items,
    valid=lambda value, details: is_entry(
        {"kind": "assistant_item", "ts": 0, "item": value}, details
    ),
    keep=_KEPT,
)
STATE = Payload(
    in_dialect(lambda shapes: shapes.state),
    plain={"history": [message("system", "s{n}")]},
    typical=_states,
    valid=_is_state,
    keep=_KEPT,
)
RECORD = Payload(
    TRACE_RECORD,
    plain={"ts": 1, "turn": "{n:d}", "kind": "lifecycle", "label": "a"},
    valid=lambda value: _reads_back(value, native.record_as_written(value)),
    keep=_KEPT,
)
