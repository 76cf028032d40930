"""Lines just outside the format, and lines just inside it, for every kind of entry."""

import json
from collections.abc import Iterable, Iterator, Sequence

from sessioncheck.contracts.segments.bad_bytes import damage, written_elsewhere
from sessioncheck.contracts.segments.places import every_kind, places, replaced
from sessioncheck.core.compare import Json
from sessioncheck.core.steps import Op, without
from sessionspec.replay import DEFAULT_CONFIG, DIALECTS, Dialect
from sessionspec.spelling import MAX_DEPTH


def just_outside(dialect: Dialect, ignored: Sequence[str] = ()) -> Iterator[Op]:
    """Each field with a wrong type or range, each illegal value, and the other dialect's kinds."""
    bad = list(_with_one_wrong_field(without(entry, *ignored) for entry in every_kind(dialect)))
    illegal = [float("nan"), float("inf"), "\ud83d", {"\ud83d": 1}]
    bad += [holder for value in illegal for holder in holding(value, dialect)]
    bad += at_depth(MAX_DEPTH + 1, dialect)
    for other in DIALECTS.values():
        bad += [entry for entry in every_kind(other) if is_foreign(entry, dialect)]
    return (damage("bad", json.dumps(entry, separators=(",", ":")).encode()) for entry in bad)


def just_inside(dialect: Dialect) -> Iterator[Op]:
    """Each kind with an unknown field, the deepest nesting, and values that read as others."""
    entries = [e for e in every_kind(dialect) if e["kind"] != "segment_start"]
    yield from map(written_elsewhere, [*entries, *at_depth(MAX_DEPTH, dialect)])
    repeated = written_elsewhere(holding({"k": 2}, dialect)[0])
    yield repeated | {"bytes": repeated["bytes"].replace('"k":', '"k":1,"k":[{"a":"b"}],"k":')}
    configured = {"kind": "config_changed", "ts": 1}
    for given, read in ((1, 1.0), (0.123456789, 0.12345679), (10.00001051, 10.0000105)):
        written = configured | {"config": {"stop_sequences": [], "top_p": given}}
        expected = configured | {"config": DEFAULT_CONFIG | {"top_p": read}}
        yield written_elsewhere(written) | {"entry": expected}
    for entry in [_typed(), *(e for e in at_depth(MAX_DEPTH, dialect) if "segments" in e)]:
        written = entry | {"segments": [{"kind": "from_the_future", "content": "a"}]}
        yield written_elsewhere(written) | {"entry": entry | {"segments": [{"kind": "unknown"}]}}


def _with_one_wrong_field(entries: Iterable[Json]) -> Iterator[Json]:
    """Copies with one thing wrong, once for each field."""
    by_field = {place.name: (entry, place) for entry in entries for place in places(entry)}
    for entry, place in by_field.values():
        yield from (replaced(entry, place.path, wrong) for wrong in place.misfits())
        if isinstance(place.value, dict) and "kind" in place.value and place.misfits():
            yield replaced(entry, place.path, without(place.value, "kind"))


def _typed(**fields: Json) -> Json:
    return {"kind": "user_input", "ts": 1, "segments": [], **fields}


def holding(payload: Json, dialect: Dialect) -> list[Json]:
    """An entry for each place in which free-form JSON can stand."""
    extension = {"domain": "a", "payload": payload}
    typed = [] if "extensions" in dialect.lacks else [_typed(extensions=[extension])]
    return [{"kind": "extension", "ts": 1} | extension, *typed]


def nested(levels: int) -> list[Json]:
    """That many arrays, and that many objects, one inside the other."""
    pairs = (("[", "]"), ('{"a":', "}"))
    return [json.loads(f"{opening * levels}1{closing * levels}") for opening, closing in pairs]


def at_depth(depth: int, dialect: Dialect) -> Iterator[Json]:
    """The entry is the first level. A payload is the second, or in an input the fourth."""
    for position, levels in enumerate((depth - 1, depth - 3)):
        for payload in nested(levels):
            yield from holding(payload, dialect)[position : position + 1]


def is_foreign(entry: Json, dialect: Dialect) -> bool:
    item = entry.get("item", {})
    lacks_body = item.get("kind") == "workflow" and "body" not in item
    kinds = (entry["kind"], entry.get("trigger"), item.get("kind"))
    return not dialect.lacks.isdisjoint(kinds) or (
        lacks_body and "workflow_body" not in dialect.lacks
    )
