"""The tools that a script can call, and the results that they give."""

import json
from typing import NoReturn

from sessionspec.pod.values import ACTS, SCRIPTED_ERROR, UNSTORABLE, wrong_type
from sessionspec.values import Json, exactly

#: So many calls of one response can wait for each other.
AT_ONCE = 32
_ERRORS = {"broken": SCRIPTED_ERROR, "wrong": wrong_type("tool"), "unstorable": UNSTORABLE}
#: `echo` returns its arguments. `meet` waits for the other calls of it, and says where it ran.
TOOLS = ("echo", "meet", *_ERRORS, *ACTS)


def result(call: Json, summary: str, **fields: Json) -> Json:
    return {"kind": "tool_result", "call_id": call["call_id"], "summary": summary, **fields}


def problem(call: Json) -> str | None:
    """Why the call reaches neither a hook nor a tool."""
    if call["name"] not in TOOLS:
        return f"Unknown tool: {call['name']}"
    try:
        arguments(call)
    except (ValueError, RecursionError):
        return "The arguments are not valid JSON"
    return None


def arguments(call: Json) -> Json:
    def refuse(constant: str) -> NoReturn:
        raise ValueError(constant)

    return json.loads(call["arguments"], parse_constant=refuse) if call["arguments"] else {}


def executed(call: Json, *, alone: bool) -> Json:
    """The result of a call that runs."""
    match call["name"]:
        case "echo":
            return result(call, "echoed", content=exactly(arguments(call)))
        case "meet":
            return result(call, "ran in the caller's thread" if alone else "ran beside the others")
        case name if name in _ERRORS:
            return result(call, _ERRORS[name], is_error=True)
    return result(call, "done")
