"""A store's answers as one JSON object."""

import json
from collections.abc import Callable, Iterator
from uuid import UUID

from segmentlog.cli.catalog import Advance, Catalog, why
from segmentlog.codec.encode import to_json
from segmentlog.errors import Corrupt, NotFound
from segmentlog.fields import Json
from segmentlog.fs.store import FsStore
from segmentlog.operations import restore


def dump(store: FsStore, catalog: Catalog, advance: Advance) -> Iterator[str]:
    """The object in ASCII lines, so that only one segment is in memory at a time."""
    sessions = store.list_sessions()
    segments = {session: store.list_segments(session) for session in sessions}
    listing = {str(session): list(map(str, ids)) for session, ids in segments.items()}
    yield f'{{"list_sessions": {json.dumps(list(map(str, sessions)))},'
    yield f' "list_segments": {json.dumps(listing)},'
    yield ' "segments": ['
    sizes = {(log.session, log.segment): log.size for log in catalog.logs}
    listed = [(session, segment) for session in sessions for segment in segments[session]]
    for number, (session, segment) in enumerate(listed, 1):
        answers = _answers(store, session, segment, catalog.session_of.get(segment))
        advance(sizes.get((session, segment), 0))
        yield f"  {json.dumps(answers)}{',' if number < len(listed) else ''}"
    yield "]}"


def _answers(store: FsStore, session: UUID, segment: UUID, holder: UUID | None) -> Json:
    exists = _attempt(lambda: store.exists(session, segment)).get("ok", False)
    if not exists:
        # The catalog spares a search of every session for each segment, but trusts file names.
        holder = _attempt(lambda: store.lookup_session_of(segment)).get("ok")
    return {
        "session_id": str(session),
        "segment_id": str(segment),
        "exists": exists,
        "lookup_session_of": holder and str(holder),
        "entry_count": _attempt(lambda: store.read_entry_count(session, segment)),
        "restore": _attempt(lambda: to_json(restore(store, session, segment))),
    }


def _attempt(call: Callable[[], Json]) -> dict[str, Json]:
    try:
        return {"ok": call()}
    except Corrupt as error:
        return {"error": {"kind": "corrupt", "line": error.line, "message": error.reason}}
    except NotFound as error:
        return {"error": {"kind": "not_found", "message": str(error)}}
    except OSError as error:
        return {"error": {"kind": "io", "message": why(error)}}
