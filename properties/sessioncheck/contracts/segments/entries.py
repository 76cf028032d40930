"""Draws entries of every kind, spelled as a store gives them back."""

import base64
from collections.abc import Callable, Iterator

from sessioncheck.compare import Json
from sessioncheck.generate.values import Values, everything_json
from sessionspec.replay import Dialect

_U32 = 2**32 - 1
# Each is the shortest spelling of a 32-bit float, so it reads back as it is.
_F32 = [0.0, -0.0, 1.0, 2.0, 0.7, 0.1, 0.95, 0.12345679, 1e-7, 16777216.0, 3e20]
_TRIGGERS = ["user_send", "notify", "worker_event", "pod_event", "system_reminder", "wakeup"]
_RESULTS = ["finished", "paused", "limit_reached", "yielded"]
_USAGE = ["history_len", "input_total_tokens", "cache_read_tokens", "cache_write_tokens"]
_ITEM_KINDS = ["message", "tool_call", "tool_result", "reasoning"]
_PART_FIELDS = {
    "text": ["content"],
    "paste": ["content"],
    "file_ref": ["path"],
    "flow": ["selector"],
    "knowledge_ref": ["slug"],
    "workflow_invoke": ["slug"],
    "unknown": [],
}
_SYSTEM_FIELDS = {
    "notification": ["message", "body"],
    "worker_event": ["body"],
    "pod_event": ["body"],
    "file_attachment": ["path", "body"],
    "skill_activation": ["name", "body"],
    "knowledge": ["slug", "body"],
    "workflow": ["slug"],
    "task_reminder": ["body"],
    "interrupt": ["body"],
}
KINDS = [
    *("segment_start", "invoke", "user_input", "user_input", "assistant_item", "assistant_item"),
    *("tool_result", "tool_result", "system_item", "system_item", "turn_end", "run_completed"),
    *("run_errored", "paused_turn_abandoned", "config_changed", "llm_usage"),
    *("extension", "extension", "extension"),
]


