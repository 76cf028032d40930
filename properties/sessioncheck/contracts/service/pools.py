"""Ids, words and event fields that services get wrong."""

from collections.abc import Mapping, Sequence

from sessioncheck.compare import Json
from sessioncheck.contracts.service.ops import At
from sessioncheck.generate.values import Values

#: None is part of another, so that every way of matching agrees on them.
TOPICS = ("tea", "kyoto", "violin", "budget")
NAME_ENDINGS = ("", "", "", "", ".a", ":b", "user:", '"', " ", "\xe9", "[0]", "$")

_LONG = "x" * 130
#: In each pair, a careless store takes the second for the first.
SEPARATED = (
    (At("c", user="a:b"), At("b:c", user="a")),
    (At(user="c", app="a/b"), At(user="b/c", app="a")),
    (At(user="c", app="a:b"), At(user="b:c", app="a")),
    (At("c", user="a/b"), At("b/c", user="a")),
    (At("c", user="a_b"), At("b_c", user="a")),
    (At("c", user="a|b"), At("b|c", user="a")),
)
WILD = (
    (At(user="ab"), At(user="a*")),
    (At(user="ab"), At(user="a%")),
    (At(user="ab"), At(user="a[b]")),
    (At("ab"), At("a?")),
)
ALIKE = (
    (At("a"), At("A")),
    (At(user="\xe9"), At(user="e\u0301")),
    (At(f"{_LONG}1"), At(f"{_LONG}2")),
    (At("1"), At("01")),
)
COLLIDING = (*SEPARATED, *WILD, *ALIKE)

#: Parts of `google.genai`, which both frameworks use, as it dumps them.
GENAI_PARTS: tuple[Json, ...] = (
    {"file_data": {"file_uri": "gs://bucket/a.pdf", "mime_type": "application/pdf"}},
    {"inline_data": {"data": "AP-_gA==", "mime_type": "image/png"}},
    {"text": "hmm", "thought": True, "thought_signature": "AP-_gA=="},
    {"executable_code": {"code": "print(1)", "language": "PYTHON"}},
    {"code_execution_result": {"outcome": "OUTCOME_OK", "output": "1"}},
)
#: Fields that the events of both frameworks have.
GENAI_EXTRAS: Mapping[str, Json] = {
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


def rich_fields(values: Values, extras: Mapping[str, Json], native: Sequence[Json]) -> Json:
    """An event's parts and further fields, with awkward values in them."""

    def part() -> Json:
        kind = values.pick(["text", "text", "call", "result", *["native"] * bool(native)])
        if kind in ("text", "native"):
            return {kind: values.text() if kind == "text" else values.pick(native)}
        body = {"args" if kind == "call" else "response": {"a": values.json()}}
        return {kind: {"id": "call-1", "name": values.pick(["f", "get.it"]), **body}}

    fields: Json = {"parts": values.several(part)}
    if values.optional(0.2):
        fields |= {"author": values.text()[:200], "role": values.pick(["user", "model"])}
    if values.optional(0.3):
        name = values.pick(list(extras))
        is_free = name == "custom_metadata"
        fields["extra"] = {name: {"a": values.json()} if is_free else extras[name]}
    return fields
