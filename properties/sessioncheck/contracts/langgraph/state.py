"""What the state of a Python application holds besides JSON, by the name of a channel."""

from typing import Any

_UUID = {"$uuid": "550e8400-e29b-41d4-a716-446655440000"}
_PRICE = {"$decimal": "19.990000000000000000010"}
OBJECTS: dict[str, Any] = {
    "enum": {"$enum": "Colour.RED"},
    "decimal": _PRICE,
    "tuple": ["$tuple", "a", 1],
    "set": {"$set": ["a", "b"]},
    "frozenset": {"$frozenset": [1, 2]},
    "deque": {"$deque": [2, 1]},
    "numbered": {"$numbered": [[1, "a"]]},
    "bytes": {"$bytes": "00ff80"},
    "uuid": _UUID,
    "datetime": {"$datetime": "2024-02-29T12:00:00.000001+02:00"},
    "naive_datetime": {"$datetime": "2024-02-29T12:00:00.000001"},
    "date": {"$date": "2024-02-29"},
    "time": {"$time": "12:00:00.000001"},
    "timedelta": {"$timedelta": 86400.5},
    "path": {"$path": "notes/a.txt"},
    "dataclass": {"$dataclass": {"item": "tea", "price": _PRICE}},
    "namedtuple": {"$namedtuple": {"x": 1, "y": 2.0}},
    "model": {"$model": {"run_id": _UUID}},
    "document": {"$document": {"type": "Document", "page_content": "a", "metadata": {"page": 1}}},
}
#: Values that pass for JSON scalars, which a saver may keep apart from its serializer.
SCALARS: list[dict[str, Any]] = [
    {"str_enum": {"$enum": "Role.ADMIN"}, "int_enum": {"$enum": "Priority.HIGH"}},
    {"inf": {"$float": "inf"}, "minus_inf": {"$float": "-inf"}, "nan": {"$float": "nan"}},
    {"large_float": 1.5e18, "largest_float": 1.7976931348623157e308, "tiny_float": 5e-324},
    {"minus_zero": -0.0},
]
EVERY = OBJECTS | {name: value for group in SCALARS for name, value in group.items()}

_PNG = "iVBORw0KGgo="
CALL = {"type": "tool_call", "id": "call_1", "name": "search", "args": {"query": "tea", "top": 3}}
_CUT_OFF = {"id": "call_2", "name": "search", "args": '{"query'}
_CITATION = {"type": "citation", "url": "https://example.com", "start_index": 0, "end_index": 2}
SHOWN = [
    "a text by itself",
    {"type": "text", "text": "What is this?", "cache_control": {"type": "ephemeral"}},
    {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{_PNG}", "detail": "low"}},
    {"type": "image", "base64": _PNG, "mime_type": "image/png"},
    {"type": "image", "url": "https://example.com/a.png"},
    {"type": "audio", "base64": "UklGRg==", "mime_type": "audio/wav"},
    {"type": "video", "file_id": "file-1"},
    {"type": "file", "base64": "JVBERi0=", "mime_type": "application/pdf"},
]
SAID = [
    {"type": "thinking", "thinking": "Hm.", "signature": "c2ln"},
    {"type": "reasoning", "reasoning": "Hm.", "extras": {"signature": "c2ln"}},
    {"type": "text", "text": "Tea.", "annotations": [_CITATION]},
    {"type": "tool_use", "id": "call_1", "name": "search", "input": CALL["args"]},
]
USAGE = {"input_tokens": 9, "output_tokens": 2, "total_tokens": 11}
#: Each class of message: the fields that it needs, and then all its others.
MESSAGES: list[tuple[dict[str, Any], dict[str, Any]]] = [
    ({"type": "system", "content": "Be brief."}, {}),
    ({"type": "human", "content": SHOWN}, {"name": "ann", "additional_kwargs": {"seen": True}}),
    (
        {"type": "ai", "content": SAID, "tool_calls": [CALL]},
        {
            "name": "agent",
            "additional_kwargs": {"refusal": None, "signature": {"$bytes": "00ff80"}},
            "response_metadata": {"model_name": "m", "finish_reason": "tool_calls"},
            "invalid_tool_calls": [_CUT_OFF | {"type": "invalid_tool_call", "error": "cut off"}],
            "usage_metadata": USAGE | {"input_token_details": {"cache_read": 4}},
        },
    ),
    (
        {"type": "tool", "content": SHOWN[1:4], "tool_call_id": "call_1"},
        {"name": "search", "status": "error", "artifact": {"rows": [[1, _PRICE]]}},
    ),
    (
        {
            "type": "AIMessageChunk",
            "content": "Te",
            "tool_calls": [CALL | {"args": {}}],
            "tool_call_chunks": [CALL | {"type": "tool_call_chunk", "args": "{}", "index": 0}],
        },
        {"chunk_position": "last", "usage_metadata": USAGE},
    ),
    ({"type": "chat", "content": "No.", "role": "critic"}, {}),
    ({"type": "function", "content": "3", "name": "add"}, {}),
    ({"type": "remove", "content": ""}, {}),
]
CONVERSATION = [
    {"$message": {"id": f"m{number}"} | needed | others}
    for number, (needed, others) in enumerate(MESSAGES, 1)
]
