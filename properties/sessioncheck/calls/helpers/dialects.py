"""A model's reply in each provider's words: a text, or calls of an id, a name and arguments."""

import json
import secrets
from collections.abc import Sequence
from typing import Any


def chat(text: str | None, calls: Sequence[Any]) -> dict[str, Any]:
    message: dict[str, Any] = {"role": "assistant", "content": text}
    for id, name, arguments in calls:
        function = {"name": name, "arguments": json.dumps(arguments)}
        call = {"id": id, "type": "function", "function": function}
        message.setdefault("tool_calls", []).append(call)
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    reply = {"id": secrets.token_hex(8), "object": "chat.completion", "created": 1, "model": "any"}
    return reply | {"choices": [choice], "usage": usage}


def chat_stream(text: str | None, calls: Sequence[Any]) -> str:
    chunk: dict[str, Any] = chat(text, calls) | {"object": "chat.completion.chunk"}
    [choice] = chunk["choices"]
    choice["delta"] = choice.pop("message")
    for index, call in enumerate(choice["delta"].get("tool_calls", ())):
        call["index"] = index
    return f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"


def responses(text: str | None, calls: Sequence[Any]) -> dict[str, Any]:
    content: list[Any] = [{"type": "output_text", "text": text, "annotations": []}]
    items = [
        {"type": "function_call", "call_id": id, "name": name, "arguments": json.dumps(arguments)}
        for id, name, arguments in calls
    ] or [{"type": "message", "role": "assistant", "content": content}]
    output = [item | {"id": secrets.token_hex(8), "status": "completed"} for item in items]
    reply = {"id": secrets.token_hex(8), "object": "response", "created_at": 1, "model": "any"}
    settings = {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    return reply | settings | {"status": "completed", "output": output}


def anthropic(text: str | None, calls: Sequence[Any]) -> dict[str, Any]:
    content = [
        {"type": "tool_use", "id": id, "name": name, "input": arguments}
        for id, name, arguments in calls
    ] or [{"type": "text", "text": text}]
    reply = {"id": secrets.token_hex(8), "type": "message", "role": "assistant", "model": "any"}
    ending = {"stop_reason": "tool_use" if calls else "end_turn", "stop_sequence": None}
    return reply | ending | {"content": content, "usage": {"input_tokens": 1, "output_tokens": 1}}
