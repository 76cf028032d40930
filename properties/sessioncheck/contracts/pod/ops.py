"""The vocabulary of the contract's traces. `docs/steps.md` says what each field means."""

from collections.abc import Callable, Mapping

from sessioncheck.contracts.segments.codec import Codec
from sessioncheck.contracts.segments.ids import Ids
from sessioncheck.core.compare import Json, same
from sessioncheck.core.errors import describe
from sessioncheck.core.steps import Op
from sessionspec.pod.run import SUMMARY_ERRORS, UNSTORABLES, WRONG_TYPES
from sessionspec.pod.values import ACTS, HOOKS, entry
from sessionspec.replay import message

#: What a hook may answer to each event, besides going on.
ANSWERS = {
    "prompt_submit": ("cancel", "raise"),
    "pre_request": ("remind", "cancel", "yield", "raise"),
    "pre_tool": ("deny", "abort", "pause", "raise"),
    "post_tool": ("abort", "raise"),
    "turn_end": ("pause", "raise"),
    "abort": ("raise",),
}
#: The events whose answer counts. At these a hook may also answer `wrong`, or act on the pod.
QUESTIONS = tuple(on for on in ANSWERS if on != "abort")
#: The methods, and the arguments for making a pod, that `misuse` gives bad values to.
MISUSES = (
    "submit",
    "notify",
    "compact",
    "threshold",
    "retain",
    "max_requests",
    "system_prompt",
    "segment",
)
REFUSALS = ("not_found", "corrupt")

# The fields of each kind of object. A question mark ends an optional one.
_RUN = "replies? hooks? summary? summariser_fails?"
_NESTED_OPS = {
    "submit": f"parts {_RUN}",
    "resume": _RUN,
    "compact": "retain? summary? summariser_fails?",
    "rewind": "back?",
    "notify": "text",
    "interfere": "drop? append?",
}
_OPS = _NESTED_OPS | {
    **{name: f"{_NESTED_OPS[name]} mishaps?" for name in ("submit", "resume")},
    **{name: f"{_NESTED_OPS[name]} mishaps? meanwhile?" for name in ("compact", "rewind")},
    "restart": "settings? seed? fork_at? segment? blank? stuck_ids?",
    "misuse": "argument",
    "read_logs": "",
}
_SIGNALS = {"fragment": "", "raise": "", "cancel": "", "pause": "", "notify": "text"}
_SIGNALS |= {"tokens": "input only?", "wrong": "value"}
_LISTS = {
    "hooks": "on answer? does? hook? nth? text?",
    "mishaps": "write fails? refusal? unread? drop? append?",
}
_SETTINGS = "threshold? retain? has_summariser? max_requests?"
_SEED = {"system_prompt", "config", "history", "user_segments"}

READ_LOGS: Op = {"op": "read_logs"}


def text(content: str) -> Json:
    return {"kind": "text", "content": content}


def submit(content: str = "a", *replies: list[Json], **fields: Json) -> Op:
    scripted = {"replies": list(replies)} if replies else {}
    return {"op": "submit", "parts": [text(content)], **scripted, **fields}


def says(content: str) -> Json:
    return message("assistant", content)


def call(call_id: str = "c1", name: str = "echo", arguments: str = "{}") -> Json:
    return {"kind": "tool_call", "call_id": call_id, "name": name, "arguments": arguments}


def hook(on: str, answer: str, **fields: Json) -> Json:
    return {"on": on, "answer": answer, **fields}


def wrong(value: str) -> Json:
    return {"kind": "wrong", "value": value}


def usage(history_len: int, tokens: int) -> Json:
    others = dict.fromkeys(["cache_read_tokens", "cache_write_tokens", "output_tokens"], 0)
    return entry("llm_usage", history_len=history_len, input_total_tokens=tokens, **others)


def restart(**settings: Json) -> Op:
    return {"op": "restart", "settings": settings} if settings else {"op": "restart"}


def validate(op: Op, dialect: str) -> None:
    """Raises `ValueError`, naming the field."""
    _Validator(Codec(Ids(0), dialect)).tagged(op, "op", _OPS)


