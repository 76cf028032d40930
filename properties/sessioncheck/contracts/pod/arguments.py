"""The arguments of each step. `docs/steps.md` says what they mean."""

from collections.abc import Iterator
from typing import Any

from sessioncheck.contracts.pod import boundaries, ops
from sessioncheck.contracts.pod.codec import Codec
from sessioncheck.contracts.pod.shapes import JsonText, Sometimes, Stored, Weighted, reads_back
from sessioncheck.contracts.segments.entries import Shapes, in_dialect
from sessioncheck.core.compare import Json
from sessioncheck.core.steps import Op, without
from sessioncheck.spec import Int, ListOf, OneOf, Ref, Text, same
from sessionspec.pod.run import SUMMARY_ERRORS, UNSTORABLES, WRONG_TYPES
from sessionspec.pod.values import ACTS, HOOKS, entry
from sessionspec.replay import message

_COUNT = Int(0, 2**32 - 1)
_FLAG = OneOf(True, False)


def _count(*likely: int) -> Ref:
    return Ref(lambda world: likely, _COUNT)


# What is logged


def _are_parts(parts: Json, codec: Codec) -> bool:
    return reads_back(entry("user_input", segments=parts), codec)


def _is_from_the_model(item: Json, codec: Codec) -> bool:
    if item["kind"] == "tool_result" or item.get("role", "assistant") != "assistant":
        return False
    # How deep valid arguments may be is left free. Brackets that never close are not valid.
    arguments = item.get("arguments", "")
    is_judged = sum(map(arguments.count, "[{")) < 100 or set(arguments) == {"["}
    return is_judged and reads_back(entry("assistant_item", item=item), codec)


def _is_foreign(data: Json, codec: Codec) -> bool:
    has_room_to_count = data.get("turn_count", 0) < 2**32
    return data["kind"] != "segment_start" and has_room_to_count and reads_back(data, codec)


def _is_seed(seed: Json, codec: Codec) -> bool:
    back = codec.state_data(codec.state(seed))
    fields = ("system_prompt", "config", "history", "user_segments")
    return all(name in fields and same(value, back[name]) for name, value in seed.items())


def _items(shapes: Shapes) -> Weighted:
    tools = Weighted((5, "echo"), (3, "meet"), (3, OneOf(*ACTS)), (2, OneOf("broken", "missing")))
    call = {
        "kind": "tool_call",
        "call_id": OneOf("c{n}", "c0", "c1"),
        "name": tools,
        "arguments": Weighted((2, "{}"), (4, JsonText()), (1, OneOf("", "[]", "{", "NaN"))),
    }
    around_the_preview = (
        ops.says("x" * length + wide * 3)
        for length in range(507, 512)
        for wide in "\xe9\u20ac\U0001f600"
    )
    return Weighted(
        (3, shapes.items["message"] | {"role": "assistant"}),
        (6, call),
        (1, shapes.items["reasoning"]),
        (1, OneOf(*around_the_preview)),
    )


def _foreign_entries(shapes: Shapes) -> OneOf:
    kinds = ("user_input", "system_item", "config_changed", "extension", "invoke")
    counted = [entry("turn_end", turn_count=_COUNT), ops.usage(_count(*range(10)), 90)]
    return OneOf(*counted, *(shapes.entries[kind] for kind in kinds))


def _seeds(shapes: Shapes) -> Any:
    """Sound seeds: the typed parts are those of the last input, and only the last item is open."""
    history = [message("user", "old"), ops.says("b"), message("user", "typed")]
    return without(shapes.state, "turn_count") | {
        "history": OneOf(history, [*history, ops.call()]),
        "user_segments": Sometimes(0.5, [[ops.text("ty"), ops.text("ped")]]),
    }


_TEXT = Stored(Text(), lambda text, codec: _are_parts([ops.text(text)], codec))
_PARTS = Stored(
    Weighted((2, [ops.text("input {n}")]), (3, in_dialect(lambda shapes: shapes.parts))),
    _are_parts,
    plain=[ops.text("a{n}")],
)
_SEED = Stored(in_dialect(_seeds), _is_seed)

# Scripts


def _hook(on: str) -> Any:
    answers, acts = OneOf(*ops.ANSWERS[on]), {}
    if on in ops.QUESTIONS:
        answers = Weighted((9, answers), (1, "wrong"))
        acts = {"does": Sometimes(0.2, OneOf(*ACTS))}
    return {
        "on": on,
        "answer": Sometimes(0.9, answers),
        **acts,
        "hook": Sometimes(0.7, OneOf(*HOOKS)),
        "nth": Sometimes(0.2, _count(0, 1, 1)),
        "text": Sometimes(0.7, _TEXT),
    }


