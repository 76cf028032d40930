"""The store's methods. Each is one indivisible step."""

from collections.abc import Iterable

from attrs import evolve

from sessionspec.values import (
    CONFLICT,
    NOT_FOUND,
    Allowed,
    Blank,
    Entry,
    Error,
    Json,
    Key,
    Line,
    Log,
    Store,
)


def append(store: Store, key: Key, entries: Iterable[Json], expected: int | None = None) -> Allowed:
    log = store.logs.get(key, Log())
    refusals = _corrupt(log)
    if expected is not None and not all(bad.is_utf8 for bad in log.bad_lines.values()):
        return read_entry_count(store, key)
    if expected is not None and expected != log.count:
        refusals = [CONFLICT, *refusals, *([] if key in store.logs else [NOT_FOUND])]
        return [(error, left) for error in refusals for left in after_failed_write(store, key)]
    set_aside = log.set_aside | ({log.fragment} if log.fragment else set())
    longer = Log((*log.lines, *map(Entry, entries)), None, set_aside)
    # A store may also decline to add to a log that nobody can read.
    return [(None, store.with_log(key, longer)), *((error, store) for error in refusals)]


def after_failed_write(store: Store, key: Key) -> list[Store]:
    """A failed first write may leave an empty session or segment."""
    if key in store.logs:
        return [store]
    return [store, store.with_session(key.session), store.with_log(key, Log())]


def create_segment(store: Store, key: Key, entries: Iterable[Json]) -> Allowed:
    return [(None, store.with_log(key, Log(tuple(map(Entry, entries)))))]


def read_all(store: Store, key: Key) -> Allowed:
    """One bad line fails the whole read."""
    if key not in store.logs:
        return [(NOT_FOUND, store)]
    log = store.logs[key]
    return [(error, store) for error in _corrupt(log)] or [(log.entries, store)]


def read_entry_count(store: Store, key: Key) -> Allowed:
    """Lines are not parsed, so bad ones count, unless they are not even text."""
    if key not in store.logs:
        return [(NOT_FOUND, store)]
    log = store.logs[key]
    for number, bad in log.bad_lines.items():
        if not bad.is_utf8:
            return [(error, store) for error in (*_corrupt(log), Error("corrupt", number))]
    return [(log.count, store)]


def truncate(store: Store, key: Key, count: int, expected: int | None = None) -> Allowed:
    log = store.logs.get(key, Log())
    errors = [
        *([] if key in store.logs else [NOT_FOUND]),
        *_corrupt(log),
        *([] if expected in (None, log.count) else [CONFLICT]),
        *([Error("corrupt", count)] if count > log.count and key in store.logs else []),
    ]
    if errors:
        return [(error, store) for error in errors]
    # The cut may fall anywhere among the blank lines that follow the last entry kept.
    ends = [0, *(n for n, line in enumerate(log.lines, 1) if not isinstance(line, Blank))]
    cuts = range(ends[count], [*ends, len(log.lines) + 1][count + 1])
    return [(None, store.with_log(key, Log(log.lines[:cut], None, log.set_aside))) for cut in cuts]


def exists(store: Store, key: Key) -> Allowed:
    return [(key in store.logs, store)]


def list_sessions(store: Store) -> Allowed:
    return [(sorted(store.sessions, reverse=True), store)]


def list_segments(store: Store, session: str) -> Allowed:
    return [(sorted((k.segment for k in store.logs if k.session == session), reverse=True), store)]


def lookup_session_of(store: Store, segment: str) -> Allowed:
    holders: list[Json] = [key.session for key in store.logs if key.segment == segment]
    return [(holder, store) for holder in holders or [None]]


def delete_session(store: Store, session: str) -> Allowed:
    logs = {key: log for key, log in store.logs.items() if key.session != session}
    traces = {key: log for key, log in store.traces.items() if key.session != session}
    return [(session in store.sessions, Store(store.sessions - {session}, logs, traces))]


def append_trace(store: Store, key: Key, record: Json) -> Allowed:
    trace = Log((*store.traces.get(key, Log()).lines, Entry(record)))
    return [(None, evolve(store.with_session(key.session), traces={**store.traces, key: trace}))]


def insert_line(store: Store, key: Key, index: int, line: Line) -> Store:
    """Damage: something other than the store puts a line into the file."""
    log = store.logs[key]
    return store.with_log(key, evolve(log, lines=(*log.lines[:index], line, *log.lines[index:])))


def end_without_line_feed(store: Store, key: Key, tail: Line | str) -> Store:
    """Damage: complete JSON at the very end is a line like any other, and the rest a fragment."""
    log = store.logs[key]
    if isinstance(tail, str):
        return store.with_log(key, evolve(log, fragment=tail))
    return store.with_log(key, evolve(log, lines=(*log.lines, tail), fragment=None))


def _corrupt(log: Log) -> list[Error]:
    return [Error("corrupt", number) for number in list(log.bad_lines)[:1]]
