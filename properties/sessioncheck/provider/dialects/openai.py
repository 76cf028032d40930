"""What OpenAI's two dialects have in common."""

from collections.abc import Sequence

from sessioncheck.provider.dialects.dialect import Dialect, only_name
from sessioncheck.provider.request import Json, Role, Tool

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


def offered_tools(body: Json) -> tuple[Tool, ...]:
    """Chat nests a function's fields under `function`, and Responses does not."""
    functions = [t.get("function", t) for t in body.get("tools") or () if t["type"] == "function"]
    return tuple(Tool(each["name"], each.get("parameters") or {}) for each in functions)


def forced_tool(body: Json, tools: Sequence[Tool]) -> str | None:
    choice = body.get("tool_choice")
    if isinstance(choice, dict) and choice["type"] == "function":
        return str(choice.get("function", choice)["name"])
    return only_name(tools) if choice == "required" else None


def most_calls(body: Json) -> int | None:
    if body.get("tool_choice") == "none":
        return 0
    return 1 if body.get("parallel_tool_calls") is False else None


def answer_schema(form: Json | None) -> Json | None:
    if not form or form["type"] == "text":
        return None
    return form.get("json_schema", form).get("schema") or {}