class Entries:
    def __init__(self, values: Values, dialect: Dialect) -> None:
        self._values = values
        self._lacks = dialect.lacks
        self._text = values.text
        self._now = values.pick([0, 1, 1_780_000_000_000])

    def entry(self, session: str, kind: str | None = None) -> Json:
        kind = kind or self._known(KINDS)
        return {"kind": kind, "ts": self._ts()} | self._fields(kind, session)

    def of_every_kind(self, session: str) -> Iterator[Json]:
        """Entries that between them have every kind of entry, item, input and system item."""
        items = [self.item(kind) for kind in _ITEM_KINDS]
        items += [self.item("message") | {"role": role} for role in ("user", "system")]
        yield self.entry(session, "segment_start") | {"history": items}
        for kind in dict.fromkeys(KINDS[1:]):
            yield from [self.entry(session, kind)] if kind not in self._lacks else []
        yield from (self.entry(session, "assistant_item") | {"item": item} for item in items)
        parts = [self._part(kind) for kind in _PART_FIELDS if kind not in self._lacks]
        yield self.entry(session, "user_input") | {"segments": parts}
        for kind in (kind for kind in _SYSTEM_FIELDS if kind not in self._lacks):
            yield self.entry(session, "system_item") | {"item": self._system_item(kind)}
        for payload in (self._text(), self._values.integer(), everything_json()):
            yield self.entry(session, "extension") | {"payload": payload}

    def item(self, kind: str | None = None) -> Json:
        values, text = self._values, self._text
        kind = kind or values.pick(["message", *_ITEM_KINDS])
        item: Json = {"kind": kind}
        if kind == "message":
            role = values.pick(["user", "assistant", "assistant", "system"])
            return item | {"role": role, "content": values.several(self._content, 2)}
        if kind == "tool_call":
            arguments = values.pick([text(), "{}", '{"b": 1.0,  "a": [ ]}'])
            return item | {"call_id": text(), "name": text(), "arguments": arguments}
        if kind == "tool_result":
            item |= {"call_id": text(), "summary": text()}
            return item | self._some(content=text, attachments=self._images, is_error=lambda: True)
        summary = lambda: values.several(text)  # noqa: E731
        return (
            item
            | {"text": text()}
            | self._some(summary=summary, encrypted_content=text, signature=text)
        )

    def state(self) -> Json:
        """What a caller seeds a new segment with."""
        values = self._values
        return self._some(
            0.6,
            system_prompt=self._text,
            config=self._config,
            history=lambda: values.several(self.item, 4),
            user_segments=lambda: values.several(self._parts),
            turn_count=self._count,
        )

    def trace_record(self) -> Json:
        record = {"ts": self._ts(), "turn": self._count()} | self._some(llm_call=self._count)
        if self._values.chance(0.5):
            delta = {"BlockDelta": {"index": 0, "delta": {"Text": self._text()}}}
            return record | {"kind": "stream_event", "event": delta}
        data = self._some(data=lambda: [self._values.json()])
        return record | {"kind": "lifecycle", "label": self._text()} | data

    def _fields(self, kind: str, session: str) -> Json:
        values = self._values
        match kind:
            case "segment_start":
                return {
                    "session_id": session if values.chance(0.9) else "s99",
                    "system_prompt": self._or_null(self._text),
                    "config": self._config(),
                    "history": values.several(self.item),
                } | self._some(
                    0.25,
                    forked_from=self._origin,
                    compacted_from=self._origin,
                    user_segments=lambda: values.several(self._parts),
                )
            case "invoke":
                return {"trigger": self._known(_TRIGGERS)}
            case "user_input":
                extensions = lambda: values.several(self._extension)  # noqa: E731
                return {"segments": self._parts()} | self._some(0.3, extensions=extensions)
            case "assistant_item":
                return {"item": self.item()}
            case "tool_result":
                return {"item": self.item("tool_result" if values.chance(0.85) else None)}
            case "system_item":
                return {"item": self._system_item(self._known(list(_SYSTEM_FIELDS)))}
            case "turn_end":
                return {"turn_count": self._count()}
            case "run_completed":
                return {"interrupted": values.chance(0.5), "result": values.pick(_RESULTS)}
            case "run_errored":
                return {"interrupted": values.chance(0.7), "message": self._text()}
            case "config_changed":
                return {"config": self._config()}
            case "llm_usage":
                return {name: self._count() for name in (*_USAGE, "output_tokens")}
            case "extension":
                return self._extension()
        return {}

    def _ts(self) -> int:
        """Mostly rising, often equal, and sometimes anything."""
        self._now += self._values.pick([0, 0, 1, 1, 1000])
        return self._values.integer(0) if self._values.optional(0.15) else self._now

    def _count(self) -> int:
        return self._values.integer(0)

    def _content(self) -> Json:
        kind = "refusal" if self._values.chance(0.2) else "text"
        return {"kind": kind, kind: self._text()}

    def _images(self) -> Json:
        def image() -> Json:
            data = self._values.random.randbytes(self._values.pick([0, 1, 2, 3, 70]))
            return {
                "kind": "image",
                "mime_type": self._text(),
                "data": base64.b64encode(data).decode(),
            }

        return self._values.several(image, 2)

    def _parts(self) -> Json:
        kinds = ["text", "text", "paste", *_PART_FIELDS]
        return self._values.several(lambda: self._part(self._known(kinds)))

    def _part(self, kind: str) -> Json:
        numbers = ("id", "chars", "lines") if kind == "paste" else ()
        sizes = {name: self._values.integer(0, _U32) for name in numbers}
        return {"kind": kind} | sizes | self._texts(*_PART_FIELDS[kind])

    def _system_item(self, kind: str) -> Json:
        item = {"kind": kind} | self._texts(*_SYSTEM_FIELDS[kind])
        if kind == "workflow" and "workflow_body" not in self._lacks:
            item |= self._texts("body")
        if kind == "task_reminder":
            item["source"] = "task_inactivity"
        if kind.endswith("_event"):
            item["event"] = self._event(kind.removesuffix("_event"))
        if kind in ("notification", "worker_event", "task_reminder", "interrupt"):
            item |= self._some(prompt_provenance=self._provenance)
        return item

    def _event(self, who: str) -> Json:
        values = self._values
        kind = values.pick(["turn_ended", "errored", "shut_down", "scope_sub_delegated"])
        if kind != "scope_sub_delegated":
            return {"kind": kind} | self._texts(f"{who}_name", *["message"] * (kind == "errored"))

        def rule() -> Json:
            access = {"permission": values.pick(["read", "write"]), "recursive": values.chance(0.5)}
            return self._texts("target") | access

        names = self._texts(f"parent_{who}", f"sub_{who}", "sub_socket")
        return {"kind": kind} | names | {"scope": values.several(rule)}

    def _provenance(self) -> Json:
        digests = self._texts("source_digest", "projection_digest", "logical_name")
        return self._some(workspace_id=self._text) | {"config_revision": self._count()} | digests

    def _config(self) -> Json:
        values = self._values
        budget = lambda: values.integer(-(2**31), 2**31 - 1)  # noqa: E731
        return {
            "max_tokens": self._or_null(lambda: values.integer(0, _U32)),
            "temperature": self._or_null(lambda: values.pick(_F32)),
            "top_p": self._or_null(lambda: values.pick(_F32)),
            "top_k": self._or_null(lambda: values.integer(0, _U32)),
            "stop_sequences": values.several(self._text, 2),
            "reasoning": self._or_null(values.pick([budget, self._text, lambda: "high"])),
        }

    def _extension(self) -> Json:
        return {"domain": self._text(), "payload": self._values.json()}

    def _origin(self) -> Json:
        return {"segment_id": "g01", "at_turn_index": self._count()}

    def _texts(self, *names: str) -> Json:
        return {name: self._text() for name in names}

    def _known(self, kinds: list[str]) -> str:
        return self._values.pick([kind for kind in kinds if kind not in self._lacks])

    def _or_null(self, make: Callable[[], Json]) -> Json:
        return make() if self._values.optional(0.6) else None

    def _some(self, probability: float = 0.5, /, **fields: Callable[[], Json]) -> Json:
        """Some of the optional fields. An empty list is spelled by leaving the field out."""
        chosen = (
            name
            for name in fields
            if name not in self._lacks and self._values.optional(probability)
        )
        return {name: value for name in chosen if (value := fields[name]()) != []}
