"""The items of the SDK for JavaScript, which has a format of its own: its `AgentInputItem`."""

from typing import Any

from sessioncheck.spec import Json, ListOf, OneOf, Optional, Text

# The SDK gives the fake id to every item that comes from a Chat Completions model.
_ID = OneOf("FAKE_ID", "id_{n}")
_INPUT_PART = OneOf(
    {"type": "input_text", "text": Text()},
    {"type": "input_image", "image": OneOf(Text(), {"id": "file-1"}), "detail": "auto"},
    {"type": "input_file", "file": OneOf(Text(), {"url": Text()}), "filename": Text()},
    {"type": "audio", "audio": "UklGRg==", "format": None, "transcript": OneOf(None, Text())},
)
_OUTPUT_PART = OneOf(
    {"type": "output_text", "text": Text(), "providerData": Optional({"annotations": []})},
    {"type": "refusal", "refusal": Text()},
)
_ANSWER = {"type": "message", "role": "assistant"}
_OF_A_CALL = {"callId": "c1", "name": "f", "status": "completed"}
KINDS = OneOf(
    {"role": OneOf("user", "system"), "content": Text()},
    {"type": "message", "role": "user", "content": ListOf(_INPUT_PART)},
    {**_ANSWER, "status": "completed", "id": _ID, "content": ListOf(_OUTPUT_PART)},
    {"type": "function_call", **_OF_A_CALL, "arguments": OneOf(Text(), '{"b": 1.0,  "a": [ ]}')},
    {
        "type": "function_call_result",
        **_OF_A_CALL,
        "output": OneOf({"type": "text", "text": Text()}, Text(), ListOf(_INPUT_PART)),
    },
    {
        "type": "reasoning",
        "id": _ID,
        "content": ListOf({"type": "input_text", "text": Text()}),
        "providerData": {"encrypted_content": OneOf(None, Text())},
    },
    {
        "type": "hosted_tool_call",
        "id": _ID,
        "name": "file_search_call",
        "status": "completed",
        "providerData": {"results": Json()},
    },
    {"type": "compaction", "encrypted_content": Text()},
)
#: The fields that each type of item must have.
REQUIRED = {
    "message": ("role", "content"),
    "function_call": ("callId", "name", "arguments"),
    "function_call_result": ("callId", "name", "status", "output"),
    "reasoning": ("content",),
    "hosted_tool_call": ("name",),
    "compaction": ("encrypted_content",),
}


def _call(number: int) -> Any:
    call = {"type": "function_call", "id": "FAKE_ID", "callId": f"call_{number}"}
    return call | {"name": "get_weather", "status": "completed", "arguments": '{"city":"Kyoto"}'}


def _result(number: int) -> Any:
    result = {"type": "function_call_result", "callId": f"call_{number}", "name": "get_weather"}
    return result | {"status": "completed", "output": {"type": "text", "text": "rain"}}


_YES = {
    **_ANSWER,
    "id": "FAKE_ID",
    "status": "completed",
    "content": [{"type": "output_text", "text": "Yes."}],
}
_IMAGE = {"type": "input_image", "image": "data:image/png;base64,iVBORw0KGgo="}
#: Parallel calls whose results come in the other order, an image, and a call that is never
#: answered.
CONVERSATION = [
    {"role": "system", "content": "Be brief."},
    {"type": "message", "role": "user", "content": "Will it rain?"},
    {"type": "reasoning", "id": "rs_1", "content": [], "providerData": {"encrypted_content": "gA"}},
    *(_call(1), _call(2), _result(2), _result(1), _YES),
    {"role": "user", "content": [{"type": "input_text", "text": "And here?"}, _IMAGE]},
    *(_call(1), _result(1), _YES),
    {"type": "message", "role": "user", "content": "Will it rain?"},
    _call(3),
]
