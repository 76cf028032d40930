"""Entries of every kind, spelled as a store gives them back. Each dialect lacks some."""

import functools
from collections.abc import Callable
from typing import Any

from sessioncheck.spec import Float, Given, Int, Json, ListOf, OneOf, Optional, Text
from sessionspec.replay import DIALECTS, Dialect

_COUNT, _U32 = Int(0), Int(0, 2**32 - 1)
# Each number is the shortest spelling of a 32-bit float, so it reads back as it is.
_F32 = Float([0.0, -0.0, 1.0, 2.0, 0.7, 0.1, 0.95, 0.12345679, 1e-7, 16777216.0, 3e20])
_TRIGGERS = ["user_send", "notify", "worker_event", "pod_event", "system_reminder", "wakeup"]
USAGE_FIELDS = [
    "history_len",
    "input_total_tokens",
    "cache_read_tokens",
    "cache_write_tokens",
    "output_tokens",
]
_CONFIG = {
    "max_tokens": OneOf(_U32, None),
    "temperature": OneOf(_F32, None),
    "top_p": OneOf(0.95, None),
    "top_k": OneOf(_U32, None),
    "stop_sequences": ListOf(Text()),
    "reasoning": OneOf(Int(-(2**31), 2**31 - 1), Text(), None),
}
_EXTENSION = {"domain": Text(), "payload": Json()}
_ORIGIN = {"segment_id": "g01", "at_turn_index": _COUNT}
TRACE_RECORD = OneOf(
    {
        "ts": _COUNT,
        "turn": _COUNT,
        "kind": "lifecycle",
        "label": Text(),
        "data": Optional(ListOf(Json(), least=1)),
    },
    {
        "ts": _COUNT,
        "turn": _COUNT,
        "llm_call": Optional(_COUNT),
        "kind": "stream_event",
        "event": {"BlockDelta": {"index": 0, "delta": {"Text": Text()}}},
    },
)


def _texts(*names: str) -> Any:
    return {name: Text() for name in names}


def _some(element: Any) -> Optional:
    """An empty list is spelled by leaving the field out."""
    return Optional(ListOf(element, least=1))


def _event(who: str) -> OneOf:
    rule = {"target": Text(), "permission": OneOf("read", "write"), "recursive": OneOf(True, False)}
    return OneOf(
        {"kind": OneOf("turn_ended", "shut_down"), **_texts(f"{who}_name")},
        {"kind": "errored", **_texts(f"{who}_name", "message")},
        {
            "kind": "scope_sub_delegated",
            **_texts(f"parent_{who}", f"sub_{who}", "sub_socket"),
            "scope": ListOf(rule),
        },
    )


class Shapes:
    def __init__(self, dialect: Dialect) -> None:
        self._lacks = dialect.lacks
        image = {"kind": "image", "mime_type": Text(), "data": OneOf("AP+/", "", "AA==", "AAA=")}
        content = OneOf({"kind": "text", "text": Text()}, {"kind": "refusal", "refusal": Text()})
        self.items = self._by_kind(
            message={"role": OneOf("assistant", "user", "system"), "content": ListOf(content)},
            tool_call={
                **_texts("call_id", "name"),
                "arguments": OneOf(Text(), '{"b": 1.0,  "a": [ ]}'),
            },
            tool_result={
                **_texts("call_id", "summary"),
                "content": Optional(Text()),
                "attachments": _some(image),
                "is_error": Optional(True),
            },
            reasoning={
                "text": Text(),
                "summary": _some(Text()),
                "encrypted_content": Optional(Text()),
                "signature": Optional(Text()),
            },
        )
        self.item = OneOf(*self.items.values())
        typed = self._by_kind(
            text=_texts("content"),
            paste={"id": _U32, "chars": _U32, "lines": _U32, "content": Text()},
            file_ref=_texts("path"),
            flow=_texts("selector"),
            knowledge_ref=_texts("slug"),
            workflow_invoke=_texts("slug"),
            unknown={},
        )
        self.parts = ListOf(OneOf(*typed.values()))
        self.state = {
            "system_prompt": Optional(Text()),
            "config": Optional(_CONFIG | {"temperature": 0.7}),
            "history": _some(self.item),
            "user_segments": _some(self.parts),
            "turn_count": Optional(_COUNT),
        }
        self.entries = {
            kind: {"kind": kind, "ts": _COUNT} | f for kind, f in self._entries().items()
        }

    def _entries(self) -> Any:
        return self._by_kind(
            segment_start={
                "session_id": Given(lambda session: session),
                "system_prompt": OneOf(Text(), None),
                "config": {
                    **_CONFIG,
                    "max_tokens": _U32,
                    "temperature": 0.7,
                    "top_p": 0.1,
                    "top_k": _U32,
                    "reasoning": Text(),
                },
                "history": ListOf(self.item),
                "forked_from": Optional(_ORIGIN),
                "compacted_from": Optional(_ORIGIN),
                "user_segments": _some(self.parts),
            },
            invoke={"trigger": OneOf(*(name for name in _TRIGGERS if name not in self._lacks))},
            user_input={"segments": self.parts, "extensions": _some(_EXTENSION)},
            assistant_item={"item": self.item},
            tool_result={"item": OneOf(self.items["tool_result"], self.items["message"])},
            system_item={"item": OneOf(*self._system_items().values())},
            turn_end={"turn_count": _COUNT},
            run_completed={
                "interrupted": OneOf(False, True),
                "result": OneOf("finished", "paused", "limit_reached", "yielded"),
            },
            run_errored={"interrupted": OneOf(True, False), "message": Text()},
            paused_turn_abandoned={},
            config_changed={"config": _CONFIG},
            llm_usage=dict.fromkeys(USAGE_FIELDS, _COUNT),
            extension=_EXTENSION,
        )

    def _system_items(self) -> Any:
        digests = _texts("source_digest", "projection_digest", "logical_name")
        provenance = {"workspace_id": Optional(Text()), "config_revision": _COUNT, **digests}
        traced = {"body": Text(), "prompt_provenance": Optional(provenance)}
        return self._by_kind(
            notification={"message": Text(), **traced},
            worker_event={"event": _event("worker"), **traced},
            pod_event={"event": _event("pod"), "body": Text()},
            file_attachment=_texts("path", "body"),
            skill_activation=_texts("name", "body"),
            knowledge=_texts("slug", "body"),
            workflow=_texts("slug") if "workflow_body" in self._lacks else _texts("slug", "body"),
            task_reminder={"source": "task_inactivity", **traced},
            interrupt=traced,
        )

    def _by_kind(self, **kinds: Any) -> Any:
        """A record for each, without the kinds and the fields that the dialect lacks."""
        return {
            kind: {"kind": kind}
            | {name: f for name, f in fields.items() if name not in self._lacks}
            for kind, fields in kinds.items()
            if kind not in self._lacks
        }


@functools.cache
def _shapes_named(name: str) -> Shapes:
    return Shapes(DIALECTS[name])


def shapes_for(details: Any) -> Shapes:
    return _shapes_named(details.get("dialect", "current"))


def dialect_of(details: Any) -> Dialect:
    return DIALECTS[details.get("dialect", "current")]


def in_dialect(shape: Callable[[Shapes], Any]) -> Given:
    """The shape that the function picks from those of the store's dialect."""
    cached = functools.cache(lambda shapes: OneOf(shape(shapes)))
    return Given(lambda details: cached(shapes_for(details)))
