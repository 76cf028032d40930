"""Correct stores of other shapes than `FsStore`. No check may flag them."""

import asyncio
import contextlib
import copy
import threading

from segmentlog import Conflict, Corrupt, FsStore, NotFound


class DictStore:
    """Keeps its data in one handle."""

    def __init__(self, directory):
        self.lock = threading.RLock()
        self.sessions = {}

    def append(self, session, segment, entry, *, expected_count=None):
        with self.lock:
            count = len(self.sessions.get(session, {}).get(segment, []))
            if expected_count not in (None, count):
                raise Conflict(expected_count, count)
            self.sessions.setdefault(session, {}).setdefault(segment, []).append(self.copy(entry))

    def append_trace(self, session, segment, entry):
        with self.lock:
            self.sessions.setdefault(session, {})

    def create_segment(self, session, segment, entries):
        with self.lock:
            self.sessions.setdefault(session, {})[segment] = self.copy(list(entries))

    def truncate(self, session, segment, count, *, expected_count=None):
        with self.lock:
            log = self.log(session, segment)
            if expected_count not in (None, len(log)):
                raise Conflict(expected_count, len(log))
            if count > len(log):
                raise Corrupt(str(segment), count, "past the end")
            del log[count:]

    def delete_session(self, session):
        with self.lock:
            return self.sessions.pop(session, None) is not None

    def read_all(self, session, segment):
        with self.lock:
            return self.copy(self.log(session, segment))

    def read_entry_count(self, session, segment):
        with self.lock:
            return len(self.log(session, segment))

    def exists(self, session, segment):
        with self.lock:
            return segment in self.sessions.get(session, {})

    def list_sessions(self):
        with self.lock:
            return sorted(self.sessions, reverse=True)

    def list_segments(self, session):
        with self.lock:
            return sorted(self.sessions.get(session, {}), reverse=True)

    def lookup_session_of(self, segment):
        with self.lock:
            return next((s for s, logs in self.sessions.items() if segment in logs), None)

    def log(self, session, segment):
        if not self.exists(session, segment):
            raise NotFound(segment)
        return self.sessions[session][segment]

    def copy(self, value):
        return copy.deepcopy(value)


class Wrapper:
    """Keeps its files further down, behind a lock of its own, and cannot be used once closed."""

    def __init__(self, directory):
        self._store = FsStore(directory / "agent" / "sessions")
        self._lock = threading.Lock()

    def __getattr__(self, name):
        method = getattr(self._store, name)

        def locked(*arguments, **options):
            with self._lock:
                return method(*arguments, **options)

        return locked if callable(method) else method

    def close(self):
        self._store.close()
        self._store = None


class AsyncStore:
    """Does its work in a pool of threads, and only between entering and leaving."""

    dialect = "current"

    def __init__(self, directory):
        self._directory = directory
        self._store = None

    async def __aenter__(self):
        self._store = FsStore(self._directory)
        return self

    async def __aexit__(self, *exception):
        self._store.close()
        self._store = None

    def __getattr__(self, name):
        method = getattr(self._store, name)

        async def in_a_thread(*arguments, **options):
            return await asyncio.to_thread(method, *arguments, **options)

        return in_a_thread


async def open_async(directory):
    await asyncio.sleep(0)
    return AsyncStore(directory)


@contextlib.contextmanager
def managed(directory):
    with contextlib.closing(Wrapper(directory)) as store:
        yield store


def legacy(directory):
    return FsStore(directory, dialect="legacy")
