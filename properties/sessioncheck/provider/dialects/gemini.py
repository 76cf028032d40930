"""Google's generateContent."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from sessioncheck.provider.dialects.dialect import (
    Dialect,
    event,
    halves,
    new_id,
    only_name,
    usage_of,
)
from sessioncheck.provider.request import Json, Message, Reply, Request, Tool, ToolCall, ToolResult

_STATUSES = {
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    503: "UNAVAILABLE",
    504: "DEADLINE_EXCEEDED",
}
# What these hold is the agent's own JSON, and these have the agent's names for keys.
_VERBATIM = ("args", "response", "parametersJsonSchema", "responseJsonSchema", "default")
_NAMED = ("properties", "defs", "$defs")


class Gemini(Dialect):
    name = "gemini"
    paths = (":generateContent", ":streamGenerateContent")
    counting_paths = (":countTokens",)

    def read(self, path: str, body: Json) -> Request:
        body = _in_camel_case(body)
        contents = _listed(body["contents"])
        tools = tuple(
            Tool(each["name"], each.get("parametersJsonSchema") or each.get("parameters") or {})
            for tool in _listed(body.get("tools"))
            for each in _listed(tool.get("functionDeclarations"))
        )
        choice = (body.get("toolConfig") or {}).get("functionCallingConfig") or {}
        mode, names = choice.get("mode", "AUTO").upper(), choice.get("allowedFunctionNames")
        allowed = [tool for tool in tools if not names or tool.name in names]
        return Request(
            self.name,
            _text(body.get("systemInstruction") or {}),
            tuple(message for content in contents for message in _messages(content)),
            tools,
            streamed=path.endswith(":streamGenerateContent"),
            answer_schema=_answer_schema(body.get("generationConfig") or {}),
            forced_tool=only_name(allowed) if mode == "ANY" else None,
            most_calls=0 if mode == "NONE" else None,
            refusal=next(_refusals(contents), None),
        )

    def write(self, request: Request, reply: Reply, body: Json) -> Json:
        calls: list[Json] = [
            {"functionCall": {"id": call.id, "name": call.name, "args": call.arguments}}
            for call in reply.calls
        ]
        content = {"role": "model", "parts": calls or [{"text": reply.text}]}
        read, written = usage_of(request, reply)
        return {
            "responseId": new_id(""),
            "modelVersion": "scripted",
            "candidates": [{"index": 0, "content": content, "finishReason": "STOP"}],
            "usageMetadata": {
                "promptTokenCount": read,
                "candidatesTokenCount": written,
                "totalTokenCount": read + written,
            },
        }

    def stream(self, whole: Json, body: Json) -> Iterator[bytes]:
        [candidate] = whole["candidates"]
        parts = candidate["content"]["parts"]
        # Calls come whole, and the reason to finish comes after them.
        first, last = parts, [{"text": ""}]
        if "text" in parts[0]:
            first, last = ([{"text": piece}] for piece in halves(parts[0]["text"]))
        begun = {"index": 0, "content": {"role": "model", "parts": first}}
        yield event({**whole, "candidates": [begun]})
        ended = {**candidate, "content": {"role": "model", "parts": last}}
        yield event({**whole, "candidates": [ended]})

    def error(self, status: int, message: str) -> Json:
        name = _STATUSES.get(status, "INTERNAL" if status >= 500 else "INVALID_ARGUMENT")
        return {"error": {"code": status, "message": message, "status": name}}

    def count(self, tokens: int) -> Json:
        return {"totalTokens": tokens}


def _in_camel_case(value: Any) -> Any:
    """The provider takes each field in either case, and its own client mixes them."""
    if isinstance(value, list):
        return [_in_camel_case(each) for each in value]
    if not isinstance(value, dict):
        return value
    fields = {}
    for key, field in value.items():
        name = re.sub(r"_(.)", lambda found: found[1].upper(), key)
        if name in _NAMED and field:
            fields[name] = {own: _in_camel_case(schema) for own, schema in field.items()}
        elif field is not None:
            fields[name] = field if name in _VERBATIM else _in_camel_case(field)
    return fields


def _listed(value: Any) -> list[Json]:
    """The provider takes a single value in place of a list."""
    return [value] if isinstance(value, dict) else list(value or ())


def _parts(content: Json, kind: str) -> list[Any]:
    parts = _listed(content.get("parts"))
    return [part[kind] for part in parts if kind in part and not part.get("thought")]


def _text(content: Json) -> str:
    # The pieces of a streamed answer come back as parts, and may split a token.
    return ("" if content.get("role") == "model" else "\n").join(_parts(content, "text"))


def _answer_schema(config: Json) -> Json | None:
    schema: Json | None = config.get("responseJsonSchema") or config.get("responseSchema")
    return schema or ({} if config.get("responseMimeType") == "application/json" else None)


def _messages(content: Json) -> Iterator[Message]:
    results = _parts(content, "functionResponse")
    for result in results:
        text = json.dumps(result.get("response", {}), ensure_ascii=False)
        yield Message("tool", results=(ToolResult(result.get("id", ""), text, result["name"]),))
    calls = tuple(
        ToolCall(call.get("id", ""), call["name"], call.get("args", {}))
        for call in _parts(content, "functionCall")
    )
    if _text(content) or calls or not results:
        yield Message(
            "assistant" if content.get("role") == "model" else "user", _text(content), calls
        )


def _refusals(contents: Sequence[Json]) -> Iterator[str]:
    if not contents:
        yield "`contents` is empty."
    waiting: list[str] = []
    has_user_spoken = False
    for place, content in enumerate(contents):
        if not content.get("parts"):
            yield f"contents[{place}] has no parts."
        if content.get("role") == "model":
            # A streamed answer is often kept as several contents, which make one turn.
            waiting += [call["name"] for call in _parts(content, "functionCall")]
            if waiting and not has_user_spoken:
                yield f"The call of {waiting[0]} follows neither a user's turn nor a result."
            continue
        results = len(_parts(content, "functionResponse"))
        if results and not waiting:
            yield f"contents[{place}] has a result, but the turn before it has no call."
        if results != len(waiting):
            yield _mismatch(waiting, results)
        waiting, has_user_spoken = [], True
    if waiting:
        yield _mismatch(waiting, 0)


def _mismatch(calls: Sequence[str], results: int) -> str:
    names = ", ".join(calls)
    return f"Each call of a turn ({names}) needs one result in the next turn, which has {results}."
