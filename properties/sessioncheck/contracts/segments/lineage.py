"""Which segment each one was forked or compacted from, for the report."""

from collections.abc import Iterator

from sessioncheck.core.compare import Json
from sessionspec.values import Store

_ORIGINS = {"forked_from": "forked", "compacted_from": "compacted"}
_MAX_SEGMENTS_SHOWN = 40


def lineage(store: Store) -> Iterator[Json]:
    for key in sorted(store.logs)[:_MAX_SEGMENTS_SHOWN]:
        header: Json = next(iter(store.logs[key].entries), {})
        node: Json = {"id": "/".join(key), "parent": None, "how": None}
        for field in filter(header.__contains__, _ORIGINS):
            origin = header[field]
            node["parent"] = f"{key.session}/{origin['segment_id']}"
            node["how"] = f"{_ORIGINS[field]} at turn {origin['at_turn_index']}"
        yield node
