"""Restoring, creating, forking and compacting, over any store.

Whatever makes a segment gives it the current time, and an id above the others of its session.
`new_session`, `new_segment` and `ts` override those, so that a caller can repeat an operation.
"""

import itertools
import time
from uuid import UUID

from segmentlog.entries import Entry, Origin, SegmentStart, TurnEnd
from segmentlog.errors import NotFound, UnknownTurn
from segmentlog.ids import id_after, new_id
from segmentlog.items import is_user_message
from segmentlog.state import Head, State, replay
from segmentlog.store import Store


def restore(store: Store, session: UUID, segment: UUID) -> State:
    """Read a segment and replay it."""
    return replay(store.read_all(session, segment), dialect=dialect_of(store))


def restore_by_segment(store: Store, segment: UUID) -> State:
    """`restore`, for a caller that does not know the session."""
    session = store.lookup_session_of(segment)
    if session is None:
        raise NotFound(segment)
    return restore(store, session, segment)


def create(
    store: Store,
    state: State | None = None,
    *,
    new_session: UUID | None = None,
    new_segment: UUID | None = None,
    ts: int | None = None,
) -> Head:
    """Start a session. The header is appended, so ids that are in use get a second one."""
    head = Head(new_session or new_id(), new_segment or new_id(), 1)
    store.append(head.session, head.segment, header(head.session, state or State(), ts))
    return head


def fork(
    store: Store,
    state: State,
    *,
    new_session: UUID | None = None,
    new_segment: UUID | None = None,
    ts: int | None = None,
) -> Head:
    """Carry `state` into a session of its own, with no recorded origin."""
    return _start_segment(store, header(new_session or new_id(), state, ts), new_segment)


def fork_at(
    store: Store,
    session: UUID,
    segment: UUID,
    turn: int,
    *,
    new_segment: UUID | None = None,
    ts: int | None = None,
) -> Head:
    """Branch off, in the same session, from the end of `turn`; 0 is before the first turn."""
    prefix = _up_to_turn(store.read_all(session, segment), turn)
    if prefix is None:
        raise UnknownTurn(segment, turn)
    state = replay(prefix, dialect=dialect_of(store))
    start = header(session, state, ts, forked_from=Origin(segment, turn))
    return _start_segment(store, start, new_segment)


def create_compacted_segment(
    store: Store,
    session: UUID,
    segment: UUID,
    state: State,
    *,
    new_segment: UUID | None = None,
    ts: int | None = None,
) -> Head:
    """Continue `segment` from `state`, as of its turn count. The source is not read."""
    start = header(session, state, ts, compacted_from=Origin(segment, state.turn_count))
    return _start_segment(store, start, new_segment)


def ensure_head_or_fork(
    store: Store,
    head: Head,
    state: State,
    *,
    new_segment: UUID | None = None,
    ts: int | None = None,
) -> Head:
    """Return `head` if the stored count is its tally, and otherwise a fork that holds `state`.

    Another writer can still come between this and the next write: pass that `expected_count`.
    """
    if store.read_entry_count(head.session, head.segment) == head.tally:
        return head
    start = header(head.session, state, ts, forked_from=Origin(head.segment, state.turn_count))
    return _start_segment(store, start, new_segment)


def header(
    session: UUID,
    state: State,
    ts: int | None,
    *,
    forked_from: Origin | None = None,
    compacted_from: Origin | None = None,
) -> SegmentStart:
    # Typed input is aligned from the end, so lists beyond the user messages belong to none.
    surplus = len(state.user_segments) - sum(map(is_user_message, state.history))
    return SegmentStart(
        ts=timestamp(ts),
        session_id=session,
        system_prompt=state.system_prompt,
        config=state.config,
        history=state.history,
        forked_from=forked_from,
        compacted_from=compacted_from,
        user_segments=state.user_segments[max(surplus, 0) :] or None,
    )


def timestamp(given: int | None) -> int:
    return time.time_ns() // 1_000_000 if given is None else given


def dialect_of(store: Store) -> str:
    return getattr(store, "dialect", "current")


def _start_segment(store: Store, start: SegmentStart, segment: UUID | None) -> Head:
    if segment is None:
        segment = new_id()
        if origin := start.forked_from or start.compacted_from:
            # Whoever resumes the session takes the greatest id, whatever this clock says.
            newest = max([origin.segment_id, *store.list_segments(start.session_id)])
            if segment <= newest:
                segment = id_after(newest)
    head = Head(start.session_id, segment, 1)
    store.create_segment(head.session, head.segment, [start])
    return head


def _up_to_turn(entries: list[Entry], turn: int) -> list[Entry] | None:
    if turn == 0:
        return list(itertools.takewhile(lambda entry: isinstance(entry, SegmentStart), entries))
    for index, entry in enumerate(entries):
        if isinstance(entry, TurnEnd) and entry.turn_count == turn:
            return entries[: index + 1]
    return None
