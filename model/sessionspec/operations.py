"""Forks and compaction. Each only adds a segment, so none can change its source."""

from collections.abc import Iterable
from itertools import takewhile

from sessionspec.replay import Dialect, is_user_message, replay
from sessionspec.store import append, create_segment, read_all, read_entry_count
from sessionspec.values import UNKNOWN_TURN, Allowed, Error, Json, Key, Store


def restore(store: Store, key: Key, dialect: Dialect) -> Allowed:
    [(entries, _)] = read_all(store, key)
    return [(entries if isinstance(entries, Error) else replay(entries, dialect), store)]


def header(session: str, state: Json, ts: int, **origin: Json) -> Json:
    """Carries a conversation into a new segment, where counts and usage start again."""
    users = sum(map(is_user_message, state["history"]))
    typed_input = state["user_segments"][-users:] if users else []
    return {
        "kind": "segment_start",
        "ts": ts,
        "session_id": session,
        **{name: state[name] for name in ("system_prompt", "config", "history")},
        **origin,
        **({"user_segments": typed_input} if typed_input else {}),
    }


def create(store: Store, key: Key, state: Json, ts: int) -> Allowed:
    """The header is appended, so creating twice gives two."""
    return _answering(key, append(store, key, [header(key.session, state, ts)]))


def fork(store: Store, new: Key, state: Json, ts: int) -> Allowed:
    return _answering(new, create_segment(store, new, [header(new.session, state, ts)]))


def fork_at(store: Store, source: Key, turn: int, new: str, ts: int, dialect: Dialect) -> Allowed:
    [(entries, _)] = read_all(store, source)
    prefix = entries if isinstance(entries, Error) else up_to_turn(entries, turn)
    if isinstance(prefix, Error):
        return [(prefix, store)]
    state = replay(prefix, dialect) | {"turn_count": turn}
    return _descend(store, source, "forked_from", state, new, ts)


def up_to_turn(entries: list[Json], turn: int) -> list[Json] | Error:
    if turn == 0:
        return list(takewhile(lambda entry: entry["kind"] == "segment_start", entries))
    for length, entry in enumerate(entries, 1):
        if entry["kind"] == "turn_end" and entry["turn_count"] == turn:
            return entries[:length]
    return UNKNOWN_TURN


def compact(store: Store, source: Key, state: Json, new: str, ts: int) -> Allowed:
    """The caller supplies the shorter history. The source is neither read nor checked."""
    return _descend(store, source, "compacted_from", state, new, ts)


def ensure_head_or_fork(
    store: Store, key: Key, tally: int, state: Json, new: str, ts: int
) -> Allowed:
    """Only the count is compared, so a change that restores it goes unnoticed."""
    counts = read_entry_count(store, key)
    if isinstance(counts[0][0], Error):
        return counts
    if counts[0][0] == tally:
        return [([*key, tally], store)]
    return _descend(store, key, "forked_from", state, new, ts)


def delta_entries(items: Iterable[Json], ts: int) -> list[Json]:
    """What `save_delta` appends, one by one."""
    return [
        {"kind": "tool_result" if i["kind"] == "tool_result" else "assistant_item"}
        | {"ts": ts, "item": i}
        for i in items
        if not is_user_message(i)
    ]


def _descend(store: Store, source: Key, how: str, state: Json, new: str, ts: int) -> Allowed:
    origin = {"segment_id": source.segment, "at_turn_index": state["turn_count"]}
    key = Key(source.session, new)
    start = header(key.session, state, ts, **{how: origin})
    return _answering(key, create_segment(store, key, [start]))


def _answering(key: Key, allowed: Allowed) -> Allowed:
    """Success answers with the writer's new position: session, segment and a tally of 1."""
    return [(answer or [*key, 1], store) for answer, store in allowed]
