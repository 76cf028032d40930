"""Transcript entries. To a store they are any JSON object with a `type`."""

from typing import Any

from sessioncheck.spec import Int, Json, ListOf, OneOf, Optional, Payload, Text

#: What a store may call its own columns and fields.
_INTERNAL_NAMES = [
    *("id", "_id", "seq", "_seq", "key", "data", "mtime", "created_at", "ttl", "deleted"),
    *("session_id", "sessionId", "project_key", "subpath", "__proto__", "_meta"),
]
_CHAINED = {
    # Of unequal case and length, so that they sort in no order of appending.
    "uuid": OneOf("u{n}", "U{n}-0"),
    "parentUuid": OneOf(None, "u1"),
    "timestamp": Optional(OneOf("1999-06-01T12:00:00.000Z", "1999-01-01T00:00:00+02:00")),
}
_PART = OneOf(
    {"type": "text", "text": Text()}, {"type": "tool_use", "id": "t1", "name": "f", "input": Json()}
)
_USAGE = {"input_tokens": Int(0), "cost": OneOf(0.1, 1.0)}
_KINDS = OneOf(
    {
        "type": "user",
        **_CHAINED,
        "message": {"role": "user", "content": Text()},
        "cwd": Text(),
        "isSidechain": OneOf(False, True),
    },
    {
        "type": "assistant",
        **_CHAINED,
        "message": {"role": "assistant", "content": ListOf(_PART), "usage": _USAGE},
        "gitBranch": Text(),
    },
    {"type": "custom-title", "customTitle": Text()},
    {"type": "tag", "tag": OneOf(Text(), "")},
    {"type": "summary", "summary": Text(), "leafUuid": "u1"},
    {"type": "mode"},
    {"type": OneOf("system", "progress"), **{name: Optional(Int()) for name in _INTERNAL_NAMES}},
    {"type": "x", "uuid": "x{n}", "data": Json(), "a.b": Optional(Text())},
)


def _is_entry(value: Any) -> bool:
    texts = [value.get("type"), value.get("uuid", "none")] if isinstance(value, dict) else [None]
    return all(isinstance(text, str) and text for text in texts)


def _message(
    role: str, uuid: str, parent: str | None, second: int, content: Any, **more: Any
) -> Any:
    message = {"role": role, "content": content} | ({"id": "msg_1"} if role == "assistant" else {})
    dated = {"timestamp": f"1999-06-01T12:00:{second:02}.000Z", "cwd": f"/{uuid}"}
    return {"type": role, "uuid": uuid, "parentUuid": parent, **dated, "message": message, **more}


def _use(number: int) -> Any:
    return [{"type": "tool_use", "id": f"toolu_{number}", "name": "Read", "input": {"path": "a"}}]


def _result(number: int, content: Any) -> Any:
    return [{"type": "tool_result", "tool_use_id": f"toolu_{number}", "content": content}]


_IMAGE = {
    "type": "image",
    "source": {"type": "base64", "media_type": "image/png", "data": "iVBORw0KGgo="},
}
#: Parallel calls whose results share a parent, a sidechain, an edit that forks the chain, and a
#: compaction that starts a new one. Only the order of appending is right: not time, uuid or link.
_CONVERSATION = [
    _message("user", "m", None, 10, "Read both."),
    _message("assistant", "k", "m", 11, _use(1)),
    _message("assistant", "z", "k", 11, _use(2)),
    _message("user", "c", "z", 13, _result(2, [_IMAGE])),
    _message("user", "b", "z", 12, _result(1, "a")),
    {"type": "tag", "tag": "old"},
    _message(
        "assistant", "y", "b", 14, [{"type": "thinking", "thinking": "", "signature": "c2ln"}]
    ),
    _message("user", "e", "m", 15, "Read one.", isSidechain=True),
    _message("user", "a", "not-here", 9, "Read both.", isMeta=True),
    {"type": "custom-title", "customTitle": "Reading"},
    {
        "type": "system",
        "subtype": "compact_boundary",
        "uuid": "j",
        "parentUuid": None,
        "logicalParentUuid": "y",
    },
    _message("user", "d", "j", 16, "So far.", isCompactSummary=True),
    {"type": "tag", "tag": ""},
    {"type": "tag", "tag": ""},
]

ENTRY = Payload(
    _KINDS,
    plain={"type": "user", "uuid": "n{n}", "customTitle": "t{n}"},
    typical=_CONVERSATION,
    valid=_is_entry,
    keep=["type", "unserialisable"],
)
