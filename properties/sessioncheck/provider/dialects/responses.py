"""OpenAI's Responses, with the responses and items that the provider keeps."""

import json
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from sessioncheck.provider.dialects import openai
from sessioncheck.provider.dialects.dialect import event, halves, new_id, parsed, text_of, usage_of
from sessioncheck.provider.request import Json, Message, Reply, Request, ToolCall, ToolResult


class Responses(openai.OpenAI):
    name = "responses"
    paths = ("/responses",)
    counting_paths = ("/responses/input_tokens",)

    def __init__(self) -> None:
        #: For each stored response, all the items up to its end.
        self._histories: dict[str, list[Json]] = {}
        self._items: dict[str, Json] = {}

    def read(self, path: str, body: Json) -> Request:
        items = self._input(body)
        instructions = Message("system", body.get("instructions") or "")
        form = (body.get("text") or {}).get("format")
        refusal = next(self._refusals(body, items), None)
        return self._request(body, [instructions, *_messages(items)], form, refusal)

    def write(self, request: Request, reply: Reply, body: Json) -> Json:
        output = [_call(call) for call in reply.calls] or [_answer(reply.text)]
        identifier = new_id("resp_")
        if body.get("store") is not False:
            self._histories[identifier] = [*self._input(body), *output]
            self._items.update({item["id"]: item for item in output})
        read, written = usage_of(request, reply)
        return {
            "id": identifier,
            "object": "response",
            "created_at": int(time.time()),
            "status": "completed",
            "error": None,
            "incomplete_details": None,
            "model": body.get("model", "scripted"),
            "output": output,
            "previous_response_id": body.get("previous_response_id"),
            "parallel_tool_calls": body.get("parallel_tool_calls") is not False,
            "text": body.get("text") or {"format": {"type": "text"}},
            "tool_choice": body.get("tool_choice") or "auto",
            "tools": body.get("tools") or [],
            "usage": {
                "input_tokens": read,
                "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
                "output_tokens": written,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": read + written,
            },
        }

    def stream(self, whole: Json, body: Json) -> Iterator[bytes]:
        for number, (kind, fields) in enumerate(_events(whole)):
            data = {"type": f"response.{kind}", "sequence_number": number, **fields}
            yield event(data, named=True)

    def count(self, tokens: int) -> Json:
        return {"object": "response.input_tokens", "input_tokens": tokens}

    def _input(self, body: Json) -> list[Json]:
        given = body.get("input") or []
        if isinstance(given, str):
            given = [{"role": "user", "content": given}]
        known = [self._items.get(i["id"], i) if _kind(i) == "item_reference" else i for i in given]
        return [*self._histories.get(body.get("previous_response_id") or "", ()), *known]

    def _refusals(self, body: Json, items: Sequence[Json]) -> Iterator[str]:
        previous = body.get("previous_response_id")
        if previous and previous not in self._histories:
            yield f"No response {previous} is stored."
        if body.get("conversation"):
            yield f"No conversation {body['conversation']} is stored: the scripted model has none."
        if not items and not body.get("prompt"):
            yield "`input` is empty."
        for identifier, times in Counter(item.get("id") for item in items).items():
            if identifier and times > 1:
                yield f"The item {identifier} is there {times} times."
        calls: list[str] = []
        results = set()
        for item in items:
            if _kind(item) == "item_reference":
                yield f"No item {item['id']} is stored."
            elif _kind(item) == "function_call":
                calls.append(item["call_id"])
            elif _kind(item) == "function_call_output":
                results.add(item["call_id"])
                if item["call_id"] not in calls:
                    yield f"There is a result for {item['call_id']}, but no such call before it."
        for call in calls:
            if call not in results:
                yield f"The tool call {call} has no result."


def _kind(item: Json) -> str:
    return item.get("type") or ("message" if "role" in item else "item_reference")


def _messages(items: Sequence[Json]) -> list[Message]:
    messages: list[Message] = []
    for item in items:
        if _kind(item) == "message":
            messages.append(Message(openai.ROLES[item["role"]], text_of(item["content"])))
        elif _kind(item) == "function_call_output":
            result = ToolResult(item["call_id"], text_of(item["output"]))
            messages.append(Message("tool", results=(result,)))
        elif _kind(item) == "function_call":
            call = ToolCall(item["call_id"], item["name"], parsed(item["arguments"]))
            is_parallel = messages and messages[-1].calls
            last = messages.pop() if is_parallel else Message("assistant")
            messages.append(replace(last, calls=(*last.calls, call)))
    return messages


def _call(call: ToolCall) -> Json:
    return {
        "type": "function_call",
        "id": new_id("fc_"),
        "status": "completed",
        "call_id": call.id,
        "name": call.name,
        "arguments": json.dumps(call.arguments),
    }


def _answer(text: str) -> Json:
    return {
        "type": "message",
        "id": new_id("msg_"),
        "status": "completed",
        "role": "assistant",
        "content": [{"type": "output_text", "text": text, "annotations": [], "logprobs": []}],
    }


def _events(whole: Json) -> Iterator[tuple[str, Json]]:
    begun: Json = {"response": {**whole, "status": "in_progress", "output": [], "usage": None}}
    yield "created", begun
    yield "in_progress", begun
    for index, item in enumerate(whole["output"]):
        is_call = item["type"] == "function_call"
        empty: Json = {"arguments": ""} if is_call else {"content": []}
        added = {**item, **empty, "status": "in_progress"}
        yield "output_item.added", {"output_index": index, "item": added}
        place = {"output_index": index, "item_id": item["id"]}
        yield from _call_events(item, place) if is_call else _text_events(item, place)
        yield "output_item.done", {"output_index": index, "item": item}
    yield "completed", {"response": whole}


def _call_events(item: Json, place: Json) -> Iterator[tuple[str, Json]]:
    for piece in halves(item["arguments"]):
        yield "function_call_arguments.delta", {**place, "delta": piece}
    done = {**place, "name": item["name"], "arguments": item["arguments"]}
    yield "function_call_arguments.done", done


def _text_events(item: Json, place: Json) -> Iterator[tuple[str, Json]]:
    [part] = item["content"]
    place = {**place, "content_index": 0}
    yield "content_part.added", {**place, "part": {**part, "text": ""}}
    for piece in halves(part["text"]):
        yield "output_text.delta", {**place, "delta": piece, "logprobs": []}
    yield "output_text.done", {**place, "text": part["text"], "logprobs": []}
    yield "content_part.done", {**place, "part": part}
