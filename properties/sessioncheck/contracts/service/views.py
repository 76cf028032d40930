"""How a trace spells what a service holds. The model's side and the native calls both use this."""

from typing import Any

DEFAULT_LIMIT = 10
#: The moment from which an event's `at` counts. It is in the past, and the same in every process.
EPOCH = 1_750_000_000
#: The name in the state under which a poisoned write holds its unserialisable object.
POISON = "unserialisable"
#: The error of a framework's call that raised, for no reason that its adapter knows.
FAILED = "failed"
SCRIBBLED = "scribbled"
#: What trpc's summariser puts before the model's answer.
SUMMARY_PREAMBLE = "Previous conversation summary: "


def role_of(event: Any) -> str:
    role: str = event.get("role", "user" if event["author"] == "user" else "model")
    return role


def batch_of(op: Any) -> list[Any]:
    """The events of `append_many`. Their ids sort otherwise than their numbers."""
    stamp = {"at": op["at"]} if "at" in op else {}
    return [
        {"id": f"m{n}", "author": "user", "parts": [{"text": "more"}], **stamp}
        for n in range(op["count"])
    ]


def event_view(id: Any, author: Any, parts: Any, role: Any, state: Any, extra: Any) -> Any:
    """An event as reads give it. A role belongs to the parts, so there is none without them."""
    view = {"id": id, "author": author, "parts": parts, "role": role, "state": state}
    if not parts:
        del view["role"]
    return view | {"extra": extra} if extra else view


def summary_id(version: int) -> str:
    return f"summary-{version}"


def scribble(value: Any) -> None:
    """Change every list and dict in the value, as a careless caller might."""
    if isinstance(value, dict):
        for field in value.values():
            scribble(field)
        value[SCRIBBLED] = True
    elif isinstance(value, list):
        for element in value:
            scribble(element)
        value.append(SCRIBBLED)
