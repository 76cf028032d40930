"""A trace's events as a framework's, and back. Both frameworks build on `google.genai`.

Scripts hold a copy of what they use from here. The frameworks are imported only when needed.
"""

import copy
import json
from typing import Any

from sessioncheck.contracts.service.views import EPOCH, POISON, event_view, role_of
from sessioncheck.spec import same

_INVOCATION = "invocation"
_TOOL_PARTS = {"call": "function_call", "result": "function_response"}
_TOOL_FIELDS = {"call": {"id", "name", "args"}, "result": {"id", "name", "response"}}
#: The fields that a view has a place of its own for, or leaves out.
_NOT_EXTRA = {
    **dict.fromkeys(("id", "author", "content", "timestamp", "partial"), True),
    "actions": {"state_delta"},
}


class Unserialisable:
    def __reduce_ex__(self, protocol: object) -> Any:
        raise TypeError("this object cannot be serialised")

    def __deepcopy__(self, memo: object) -> "Unserialisable":
        return self


def native_event(kind: Any, data: Any) -> Any:
    from google.genai import types

    fields = {"invocation_id": _INVOCATION, **data.get("extra", {})}
    event = kind.model_validate_json(
        json.dumps(fields | {"id": data["id"], "author": data["author"]})
    )
    parts = [
        types.Part.model_validate_json(json.dumps(body))
        if name == "native"
        else types.Part(**{_TOOL_PARTS.get(name, name): body})
        for part in copy.deepcopy(data.get("parts", []))
        for name, body in part.items()
    ]
    if parts:
        event.content = types.Content(role=role_of(data), parts=parts)
    event.actions.state_delta = copy.deepcopy(data.get("state", {}))
    if "at" in data:
        event.timestamp = float(EPOCH + data["at"])
    if data.get("partial"):
        event.partial = True
    return event


def event_data(event: Any) -> Any:
    parts = [_part_view(part) for part in getattr(event.content, "parts", None) or ()]
    role, state = getattr(event.content, "role", None), state_view(event.actions.state_delta)
    return event_view(event.id, event.author, parts, role, state, _extra_view(event))


def is_spelled_as_dumped(kind: Any, data: Any) -> bool:
    """Raises `ValueError` unless the framework has these fields, and spells them so."""
    if "extra" not in data and not any("native" in part for part in data.get("parts", ())):
        return True
    try:
        view = event_data(native_event(kind, data))
    except ValueError as error:
        raise ValueError(
            f"not an event of this framework: {' '.join(str(error).split()):.300}"
        ) from None
    if not same(
        [data.get("extra", {}), data.get("parts", [])], [view.get("extra", {}), view["parts"]]
    ):
        raise ValueError("an event's extra fields and parts must be as the framework dumps them")
    return True


def state_view(state: Any) -> Any:
    """What becomes of a value that is not JSON is up to the store."""
    return {name: value for name, value in state.items() if name != POISON}


def _part_view(part: Any) -> Any:
    fields = part.model_dump(exclude_none=True)
    if fields.keys() == {"text"}:
        return fields
    for kind, name in _TOOL_PARTS.items():
        if fields.keys() == {name} and fields[name].keys() <= _TOOL_FIELDS[kind]:
            return {kind: fields[name]}
    return {"native": part.model_dump(mode="json", exclude_none=True)}


def _extra_view(event: Any) -> Any:
    """Unset and empty are the same here, since stores with a column for each mix them up."""
    fields = event.model_dump(
        mode="json", exclude=_NOT_EXTRA, exclude_defaults=True, exclude_none=True
    )
    if fields.get("invocation_id") == _INVOCATION:
        del fields["invocation_id"]
    return {name: value for name, value in fields.items() if value not in (None, [], {})}
