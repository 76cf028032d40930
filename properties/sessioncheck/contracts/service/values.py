"""The types of a service's arguments: ids, state and events."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from sessioncheck.contracts.service.steps import DEFAULTS
from sessioncheck.spec import Hazard, Id, Json, ListOf, OneOf, Optional, Payload, Shape, Text
from sessioncheck.spec.context import Context
from sessioncheck.spec.simpler import cuts, simpler_json

#: No topic is part of another, so that every way of matching agrees on them.
TOPICS = ("tea", "kyoto", "violin", "budget")
PLAIN_ID = re.compile(r"[a-z0-9-]{1,36}")
MAX_SECONDS = 10**8
_NAME_ENDINGS = ("", "", "", "", ".a", ":b", "user:", '"', " ", "\xe9", "[0]", "$")
_LONG = "x" * 130
_TOOL_BODIES = {"call": "args", "result": "response"}
_ID: Any = {
    "usual": PLAIN_ID.pattern,
    "valid": r"[^\ud800-\udfff]+",
    "alike": [
        ("ab", "a*", "a%", "a[b]", "a?"),
        ("a", "A", "1", "01"),
        ("\xe9", "e\u0301", f"{_LONG}1", f"{_LONG}2"),
    ],
    "separators": ":/_|",
}
KEY = {
    "app": Optional(Id("app{n}", default=DEFAULTS["app"], **_ID)),
    "user": Optional(USER := Id("u{n}", default=DEFAULTS["user"], **_ID)),
    "session": Id("s{n}", **_ID),
}

#: Parts of `google.genai`, which both frameworks use, as it dumps them.
GENAI_PARTS: tuple[Any, ...] = (
    {"file_data": {"file_uri": "gs://bucket/a.pdf", "mime_type": "application/pdf"}},
    {"inline_data": {"data": "AP-_gA==", "mime_type": "image/png"}},
    {"text": "hmm", "thought": True, "thought_signature": "AP-_gA=="},
    {"executable_code": {"code": "print(1)", "language": "PYTHON"}},
    {"code_execution_result": {"outcome": "OUTCOME_OK", "output": "1"}},
)
#: Fields that the events of both frameworks have.
GENAI_EXTRAS: Mapping[str, Any] = {
    "invocation_id": "another",
    "branch": "root.child",
    "turn_complete": True,
    "interrupted": True,
    "error_code": "SAFETY",
    "error_message": "it went wrong " * 100,
    "long_running_tool_ids": ["call-1"],
    "custom_metadata": {"a": [1, 1.0, True, None, {"b": None}]},
    "usage_metadata": {"prompt_token_count": 3, "total_token_count": 5},
    "grounding_metadata": {"web_search_queries": ["tea"]},
    "actions": {"artifact_delta": {"a.png": 2}, "transfer_to_agent": "next", "escalate": True},
}


class State(Shape):
    """Values under names. A name's prefix says who shares it."""

    def __init__(self, scopes: Sequence[str] = ("user:", "app:")) -> None:
        self._scopes = scopes

    def draw(self, at: Context) -> Any:
        choose = at.choose
        scopes = ["", "", *(self._scopes if choose.uses("shared state") else ())]
        if choose.uses("temp state") and not choose.mix.small:
            scopes.append("temp:")
        names = [choose.pick(scopes) + choose.pick("kn") for _ in range(choose.between(0, 2))]
        if choose.mix.small or not choose.uses("rich state"):
            return {name: at.fill("v{n}") for name in names}
        return {name + choose.pick(_NAME_ENDINGS): choose.json() for name in names}

    def small(self, at: Context) -> Iterator[Any]:
        yield at.fill({"k{n}": "v"})

    def edges(self, at: Context) -> Iterator[Any]:
        [text] = Text(longest=300).edges(at)
        values = {f"k{index}": value for index, value in enumerate(Json().edges(at))} | {text: 1}
        for scope in ("", *self._scopes[:1]):
            yield {scope + name: value for name, value in values.items()}

    def accepts(self, value: Any, at: Context) -> bool:
        others = tuple({"user:", "app:"} - set(self._scopes))
        return (
            _is_json(value)
            and isinstance(value, dict)
            and not any(n.startswith(others) for n in value)
        )

    def simpler(self, value: Any) -> Iterator[Any]:
        pairs = list(value.items())
        yield from (dict(pairs[:start] + pairs[end:]) for start, end in cuts(pairs))
        for name, field in pairs:
            # Short values stay: that two of them differ is often the point.
            if len(repr(field)) > len("'v999'"):
                yield from (value | {name: s[0]} for s in simpler_json([field]) if s)


