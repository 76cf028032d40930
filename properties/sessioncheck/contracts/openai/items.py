"""Draws Responses API input items. A store may refuse any other JSON."""

from collections.abc import Iterator

from sessioncheck.compare import Json
from sessioncheck.generate.values import Values

_KINDS = ["short", "input", "output", "call", "call output", "reasoning", "search", "reference"]
# The SDK gives the first to every item that comes from a Chat Completions model.
_IDS = ["__fake_id__", "__fake_id__", "id_1", "id_2"]
_SCORES = [1.0, 0.0, -0.0, 0.5, 0.1 + 0.2, 1 / 3, 1e-7, 5e-324]


def item(values: Values, kind: str | None = None) -> Json:
    text, pick = values.text, values.pick
    made: Json
    match kind or pick(["short", "short", *_KINDS]):
        case "short":
            role = pick(["user", "user", "assistant", "system", "developer"])
            made = {"role": role, "content": text()}
        case "input":
            image = {"type": "input_image", "detail": "auto", "file_id": None, "image_url": text()}
            parts = values.several(lambda: pick([{"type": "input_text", "text": text()}, image]))
            made = {"type": "message", "role": "user", "content": parts}
        case "output":
            parts = values.several(lambda: _output_part(values), 2)
            made = {"type": "message", "role": "assistant", "status": "completed", "content": parts}
            made["id"] = pick(_IDS)
        case "call":
            arguments = pick([text(), "{}", '{"b": 1.0,  "a": [ ]}'])
            made = {"type": "function_call", "call_id": "c1", "name": "f", "arguments": arguments}
        case "call output":
            made = {"type": "function_call_output", "call_id": "c1", "output": text()}
            made |= {"id": None, "status": None} if values.optional(0.3) else {}
        case "reasoning":
            summary = values.several(lambda: {"type": "summary_text", "text": text()}, 1)
            made = {"type": "reasoning", "id": pick(_IDS), "summary": summary}
            made |= {"encrypted_content": pick([None, text()])}
        case "search":
            attributes = {"n": values.integer(), "x": pick(_SCORES), "yes": True, "no": False}
            results = [{"score": pick(_SCORES), "attributes": attributes}, {"attributes": {}}]
            made = {"type": "file_search_call", "id": pick(_IDS), "status": "completed"}
            made |= {"queries": values.several(text), "results": results}
        case _:
            made = {"type": "item_reference", "id": pick(_IDS)}
    return made | {"provider_data": values.json()} if not kind and values.chance(0.1) else made


def of_every_kind(values: Values) -> Iterator[Json]:
    return (item(values, kind) for kind in _KINDS)


def _output_part(values: Values) -> Json:
    if values.chance(0.15):
        return {"type": "refusal", "refusal": values.text()}
    citation = {
        "type": "file_citation",
        "file_id": "f",
        "filename": "f",
        "index": values.integer(0),
    }
    logprob = {"token": "a", "logprob": -values.pick(_SCORES), "bytes": [97], "top_logprobs": []}
    return {
        "type": "output_text",
        "text": values.text(),
        "annotations": [citation] * values.chance(0.5),
        "logprobs": [logprob] * values.optional(0.4),
    }