_EVENT = Weighted(
    (2, {"kind": "tokens", "input": _count(0, 7, 40, 150, 9000), "only": Sometimes(0.2, _FLAG)}),
    (2, {"kind": OneOf("cancel", "raise", "pause", "fragment", "cancel")}),
    (1, OneOf({"kind": "notify", "text": _TEXT}, ops.wrong(OneOf(*WRONG_TYPES, *UNSTORABLES)))),
    (11, Stored(in_dialect(_items), _is_from_the_model)),
)
# Tool hooks run only if a tool is called, so they are drawn more often.
_HOOK = Weighted(*((3 if on.endswith("_tool") else 1, _hook(on)) for on in ops.ANSWERS))
_REPLY = Weighted((30, ListOf(_EVENT, least=1)), (2, []), (1, Text()))
_SUMMARY = {
    "summary": Sometimes(0.4, _TEXT),
    "summariser_fails": Sometimes(0.15, OneOf(*SUMMARY_ERRORS, False)),
}
_RUN = {
    "replies": Sometimes(0.7, ListOf(_REPLY)),
    "hooks": Sometimes(0.5, Ref(boundaries.tipping_reminders, ListOf(_HOOK))),
    **_SUMMARY,
}
#: Another writer leaves more entries, fewer, or as many as before, which goes unnoticed.
_INTERFERENCE = {
    "drop": Sometimes(0.3, _count(1, 1, 2, 9)),
    "append": Sometimes(0.7, ListOf(Stored(in_dialect(_foreign_entries), _is_foreign))),
}
_MISHAP = {
    "write": Ref(boundaries.writes, _COUNT),
    "fails": Sometimes(0.4, OneOf("before", "after")),
    "refusal": Sometimes(0.2, OneOf(*ops.REFUSALS)),
    "unread": Sometimes(0.2, _FLAG),
    **_INTERFERENCE,
}
_SETTINGS = {
    "threshold": Sometimes(0.7, Ref(boundaries.thresholds, _COUNT)),
    "retain": Sometimes(0.9, _count(0, 20, 45, 100)),
    "has_summariser": Sometimes(0.4, _FLAG),
    "max_requests": Sometimes(0.2, _count(0, 1, 1, 2)),
}

# Steps

#: The steps that can be taken in the middle of another.
_NESTED: dict[str, dict[str, Any]] = {
    "submit": {"parts": Ref(boundaries.inputs_at_the_threshold, _PARTS), **_RUN},
    "compact": {"retain": Sometimes(0.9, Ref(boundaries.budgets, _COUNT)), **_SUMMARY},
    "rewind": {"back": Sometimes(0.4, _count(0, 1, 2))},
    "resume": _RUN,
    "notify": {"text": _TEXT},
    "interfere": _INTERFERENCE,
}
_ANY_NESTED = OneOf(*({"op": name, **fields} for name, fields in _NESTED.items()))
_MEANWHILE = {"meanwhile": Sometimes(0.5, ListOf(_ANY_NESTED))}
# `mishaps` comes last in a step, since its write numbers depend on all the other fields.
_MISHAPS = {"mishaps": Sometimes(0.3, ListOf(_MISHAP))}

STEPS: dict[str, dict[str, Any]] = _NESTED | {
    **{name: _NESTED[name] | _MISHAPS for name in ("submit", "resume")},
    **{name: _NESTED[name] | _MEANWHILE | _MISHAPS for name in ("compact", "rewind")},
    "restart": {
        "settings": Sometimes(0.9, _SETTINGS),
        "seed": Sometimes(0.15, _SEED),
        "fork_at": Sometimes(0.2, Ref(boundaries.turns, _COUNT)),
        "segment": Sometimes(0.1, _count(0, 1)),
        "blank": Sometimes(0.2, _FLAG),
        "stuck_ids": Sometimes(0.2, _FLAG),
    },
    "misuse": {"argument": OneOf(*ops.MISUSES)},
}


def with_an_earlier_mishap(op: Op) -> Iterator[Op]:
    """With fewer writes before it, the same write has a lower number."""
    if len(op.get("mishaps", ())) != 1:
        return
    [mishap] = op["mishaps"]
    for write in range(1, min(mishap["write"], 6)):
        for name in ("replies", "hooks", "meanwhile"):
            if name in op:
                yield without(op, name) | {"mishaps": [mishap | {"write": write}]}
