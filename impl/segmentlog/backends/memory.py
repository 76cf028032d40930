"""`MemoryStore`."""

import threading

from segmentlog.backends.lines import Key, LineStore


class MemoryStore(LineStore):
    """A `Store` that lives as long as this object, which any number of threads may share.

    It holds encoded lines, so it takes and gives back exactly what the other stores do.
    """

    def __init__(self, *, dialect: str = "current") -> None:
        super().__init__("memory", dialect)
        self.__lock = threading.Lock()
        self.__logs: dict[str, dict[str, list[bytes]]] = {}

    def close(self) -> None:
        """There is nothing to let go of, and the data stays."""

    def _append(self, key: Key, line: bytes, expected: int | None) -> int:
        with self.__lock:
            count = len(self.__log(key) or ())
            if expected in (None, count):
                self.__logs.setdefault(key.session, {}).setdefault(key.segment, []).append(line)
            return count

    def _append_trace(self, key: Key, line: bytes) -> None:
        # Traces are read from outside the store, and nothing outside can see into this one.
        with self.__lock:
            self.__logs.setdefault(key.session, {})

    def _replace(self, key: Key, lines: list[bytes]) -> None:
        with self.__lock:
            self.__logs.setdefault(key.session, {})[key.segment] = lines

    def _cut(self, key: Key, keep: int, expected: int | None) -> int | None:
        with self.__lock:
            if (log := self.__log(key)) is None:
                return None
            count = len(log)
            if expected in (None, count):
                del log[keep:]
            return count

    def _delete(self, session: str) -> bool:
        with self.__lock:
            return self.__logs.pop(session, None) is not None

    def _read(self, key: Key, start: int) -> list[bytes] | None:
        with self.__lock:
            log = self.__log(key)
            return None if log is None else log[start:]

    def _count(self, key: Key) -> int | None:
        with self.__lock:
            log = self.__log(key)
            return None if log is None else len(log)

    def _sessions(self) -> list[str]:
        with self.__lock:
            return list(self.__logs)

    def _segments(self, session: str) -> list[str]:
        with self.__lock:
            return list(self.__logs.get(session, ()))

    def _holders(self, segment: str) -> list[str]:
        with self.__lock:
            return [session for session, logs in self.__logs.items() if segment in logs]

    def __log(self, key: Key) -> list[bytes] | None:
        return self.__logs.get(key.session, {}).get(key.segment)
