"""OpenAI's Chat Completions."""

import json
import time
from collections.abc import Iterator, Sequence

from sessioncheck.provider.dialects import openai
from sessioncheck.provider.dialects.dialect import event, halves, new_id, parsed, text_of, usage_of
from sessioncheck.provider.request import Json, Message, Reply, Request, ToolCall, ToolResult


class Chat(openai.OpenAI):
    name = "chat"
    paths = ("/chat/completions",)

    def read(self, path: str, body: Json) -> Request:
        messages = [_message(each) for each in body["messages"]]
        refusal = next(_refusals(body["messages"]), None)
        return self._request(body, messages, body.get("response_format"), refusal)

    def write(self, request: Request, reply: Reply, body: Json) -> Json:
        message: Json = {"role": "assistant", "content": reply.text or None, "refusal": None}
        if reply.calls:
            message = {**message, "tool_calls": [_call(call) for call in reply.calls]}
        reason = "tool_calls" if reply.calls else "stop"
        read, written = usage_of(request, reply)
        return {
            "id": new_id("chatcmpl-"),
            "object": "chat.completion",
            "created": int(time.time()),
            "model": body.get("model", "scripted"),
            "choices": [{"index": 0, "message": message, "finish_reason": reason}],
            "usage": {
                "prompt_tokens": read,
                "completion_tokens": written,
                "total_tokens": read + written,
            },
        }

    def stream(self, whole: Json, body: Json) -> Iterator[bytes]:
        head = {**whole, "object": "chat.completion.chunk", "usage": None}
        [choice] = whole["choices"]
        for delta in _deltas(choice["message"]):
            yield event({**head, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]})
        last = {"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}
        end = event({**head, "choices": [last]})
        if (body.get("stream_options") or {}).get("include_usage"):
            end += event({**head, "choices": [], "usage": whole["usage"]})
        yield end + b"data: [DONE]\n\n"


def _message(message: Json) -> Message:
    text = text_of(message.get("content"))
    if message["role"] in ("tool", "function"):
        return Message("tool", results=(ToolResult(message.get("tool_call_id", ""), text),))
    calls = tuple(
        ToolCall(call["id"], call["function"]["name"], parsed(call["function"]["arguments"]))
        for call in message.get("tool_calls") or ()
    )
    return Message(openai.ROLES[message["role"]], text, calls)


def _refusals(messages: Sequence[Json]) -> Iterator[str]:
    if not messages:
        yield "`messages` is empty."
    waiting: list[str] = []
    for place, message in enumerate(messages):
        calls = message.get("tool_calls")
        if calls == []:
            yield f"messages[{place}] has an empty list of `tool_calls`."
        may_be_empty = calls or message.get("function_call") or message.get("audio")
        if message.get("content") is None and not may_be_empty and message["role"] != "function":
            yield f"messages[{place}] has no `content`."
        if message["role"] != "tool":
            yield from _unanswered(waiting)
            waiting = [call["id"] for call in calls or ()]
        elif message["tool_call_id"] in waiting:
            waiting = [each for each in waiting if each != message["tool_call_id"]]
        else:
            yield (
                f"messages[{place}] is a result for {message['tool_call_id']}, "
                "but no such call waits for one just before it."
            )
    yield from _unanswered(waiting)


def _unanswered(calls: Sequence[str]) -> Iterator[str]:
    for call in calls:
        yield f"The tool call {call} is not followed by its result."


def _call(call: ToolCall) -> Json:
    function = {"name": call.name, "arguments": json.dumps(call.arguments)}
    return {"id": call.id, "type": "function", "function": function}


def _deltas(message: Json) -> Iterator[Json]:
    yield {"role": "assistant", "content": "" if message["content"] else None}
    if message["content"]:
        for piece in halves(message["content"]):
            yield {"content": piece}
    for index, call in enumerate(message.get("tool_calls", ())):
        first, second = halves(call["function"]["arguments"])
        function = {**call["function"], "arguments": first}
        yield {"tool_calls": [{**call, "index": index, "function": function}]}
        yield {"tool_calls": [{"index": index, "function": {"arguments": second}}]}
