"""Lines that the store would not write, each with the entry that it reads as."""

import json
from typing import NamedTuple

from sessioncheck.contracts.fsstore.examples import configured
from sessioncheck.contracts.fsstore.fields import WRITTEN_AS_NULL, every_field
from sessioncheck.contracts.segments.near_misses import at_depth, holding, is_foreign
from sessioncheck.contracts.segments.places import (
    SOME_UUID,
    every_kind,
    places,
    replaced,
)
from sessioncheck.core.compare import Json
from sessionspec.replay import DIALECTS
from sessionspec.spelling import MAX_DEPTH
from tests.fsstore.fields import DEFAULTED, OPTIONAL, without_field

_F32_MAX = 3.4028235e38
_TEXT = {"kind": "text", "content": "a"}
_FOREIGN_PARTS = ("flow", "knowledge_ref", "workflow_invoke")


class Spelling(NamedTuple):
    text: str
    entry: Json


def compact(entry):
    return json.dumps(entry, separators=(",", ":"))


def optional_fields(dialect):
    for entry, place in every_field(every_kind(dialect)):
        if place.name in OPTIONAL:
            absent = without_field(entry, place.path)
            default = DEFAULTED.get(place.name)
            is_written = place.name in WRITTEN_AS_NULL or default is not None
            read = replaced(entry, place.path, default) if is_written else absent
            yield Spelling(compact(absent), read)
            if place.name not in DEFAULTED:
                yield Spelling(compact(replaced(entry, place.path, None)), read)


def numbers(dialect):
    texts = {"-0": -0.0, "1E2": 100.0, "1e-400": 0.0, "9" * 30: 1e30}
    texts |= {str(n): n for n in (2**64 - 1, -(2**63))}
    texts |= {str(n): float(n) for n in (2**64, -(2**63) - 1)}
    for text, number in texts.items():
        outlines, entries = (_in_payloads(value, dialect) for value in ("@", number))
        for outline, entry in zip(outlines, entries, strict=True):
            yield Spelling(compact(outline).replace('"@"', text), entry)
    rounded = {0.123456789: 0.12345679, 7: 7.0, 3.40282356e38: _F32_MAX, 3.5e38: None, 1e300: None}
    rounded |= {2.0**-96: 1.2621775e-29, 1.4e-45: 1e-45, 1e-46: 0.0}
    for given, read in rounded.items():
        yield Spelling(compact(configured(top_p=given)), configured(top_p=read))
    yield from (Spelling(compact(entry), entry) for entry in at_depth(MAX_DEPTH, dialect))


def ids(dialect):
    header = next(every_kind(dialect))
    others = (
        SOME_UUID.upper(),
        SOME_UUID.replace("-", ""),
        f"{{{SOME_UUID}}}",
        f"urn:uuid:{SOME_UUID}",
    )
    return (Spelling(compact(header).replace(SOME_UUID, other), header) for other in others)


def foreign_parts(dialect):
    """One part or field of the other dialect in each, which reads as unknown or is left out."""
    [other] = [other for other in DIALECTS.values() if other is not dialect]
    plain = [entry for entry in every_kind(other) if not is_foreign(entry, dialect)]
    parts = [part for entry in plain for part in entry.get("segments", ())]
    header, typed = plain[0], {"kind": "user_input", "ts": 1}
    plain += [typed | {"segments": [part]} for part in parts]
    plain += [typed | {"segments": [_TEXT, part]} for part in parts]
    plain += [header | {"user_segments": [[part]]} for part in parts]
    plain += [entry | {"segments": [_TEXT]} for entry in plain if "extensions" in entry]
    for entry in plain:
        foreign = [place.path for place in places(entry) if _is_lacking(place, dialect)]
        for kept in foreign:
            written = _left_out(entry, [path for path in foreign if path != kept])
            yield Spelling(compact(written), _left_out(entry, foreign))


def _in_payloads(value, dialect):
    return [e for payload in (value, [value], {"a": value}) for e in holding(payload, dialect)]


def _is_lacking(place, dialect):
    if isinstance(place.value, dict) and place.value.get("kind") in _FOREIGN_PARTS:
        return place.value["kind"] in dialect.lacks
    return not dialect.lacks.isdisjoint([place.path[-1], place.name.replace(".", "_")])


def _left_out(entry, paths):
    for path in paths:
        is_part = isinstance(path[-1], int)
        entry = (
            replaced(entry, path, {"kind": "unknown"}) if is_part else without_field(entry, path)
        )
    return entry
