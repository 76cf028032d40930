"""A `ChatMessage`, and how a trace spells one."""

import base64
from typing import Any

from sessioncheck.spec import Json, ListOf, OneOf, Payload, Text

IMPORTS = ("llama_index.core.llms", "llama_index.core.tools")

_TEXT = {"block_type": "text", "text": Text()}
_CALL = {
    "block_type": "tool_call",
    "tool_call_id": "c{n}",
    "tool_name": "f",
    "tool_kwargs": {"a": Json()},
}
_IMAGE = {"block_type": "image", "url": "https://example.com/a.png", "image_mimetype": "image/png"}
_THOUGHT = {"block_type": "thinking", "content": Text(), "additional_information": {"a": "b"}}
#: A block holds its file as bytes, in base64, in the field that is named after its type.
_FILE_FIELDS = {"image": "image", "audio": "audio", "document": "data"}
_FILE = OneOf(
    {"block_type": "image", "image": "iVBORw0KGgo=", "image_mimetype": "image/png"},
    # Early releases cannot read back an audio block that has no URL.
    {"block_type": "audio", "audio": "UklGRg==", "url": "https://example.com/a", "format": "wav"},
    {
        "block_type": "document",
        "data": "JVBERi0=",
        "document_mimetype": "application/pdf",
        "title": "a",
    },
)
#: What models' clients leave in `additional_kwargs`. A store gets the first as bytes, and the
#: second as pydantic models. A message's own serializer makes this JSON of both, so a store may.
_SIGNATURE = {"thought_signature": "AP+A"}
_SELECTIONS = {"tool_calls": [{"tool_id": "c1", "tool_name": "f", "tool_kwargs": {"a": 1}}]}
MESSAGE = Payload(
    OneOf(
        {
            "role": OneOf("user", "assistant", "system"),
            "blocks": ListOf(_TEXT, least=1),
            "additional_kwargs": {},
        },
        {
            "role": "user",
            "blocks": ListOf(OneOf(_TEXT, _IMAGE, _FILE)),
            "additional_kwargs": {"a": Json()},
        },
        {
            "role": "assistant",
            "blocks": ListOf(OneOf(_THOUGHT, _CALL)),
            "additional_kwargs": OneOf({}, _SIGNATURE, _SELECTIONS),
        },
        {"role": "tool", "blocks": ListOf(_TEXT), "additional_kwargs": {"tool_call_id": Text()}},
    )
)


def to_message(data: Any) -> Any:
    from llama_index.core.llms import ChatMessage
    from llama_index.core.tools import ToolSelection

    message = ChatMessage.model_validate({name: data[name] for name in ("role", "blocks")})
    more = dict(data["additional_kwargs"])
    if "thought_signature" in more:
        more["thought_signature"] = base64.b64decode(more["thought_signature"])
    if "tool_calls" in more:
        more["tool_calls"] = [ToolSelection(**call) for call in more["tool_calls"]]
    if "unserialisable" in data:
        more["unserialisable"] = object()
    message.additional_kwargs = more
    return message


def from_message(message: Any) -> Any:
    if not hasattr(message, "blocks"):
        return f"not a ChatMessage: {message!r:.200}"
    more = dict(message.additional_kwargs)
    if isinstance(more.get("thought_signature"), bytes):
        more["thought_signature"] = base64.b64encode(more["thought_signature"]).decode()
    if isinstance(more.get("tool_calls"), list):
        more["tool_calls"] = [
            call.model_dump() if hasattr(call, "model_dump") else call
            for call in more["tool_calls"]
        ]
    odd = {"unserialisable": more.pop("unserialisable")} if "unserialisable" in more else {}
    blocks = list(map(_from_block, message.blocks))
    return {"role": message.role.value, "blocks": blocks, "additional_kwargs": more, **odd}


def _from_block(block: Any) -> Any:
    fields = {name: value for name, value in block if value is not None}
    if "url" in fields:
        fields["url"] = str(fields["url"])
    name = _FILE_FIELDS.get(block.block_type, "")
    if isinstance(fields.get(name), bytes):
        fields[name] = fields[name].decode("latin-1")
    return fields
