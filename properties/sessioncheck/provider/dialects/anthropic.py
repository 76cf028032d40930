"""Anthropic's Messages."""

import json
from collections.abc import Iterator, Sequence
from itertools import groupby

from sessioncheck.provider.dialects.dialect import (
    Dialect,
    event,
    halves,
    new_id,
    only_name,
    split_system,
    text_of,
    usage_of,
)
from sessioncheck.provider.request import (
    Json,
    Message,
    Reply,
    Request,
    Role,
    Tool,
    ToolCall,
    ToolResult,
)

_ROLES: dict[str, Role] = {"user": "user", "assistant": "assistant", "system": "system"}
_ERRORS = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}
_NOT_TEXT = ("tool_use", "tool_result", "thinking", "redacted_thinking")


class Anthropic(Dialect):
    name = "anthropic"
    paths = ("/messages",)
    counting_paths = ("/messages/count_tokens",)

    def read(self, path: str, body: Json) -> Request:
        said = [message for each in body["messages"] for message in _messages(each)]
        system, messages = split_system([Message("system", text_of(body.get("system"))), *said])
        offered = body.get("tools") or ()
        tools = tuple(Tool(t["name"], t["input_schema"]) for t in offered if "input_schema" in t)
        choice = body.get("tool_choice") or {"type": "auto"}
        most_calls = 1 if choice.get("disable_parallel_tool_use") else None
        form = (body.get("output_config") or {}).get("format") or body.get("output_format")
        return Request(
            self.name,
            system,
            messages,
            tools,
            streamed=bool(body.get("stream")),
            answer_schema=form["schema"] if form else None,
            forced_tool=only_name(tools) if choice["type"] == "any" else choice.get("name"),
            most_calls=0 if choice["type"] == "none" else most_calls,
            refusal=next(_refusals(body["messages"]), None),
        )

    def write(self, request: Request, reply: Reply, body: Json) -> Json:
        calls = [
            {"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}
            for call in reply.calls
        ]
        read, written = usage_of(request, reply)
        return {
            "id": new_id("msg_"),
            "type": "message",
            "role": "assistant",
            "model": body.get("model", "scripted"),
            "content": calls or [{"type": "text", "text": reply.text}],
            "stop_reason": "tool_use" if calls else "end_turn",
            "stop_sequence": None,
            "usage": {"input_tokens": read, "output_tokens": written},
        }

    def stream(self, whole: Json, body: Json) -> Iterator[bytes]:
        return (event(each, named=True) for each in _events(whole))

    def error(self, status: int, message: str) -> Json:
        kind = _ERRORS.get(status, "api_error" if status >= 500 else "invalid_request_error")
        return {"type": "error", "error": {"type": kind, "message": message}}


def _blocks(message: Json) -> Sequence[Json]:
    content = message["content"]
    if isinstance(content, str):
        return [{"type": "text", "text": content}] if content else []
    return list(content)


def _messages(message: Json) -> Iterator[Message]:
    blocks = _blocks(message)
    results = [block for block in blocks if block["type"] == "tool_result"]
    for block in results:
        result = ToolResult(block["tool_use_id"], text_of(block.get("content")))
        yield Message("tool", results=(result,))
    text = text_of([block for block in blocks if block["type"] not in _NOT_TEXT])
    calls = tuple(
        ToolCall(b["id"], b["name"], b["input"]) for b in blocks if b["type"] == "tool_use"
    )
    if text or calls or not results:
        yield Message(_ROLES[message["role"]], text, calls)


def _refusals(messages: Sequence[Json]) -> Iterator[str]:
    if not messages:
        yield "`messages` is empty."
    for place, message in enumerate(messages):
        is_prefill = place == len(messages) - 1 and message["role"] == "assistant"
        blocks = _blocks(message)
        if not blocks and not is_prefill:
            yield f"messages[{place}] has no content."
        if any(block["type"] == "text" and not block["text"].strip() for block in blocks):
            yield f"messages[{place}] has a block of text that is empty."
    seen = set()
    waiting: list[str] = []
    # The provider joins neighbouring messages of one role into one turn.
    for role, turn in groupby(messages, lambda message: message["role"]):
        blocks = [block for message in turn for block in _blocks(message)]
        for block in blocks:
            if block["type"] != "tool_result":
                yield from _unanswered(waiting)
            elif role == "user" and block["tool_use_id"] in waiting:
                waiting.remove(block["tool_use_id"])
            else:
                yield (
                    f"There is a result for {block['tool_use_id']}, "
                    "but no such call waits for one in the turn before."
                )
        yield from _unanswered(waiting)
        waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
        for call in waiting:
            if call in seen:
                yield f"The tool call {call} is there twice."
            seen.add(call)
    yield from _unanswered(waiting)


def _unanswered(calls: Sequence[str]) -> Iterator[str]:
    for call in calls:
        yield f"The tool call {call} has no result at the start of the next turn."


def _events(whole: Json) -> Iterator[Json]:
    yield {"type": "message_start", "message": {**whole, "content": [], "stop_reason": None}}
    for index, block in enumerate(whole["content"]):
        if block["type"] == "text":
            empty = {**block, "text": ""}
            deltas = [{"type": "text_delta", "text": piece} for piece in halves(block["text"])]
        else:
            empty = {**block, "input": {}}
            pieces = halves(json.dumps(block["input"]))
            deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    end = {"stop_reason": whole["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": end, "usage": whole["usage"]}
    yield {"type": "message_stop"}