class Event(Payload):
    """What makes a hazard stays as it shrinks, or one bug would shrink into another."""

    def __init__(
        self, extras: Mapping[str, Any], native_parts: Sequence[Any], valid: Callable[[Any], bool]
    ) -> None:
        tool = {"id": "call-1", "name": OneOf("f", "get.it")}
        parts = [
            {"text": Text()},
            {"call": tool | {"args": {"a": Json()}}},
            {"result": tool | {"response": {"a": Json()}}},
        ]
        natives = [{"native": Payload(part)} for part in native_parts]
        said = {"id": OneOf("e{n}", "d{n}"), "author": OneOf("user", "agent")}
        hazards = {
            "at": Hazard("clock", OneOf(100, 100, 101, 98)),
            "partial": Hazard("partial", True),
            "extra": Hazard("extra", OneOf(*({name: Payload(v)} for name, v in extras.items()))),
        }
        self.extras, self.native_parts = extras, native_parts
        super().__init__(
            OneOf(
                said | {"parts": [{"text": "tea kyoto"}], "state": State()} | hazards,
                said
                | {"parts": ListOf(OneOf(*parts)), "role": Hazard("role", OneOf("user", "model"))},
                said
                | {
                    "parts": Hazard("native parts", ListOf(OneOf(*parts[:1], *natives))),
                    "state": State(),
                },
            ),
            plain={"id": "e{n}", "author": "user", "parts": [{"text": "tea {n}"}]},
            typical=_CONVERSATION,
            valid=lambda event: _is_event(event) and valid(event),
        )

    def simpler(self, value: Any) -> Iterator[Any]:
        yield from (
            {n: v for n, v in value.items() if n != name}
            for name in ("extra", "state", "role")
            if name in value
        )
        if "state" in value:
            yield from (value | {"state": state} for state in State().simpler(value["state"]))
        if len(extra := value.get("extra", {})) > 1:
            yield from (value | {"extra": {name: extra[name]}} for name in extra)
        parts = value.get("parts", [])
        if len(parts) > 1:
            yield from (value | {"parts": [part]} for part in parts)
        elif parts and "native" not in parts[0] and len(repr(parts)) > 30:
            yield value | {"parts": [{"text": "hi"}]}
            smaller = simpler_json(parts[0], keep=frozenset({"id", "name"}))
            yield from (value | {"parts": [part]} for part in smaller if part != {"text": ""})


def _tool(kind: str, *ids: str) -> list[Any]:
    body = _TOOL_BODIES[kind]
    return [{kind: {"id": id, "name": "get_weather", body: {"city": id}}} for id in ids]


#: Parallel calls, whose results come apart and in the other order.
_CONVERSATION = [
    {"id": "q", "author": "user", "parts": [{"text": "tea"}, {"text": "in kyoto"}]},
    {"id": "c", "author": "agent", "parts": [{"text": "tea"}, *_tool("call", "call-1", "call-2")]},
    {
        "id": "r2",
        "author": "agent",
        "role": "user",
        "parts": _tool("result", "call-2"),
        "state": {"k": 1},
    },
    {
        "id": "r1",
        "author": "agent",
        "role": "user",
        "parts": _tool("result", "call-1"),
        "state": {"k": 2},
    },
    {"id": "a", "author": "helper", "parts": [{"text": "tea"}]},
]
_TEXT, _OBJECT = (str,), (dict,)
_EVENT_FIELDS: dict[str, Any] = {"id": _TEXT, "author": _TEXT}
_PART_FIELDS = {"text": _TEXT, "call": _OBJECT, "result": _OBJECT, "native": _OBJECT}
_MORE_FIELDS = {
    "role": _TEXT,
    "parts": (list,),
    "state": _OBJECT,
    "extra": _OBJECT,
    "at": (int, float),
    "partial": (bool,),
}


def _is_event(event: Any) -> bool:
    _check_fields(event, "an event", _EVENT_FIELDS, _MORE_FIELDS)
    if not event["id"]:
        raise ValueError("an event needs an id")
    if not 0 <= event.get("at", 0) <= MAX_SECONDS:
        raise ValueError(f'"at" must be from 0 to {MAX_SECONDS:,}')
    for part in event.get("parts", ()):
        if not isinstance(part, dict) or len(part) != 1:
            raise ValueError('a part has one of "text", "call", "result" and "native"')
        _check_fields(part, "a part", {}, _PART_FIELDS)
        for kind in part.keys() & _TOOL_BODIES.keys():
            required = {"id": _TEXT, "name": _TEXT, _TOOL_BODIES[kind]: _OBJECT}
            _check_fields(part[kind], f"a {kind}", required, {})
    return _is_json(event)


def _check_fields(
    fields: Any, what: str, required: Mapping[str, Any], optional: Mapping[str, Any]
) -> None:
    for name in required:
        if name not in fields:
            raise ValueError(f'{what} needs "{name}"')
    for name, value in fields.items():
        if (types := required.get(name) or optional.get(name)) is None:
            raise ValueError(f"{what} takes no {name!r:.60}")
        if type(value) not in types:
            raise ValueError(f'"{name}" must be of type {types[-1].__name__}')


def _is_json(value: Any) -> bool:
    try:
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
    except ValueError:
        raise ValueError("NaN, Infinity and lone surrogates are not JSON data") from None
    except TypeError:
        return False
    return True
