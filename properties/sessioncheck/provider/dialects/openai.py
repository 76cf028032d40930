"""What OpenAI's two dialects have in common."""

from collections.abc import Sequence

from sessioncheck.provider.dialects.dialect import Dialect, only_name, split_system
from sessioncheck.provider.request import Json, Message, Request, Role, Tool

ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "assistant": "assistant",
}


class OpenAI(Dialect):
    def error(self, status: int, message: str) -> Json:
        kind = "server_error" if status >= 500 else "invalid_request_error"
        code = "rate_limit_exceeded" if status == 429 else None
        return {"error": {"message": message, "type": kind, "param": None, "code": code}}

    def _request(
        self, body: Json, said: Sequence[Message], form: Json | None, refusal: str | None
    ) -> Request:
        system, messages = split_system(said)
        tools = _offered_tools(body)
        return Request(
            self.name,
            system,
            messages,
            tools,
            streamed=bool(body.get("stream")),
            answer_schema=_answer_schema(form),
            forced_tool=_forced_tool(body, tools),
            most_calls=_most_calls(body),
            refusal=refusal,
        )


def _offered_tools(body: Json) -> tuple[Tool, ...]:
    """Chat nests a function's fields under `function`, and Responses does not."""
    functions = [t.get("function", t) for t in body.get("tools") or () if t["type"] == "function"]
    return tuple(Tool(each["name"], each.get("parameters") or {}) for each in functions)


def _forced_tool(body: Json, tools: Sequence[Tool]) -> str | None:
    choice = body.get("tool_choice")
    if isinstance(choice, dict) and choice["type"] == "function":
        return str(choice.get("function", choice)["name"])
    return only_name(tools) if choice == "required" else None


def _most_calls(body: Json) -> int | None:
    if body.get("tool_choice") == "none":
        return 0
    return 1 if body.get("parallel_tool_calls") is False else None


def _answer_schema(form: Json | None) -> Json | None:
    if not form or form["type"] == "text":
        return None
    return form.get("json_schema", form).get("schema") or {}
