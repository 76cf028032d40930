"""A trace's events as a framework's, and back. Both frameworks build on `google.genai`."""

import copy
import json
from typing import Any

from google.genai import types

from sessioncheck.adapters import service_ops
from sessioncheck.adapters.service_ops import EPOCH, POISON
from sessioncheck.compare import Json, plain, same
from sessioncheck.errors import describe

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


class Events:
    def __init__(self, kind: Any) -> None:
        self._kind = kind

    def native(self, data: Json) -> Any:
        fields = {"invocation_id": _INVOCATION, **data.get("extra", {})}
        event = self._kind.model_validate_json(
            json.dumps(fields | {"id": data["id"], "author": data["author"]})
        )
        if parts := [_native_part(part) for part in copy.deepcopy(data.get("parts", []))]:
            event.content = types.Content(role=service_ops.role_of(data), parts=parts)
        event.actions.state_delta = copy.deepcopy(data.get("state", {}))
        if "at" in data:
            event.timestamp = float(EPOCH + data["at"])
        if data.get("partial"):
            event.partial = True
        return event

    def view(self, event: Any) -> Json:
        content = event.content or types.Content()
        parts = [_part_view(part) for part in content.parts or ()]
        state = state_view(event.actions.state_delta)
        fields = (event.id, event.author, parts, content.role, state, _extra_view(event))
        return plain(service_ops.event_view(*fields))

    def validate(self, data: Json) -> None:
        """Raises `ValueError` unless the framework has these fields, and spells them so."""
        if "extra" not in data and not any("native" in part for part in data.get("parts", ())):
            return
        try:
            view = self.view(self.native(data))
        except ValueError as error:
            raise ValueError(f"not an event of this framework: {describe(error)}") from None
        given = [data.get("extra", {}), data.get("parts", [])]
        if not same(given, [view.get("extra", {}), view["parts"]]):
            raise ValueError(
                "an event's extra fields and parts must be as the framework dumps them"
            )


def state_view(state: Any) -> Json:
    """What becomes of a value that is not JSON is up to the store."""
    return plain({name: value for name, value in state.items() if name != POISON})


def _native_part(part: Json) -> Any:
    [(kind, body)] = part.items()
    if kind == "native":
        return types.Part.model_validate_json(json.dumps(body))
    return types.Part(**{_TOOL_PARTS.get(kind, kind): body})


def _part_view(part: Any) -> Json:
    fields = part.model_dump(exclude_none=True)
    if fields.keys() == {"text"}:
        return fields
    for kind, name in _TOOL_PARTS.items():
        if fields.keys() == {name} and fields[name].keys() <= _TOOL_FIELDS[kind]:
            return {kind: fields[name]}
    return {"native": part.model_dump(mode="json", exclude_none=True)}


def _extra_view(event: Any) -> Json:
    """Unset and empty are the same here, since stores with a column for each mix them up."""
    fields = event.model_dump(
        mode="json", exclude=_NOT_EXTRA, exclude_defaults=True, exclude_none=True
    )
    if fields.get("invocation_id") == _INVOCATION:
        del fields["invocation_id"]
    return {name: value for name, value in fields.items() if value not in (None, [], {})}