class _Validator:
    def __init__(self, codec: Codec) -> None:
        self._codec = codec

    def tagged(self, value: Json, tag: str, shapes: Mapping[str, str]) -> bool:
        if value[tag] not in shapes:
            raise ValueError(f"unknown operation {value[tag]!r:.60}")
        return self._object(value, value[tag], f"{tag} {shapes[value[tag]]}")

    def _object(self, value: Json, what: str, shape: str) -> bool:
        fields = shape.split()
        for name in fields:
            if not name.endswith("?") and name not in value:
                raise ValueError(f"{what} needs {name!r}")
        for name, field in value.items():
            if name not in fields and f"{name}?" not in fields:
                raise ValueError(f"{what} takes no {name!r:.60}")
            try:
                fine = self._is_fine(name, field, value)
            except (ValueError, TypeError, LookupError, AttributeError) as error:
                cause = str(error) if isinstance(error, ValueError) else describe(error)
                raise ValueError(f"bad {name!r} in {what}: {cause}") from None
            if not fine:
                raise ValueError(f"bad {name!r} in {what}: {field!r:.80}")
        return True

    def _is_fine(self, name: str, value: Json, parent: Json) -> bool:
        match name:
            case "op" | "kind":
                return True
            case "parts":
                return self._reads_back(entry("user_input", segments=value))
            case "replies":
                return _each(
                    value, lambda reply: type(reply) is str or _each(reply, self._is_event)
                )
            case "append":
                return _each(value, self._is_foreign_entry)
            case "seed":
                back = self._codec.state_data(self._codec.state(value))
                return all(k in _SEED and same(v, back[k]) for k, v in value.items())
            case "meanwhile":
                return _each(value, lambda op: self.tagged(op, "op", _NESTED_OPS))
            case "hooks" | "mishaps":
                return _each(value, lambda line: self._object(line, name[:-1], _LISTS[name]))
            case "settings":
                return self._object(value, name, _SETTINGS)
            case "text" | "summary":
                return self._reads_back(entry("user_input", segments=[text(value)]))
            case "on":
                return value in ANSWERS
            case "answer":
                is_wrong = value == "wrong" and parent["on"] in QUESTIONS
                return is_wrong or value in ANSWERS.get(parent["on"], [value])
            case "does":
                return value in ACTS and parent["on"] in QUESTIONS
            case "value":
                return value in WRONG_TYPES + UNSTORABLES
            case "argument":
                return value in MISUSES
            case "refusal":
                return value in REFUSALS
            case "hook":
                return type(value) is int and value in HOOKS
            case "fails":
                return value in ("before", "after")
            case "summariser_fails" if type(value) is str:
                return value in SUMMARY_ERRORS
            case "summariser_fails" | "unread" | "has_summariser" | "only" | "blank" | "stuck_ids":
                return type(value) is bool
        return type(value) is int and 0 <= value < 2**32

    def _is_event(self, event: Json) -> bool:
        if event["kind"] in _SIGNALS:
            return self.tagged(event, "kind", _SIGNALS)
        from_model = event["kind"] != "tool_result" and event.get("role") in (None, "assistant")
        # How deep valid arguments may be is left free. Brackets that never close are not valid.
        arguments = event.get("arguments", "")
        is_judged = sum(map(arguments.count, "[{")) < 100 or set(arguments) == {"["}
        return from_model and is_judged and self._reads_back(entry("assistant_item", item=event))

    def _is_foreign_entry(self, data: Json) -> bool:
        has_room_to_count = data.get("turn_count", 0) < 2**32
        return data["kind"] != "segment_start" and has_room_to_count and self._reads_back(data)

    def _reads_back(self, data: Json) -> bool:
        """The model compares as JSON, so a value must be spelled as the store gives it back."""
        return same([data], self._codec.entries_data([self._codec.entry(data)]))


def _each(values: Json, is_fine: Callable[[Json], bool]) -> bool:
    return isinstance(values, list) and all(map(is_fine, values))
