"""A trace's JSON data as `segmentlog`'s values, and back."""

import json
from collections.abc import Callable, Iterator
from typing import Any
from uuid import UUID

import segmentlog
from segmentlog import trace
from segmentlog.codec.encode import encode_trace_line
from segmentlog.dialects import CURRENT
from sessioncheck.adapters.ids import Ids
from sessioncheck.compare import Json, plain, same
from sessioncheck.steps import Op

_ORIGINS = ("forked_from", "compacted_from")


class Codec:
    """Entries to JSON data and back, with symbols for the ids in headers."""

    def __init__(self, ids: Ids, dialect: str) -> None:
        self.ids = ids
        self.dialect = dialect

    def entry(self, data: Json) -> Any:
        with_ids = map_ids(data, lambda symbol: str(self.ids.uuid(symbol)))
        return segmentlog.from_json(with_ids, dialect=self.dialect)

    def entries_data(self, entries: object) -> Json:
        if not isinstance(entries, list):
            return plain(entries)
        return [map_ids(data, self._symbol) for data in segmentlog.to_json(entries)]

    def state(self, data: Json) -> segmentlog.State:
        fields = {"config": {"stop_sequences": []}, "history": []} | data
        seed = self.entry(fields | {"kind": "segment_start", "ts": 0, "session_id": "s01"})
        return segmentlog.State(
            system_prompt=seed.system_prompt,
            config=seed.config,
            history=seed.history,
            user_segments=seed.user_segments or (),
            turn_count=data.get("turn_count", 0),
        )

    def state_data(self, state: object) -> Json:
        data = segmentlog.to_json(state)
        return data | {"session_id": data["session_id"] and self._symbol(data["session_id"])}

    def items(self, data: list[Json]) -> list[Any]:
        return list(self.state({"history": data}).history)

    def _symbol(self, text: str) -> str:
        return self.ids.symbol(UUID(text))


def map_ids(entry: Json, convert: Callable[[str], str]) -> Json:
    if entry.get("kind") != "segment_start":
        return entry
    origins = {
        name: entry[name] | {"segment_id": convert(entry[name]["segment_id"])}
        for name in _ORIGINS
        if name in entry
    }
    return entry | origins | {"session_id": convert(entry["session_id"])}


def trace_record(data: Json) -> trace.TraceEntry:
    return (trace.Lifecycle if data["kind"] == "lifecycle" else trace.StreamEvent)(**data)


def check_trace_record(data: Json) -> bool:
    """Whether `data` is a trace record, spelled as it would be written."""
    written = encode_trace_line(trace_record(data), CURRENT)
    return same(data, json.loads(written))


def repeated(entries: list[Json], times: int) -> Iterator[Json]:
    """The entries that an operation with `times` writes: each copy is one millisecond later."""
    for copy in range(times):
        yield from (entry | {"ts": entry["ts"] + copy} if copy else entry for entry in entries)


def bulk_keys(op: Op) -> list[tuple[str, str]]:
    """The segments of `create_many`: all in one session if it names one, or else one in each."""
    return [(op.get("session", f"x{n:03}"), f"y{n:03}") for n in range(op["count"])]
