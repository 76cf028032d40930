"""Responses API input items. A store may refuse any other JSON."""

from typing import Any

from sessioncheck.contracts.openai import javascript
from sessioncheck.spec import Float, Int, Json, ListOf, OneOf, Optional, Payload, Text
from sessioncheck.spec.languages import ByLanguage, is_javascript

# The SDK gives the fake id to every item that comes from a Chat Completions model.
_ID = OneOf("__fake_id__", "id_{n}")
_SCORE = Float([1.0, 0.0, -0.0, 0.5, 0.1 + 0.2, 1 / 3, 1e-7, 5e-324])
_INPUT_PART = OneOf(
    {"type": "input_text", "text": Text()},
    {"type": "input_image", "detail": "auto", "file_id": None, "image_url": Text()},
)
_CITATION = {"type": "file_citation", "file_id": "f", "filename": "f", "index": Int(0)}
_LOGPROB = {"token": "a", "logprob": -0.25, "bytes": [97], "top_logprobs": []}
_OUTPUT_PART = OneOf(
    {
        "type": "output_text",
        "text": Text(),
        "annotations": ListOf(_CITATION),
        "logprobs": ListOf(_LOGPROB),
    },
    {"type": "refusal", "refusal": Text()},
)
_ANSWER = {"type": "message", "role": "assistant"}
_RESULT = {"score": _SCORE, "attributes": OneOf({"n": Int(), "yes": True, "no": False}, {})}
_KINDS = OneOf(
    {"role": OneOf("user", "assistant", "system", "developer"), "content": Text()},
    {"type": "message", "role": "user", "content": ListOf(_INPUT_PART)},
    {**_ANSWER, "status": "completed", "id": _ID, "content": ListOf(_OUTPUT_PART)},
    {
        "type": "function_call",
        "call_id": "c1",
        "name": "f",
        "arguments": OneOf(Text(), '{"b": 1.0,  "a": [ ]}'),
    },
    {"type": "function_call_output", "call_id": "c1", "output": Text(), "id": Optional(None)},
    {"type": "function_call_output", "call_id": "c1", "output": ListOf(_INPUT_PART)},
    {
        "type": "reasoning",
        "id": _ID,
        "summary": ListOf({"type": "summary_text", "text": Text()}),
        "encrypted_content": OneOf(None, Text()),
    },
    {
        "type": "file_search_call",
        "id": _ID,
        "status": "completed",
        "queries": ListOf(Text()),
        "results": ListOf(_RESULT),
    },
    {"type": "item_reference", "id": _ID},
    {"role": "user", "content": "a", "provider_data": Json()},
)
#: The fields that each type of item must have.
_REQUIRED = {
    "message": ("role", "content"),
    "function_call": ("call_id", "name", "arguments"),
    "function_call_output": ("call_id", "output"),
    "reasoning": ("id", "summary"),
    "file_search_call": ("id", "queries", "status"),
    "item_reference": ("id",),
}


def _is_item(value: Any, details: Any) -> bool:
    """Whether it is enough of an item that a store which looks into items can take it."""
    required = javascript.REQUIRED if is_javascript(details) else _REQUIRED
    if not isinstance(value, dict) or value.get("type", "message") not in required:
        return False
    content = value.get("content", "")
    parts = content if isinstance(content, list) else []
    return (
        all(value.get(name) is not None for name in required[value.get("type", "message")])
        and isinstance(content, str | list)
        and all(isinstance(part, dict) and "type" in part for part in parts)
    )


def _call(number: int) -> Any:
    call = {"type": "function_call", "id": "__fake_id__", "call_id": f"call_{number}"}
    return call | {"name": "get_weather", "arguments": '{"city": "Kyoto"}'}


def _output(number: int) -> Any:
    return {"type": "function_call_output", "call_id": f"call_{number}", "output": "rain"}


def _answer(text: str) -> Any:
    content = [{"type": "output_text", "text": text, "annotations": []}]
    return {**_ANSWER, "id": "__fake_id__", "status": "completed", "content": content}


_IMAGE = {
    "type": "input_image",
    "detail": "auto",
    "image_url": "data:image/png;base64,iVBORw0KGgo=",
}
#: Parallel calls whose results come in the other order, an image, and a call that is never
#: answered.
_CONVERSATION = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "Will it rain?"},
    {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "gAAAAA=="},
    *(_call(1), _call(2), _output(2), _output(1), _answer("Yes.")),
    {"role": "user", "content": [{"type": "input_text", "text": "And here?"}, _IMAGE]},
    *(_call(1), _output(1), _answer("Yes.")),
    {"role": "user", "content": "Will it rain?"},
    _call(3),
]

_PLAIN = {"role": "user", "content": "message {n}"}
ITEM = Payload(
    ByLanguage(_KINDS, javascript.KINDS),
    plain=_PLAIN,
    typical=lambda details: javascript.CONVERSATION if is_javascript(details) else _CONVERSATION,
    valid=_is_item,
    refusable=lambda item: "provider_data" in item,
    keep=["type", "role", "unserialisable"],
)
PLAIN_ITEM = Payload(_PLAIN, valid=_is_item, keep=["type", "role"])
