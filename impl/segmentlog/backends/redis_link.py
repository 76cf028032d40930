"""A connection to Redis that never repeats a command and never shows a password."""

import contextlib
import os
import re
import threading
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

_SECRET_OPTION = re.compile(r"[?&]\w*password=.*", re.I | re.S)
_DATABASE = re.compile(r"/?|/\d+/?")
_MAX_CONNECTIONS = 32


def without_secrets(url: str) -> str:
    """The URL without credentials or options, however badly they are spelled."""
    scheme, separator, rest = _SECRET_OPTION.sub("", url).partition("://")
    if not separator or not scheme.isalpha():
        scheme, separator, rest = "", "", scheme + separator + rest
    return scheme + separator + rest.rpartition("@")[2].partition("?")[0]


class Server:
    """Threads may share it, and a forked process makes connections of its own."""

    def __init__(self, url: str, timeout: float) -> None:
        try:
            import redis
            from redis.backoff import NoBackoff
            from redis.retry import Retry
        except ImportError:
            raise ImportError("Redis needs redis-py: pip install redis") from None
        self.name = without_secrets(url)
        self._redis = redis
        try:
            _check_spelling(url)
            given = redis.connection.parse_url(url)
            options = {"socket_timeout": timeout, "socket_connect_timeout": timeout} | given
            # A command whose answer was lost may have run, so sending it again could double it.
            options |= {"retry": Retry(NoBackoff(), 0), "decode_responses": False, "protocol": 2}
            self._size = options["max_connections"] = (
                given.get("max_connections") or _MAX_CONNECTIONS
            )
            self._pool = redis.ConnectionPool(**options)
            self._pool.connection_class(**self._pool.connection_kwargs)  # rejects unknown options
        except (ValueError, TypeError):
            # The cause is left out, since it may quote a password that was taken for a port.
            raise ValueError(
                f"cannot use the URL {self.name}: write redis://[[USER]:PASSWORD@]HOST[:PORT][/DB],"
                " with the password percent-encoded, and only options that redis-py knows"
            ) from None
        self._password: str | None = given.get("password")
        self._client = redis.Redis(connection_pool=self._pool)
        #: By process, since a child has none of the threads that were taking their turn.
        self._turns: dict[int, threading.Semaphore] = {}

    @contextlib.contextmanager
    def client(self) -> Iterator[Any]:
        """The redis-py client. Its errors become `OSError`s, as a failing disk's are."""
        # A pool that is used up raises. redis-py's blocking one cannot close only idle connections
        # in every release that we support.
        if (process := os.getpid()) not in self._turns:
            self._turns.setdefault(process, threading.Semaphore(self._size))
        try:
            with self._turns[process]:
                yield self._client
        except self._redis.RedisError as error:
            cause = str(error).replace(self._password, "***") if self._password else str(error)
            if isinstance(error, self._redis.AuthenticationError):
                raise PermissionError(f"Redis at {self.name} denies access: {cause}") from None
            if isinstance(error, self._redis.ConnectionError | self._redis.TimeoutError):
                raise ConnectionError(f"cannot reach Redis at {self.name}: {cause}") from None
            raise OSError(f"Redis at {self.name} refused a command: {cause}") from None

    def was_silent(self, error: ConnectionError) -> bool:
        """Whether an error from `client` came of waiting for the whole timeout."""
        return isinstance(error.__context__, self._redis.TimeoutError)

    def close(self) -> None:
        self._pool.disconnect(inuse_connections=False)


def _check_spelling(url: str) -> None:
    """redis-py passes over a path that it cannot read, and so would use the wrong database."""
    parts = urlsplit(url)
    if parts.fragment or "@" in _SECRET_OPTION.sub("", f"?{parts.query}"):
        raise ValueError
    if parts.scheme != "unix" and not (parts.hostname and _DATABASE.fullmatch(parts.path)):
        raise ValueError
