"""Lines just outside the format, and lines just inside it, for every kind of entry."""

import json
from collections.abc import Iterator
from random import Random

from sessioncheck.compare import Json
from sessioncheck.contracts.segments.bad_bytes import damage, written_elsewhere
from sessioncheck.contracts.segments.entries import Entries
from sessioncheck.generate.values import Extreme
from sessioncheck.steps import Op, without
from sessionspec.replay import DEFAULT_CONFIG, DIALECTS, Dialect

_MAX_DEPTH = 127
_SOME_UUID = "019abcde-0000-7000-8000-000000000000"
#: Fields that take more than one type, and tags, for which a number is left free.
_ANY_TYPE = ("payload", "reasoning", "kind")
_WRONG: dict[type, list[Json]] = {
    str: [1],
    int: [1.0, -1, 2**64, True],
    float: ["1"],
    bool: [0],
    list: ["a"],
    dict: ["a"],
}
_NOT_BASE64 = ["a", "aGk", "aGl=", "aG k="]


def just_outside(dialect: Dialect) -> Iterator[Op]:
    """Each field with a wrong type or range, each illegal value, and the other dialect's kinds."""
    seen: set[tuple[str, ...]] = set()
    spoilt = [wrong for entry in _every_kind(dialect) for wrong in _spoilt(entry, (), seen)]
    illegal = [float("nan"), float("inf"), "\ud83d", {"\ud83d": 1}]
    spoilt += [holder for value in illegal for holder in _holding(value, dialect)]
    spoilt += _at_depth(_MAX_DEPTH + 1, dialect)
    for other in DIALECTS.values():
        spoilt += [entry for entry in _every_kind(other) if _is_foreign(entry, dialect)]
    return (damage("bad", json.dumps(entry, separators=(",", ":")).encode()) for entry in spoilt)


def just_inside(dialect: Dialect) -> Iterator[Op]:
    """Each kind with an unknown field, the deepest nesting, and values that read as others."""
    entries = [e for e in _every_kind(dialect) if e["kind"] != "segment_start"]
    yield from map(written_elsewhere, [*entries, *_at_depth(_MAX_DEPTH, dialect)])
    repeated = written_elsewhere(_holding({"k": 2}, dialect)[0])
    yield repeated | {"bytes": repeated["bytes"].replace('"k":', '"k":1,"k":[{"a":"b"}],"k":')}
    configured = {"kind": "config_changed", "ts": 1}
    for given, read in ((1, 1.0), (0.123456789, 0.12345679), (10.00001051, 10.0000105)):
        written = configured | {"config": {"stop_sequences": [], "top_p": given}}
        expected = configured | {"config": DEFAULT_CONFIG | {"top_p": read}}
        yield written_elsewhere(written) | {"entry": expected}
    for entry in [_typed(), *_at_depth(_MAX_DEPTH, dialect)[1:]]:
        written = entry | {"segments": [{"kind": "from_the_future", "content": "a"}]}
        yield written_elsewhere(written) | {"entry": entry | {"segments": [{"kind": "unknown"}]}}


def _every_kind(dialect: Dialect) -> Iterator[Json]:
    for entry in Entries(Extreme(Random(0), ["a"], 1), dialect).of_every_kind(_SOME_UUID):
        origins = entry.keys() & {"forked_from", "compacted_from"}
        yield entry | {name: entry[name] | {"segment_id": _SOME_UUID} for name in origins}


def _spoilt(value: Json, path: tuple[str, ...], seen: set[tuple[str, ...]]) -> Iterator[Json]:
    """Copies of `value`, each with one thing wrong at a path that is not among those seen."""
    if path and path not in seen:
        seen.add(path)
        yield from _NOT_BASE64 if path[-1] == "data" else _WRONG.get(type(value), ())
        if isinstance(value, dict) and "kind" in value:
            yield without(value, "kind")
    if isinstance(value, list):
        for index, element in enumerate(value):
            for wrong in _spoilt(element, (*path, "[]"), seen):
                yield [*value[:index], wrong, *value[index + 1 :]]
    elif isinstance(value, dict):
        for name in (name for name in value if name not in _ANY_TYPE):
            inner = (value.get("kind", "") * (name != "ts"), name)
            yield from (value | {name: wrong} for wrong in _spoilt(value[name], inner, seen))


def _typed(**fields: Json) -> Json:
    return {"kind": "user_input", "ts": 1, "segments": [], **fields}


def _holding(payload: Json, dialect: Dialect) -> list[Json]:
    """An entry for each place in which free-form JSON can stand."""
    extension = {"domain": "a", "payload": payload}
    typed = [] if "extensions" in dialect.lacks else [_typed(extensions=[extension])]
    return [{"kind": "extension", "ts": 1} | extension, *typed]


def _at_depth(depth: int, dialect: Dialect) -> list[Json]:
    """The entry is the first level. A payload is the second, or in an input the fourth."""
    payloads = (json.loads("[" * levels + "]" * levels) for levels in (depth - 1, depth - 3))
    return [e for n, payload in enumerate(payloads) for e in _holding(payload, dialect)[n : n + 1]]


def _is_foreign(entry: Json, dialect: Dialect) -> bool:
    item = entry.get("item", {})
    lacks_body = item.get("kind") == "workflow" and "body" not in item
    kinds = (entry["kind"], entry.get("trigger"), item.get("kind"))
    return not dialect.lacks.isdisjoint(kinds) or (
        lacks_body and "workflow_body" not in dialect.lacks
    )
