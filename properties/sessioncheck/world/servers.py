"""The server that a store talks to: the user's own, or a throwaway one."""

import contextlib
import os
import shutil
import socket
import tempfile
import urllib.parse
from collections.abc import Iterator
from pathlib import Path

import attrs

from sessioncheck.core.errors import CannotCheck, without_passwords
from sessioncheck.world.processes import Janitor
from sessioncheck.world.throwaway import KINDS, LOOPBACK, Throwaway

_PORTS = {"redis": 6379, "rediss": 6379, "valkey": 6379, "postgres": 5432, "postgresql": 5432}
_PORTS |= {"mysql": 3306, "mariadb": 3306, "mongodb": 27017, "http": 80, "https": 443}
_CONNECT_SECONDS = 5
_ATTEMPTS = 3


@attrs.frozen
class Server:
    url: str = attrs.field(repr=False)
    #: Only a server that the checker has started is ever restarted.
    throwaway: Throwaway | None = None

    @property
    def name(self) -> str:
        """As `--server` takes it, but for any password."""
        return self.throwaway.kind if self.throwaway else self.scrubbed(self.url)

    @property
    def address(self) -> tuple[str, int]:
        """Raises `CannotCheck` unless the URL names one."""
        try:
            parts = urllib.parse.urlsplit(self.url)
            port = parts.port or _PORTS.get(parts.scheme.partition("+")[0])
            if parts.hostname and port and not parts.scheme.endswith("+srv"):
                return parts.hostname, port
        except ValueError:
            pass
        raise CannotCheck(
            f"the server {without_passwords(self.url)!r} is neither {', '.join(KINDS)} "
            "nor a URL with one host and its port"
        )

    def url_through(self, port: int) -> str:
        parts = urllib.parse.urlsplit(self.url)
        user, at, _ = parts.netloc.rpartition("@")
        return self.url.replace(parts.netloc, f"{user}{at}{LOOPBACK}:{port}", 1)

    def scrubbed(self, text: str) -> str:
        """Without the password, inside a URL or not."""
        text = without_passwords(text)
        password = urllib.parse.urlsplit(self.url).password or ""
        for spelling in {password, urllib.parse.unquote(password)}:
            # One that is a word of the rest of the URL, as in postgres:postgres, is no secret.
            if spelling not in without_passwords(self.url) and len(spelling) > 3:
                text = text.replace(spelling, "***")
        return text

    def check(self) -> None:
        """Raises `CannotCheck` if it is down."""
        try:
            socket.create_connection(self.address, _CONNECT_SECONDS).close()
        except OSError as error:
            problem = f"cannot reach the server {self.name}: {error.strerror or error}"
            raise CannotCheck(problem) from None


@contextlib.contextmanager
def running(named: str) -> Iterator[Server]:
    """The server at a URL, or a new one of the named kind. Raises `CannotCheck`."""
    if named not in KINDS:
        server = Server(named)
        server.check()
        yield server
        return
    with contextlib.ExitStack() as cleanup:
        folder = Path(tempfile.mkdtemp(prefix="sessioncheck-server-"))
        script = 'kill -s INT "$(head -n 1 "$1/pid")"; sleep 1; rm -rf -- "$1"'
        cleanup.callback(Janitor(script, os.fspath(folder)).dismiss)
        cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
        for attempt in range(1, _ATTEMPTS + 1):
            throwaway = KINDS[named](folder, _free_port())
            cleanup.callback(throwaway.stop)
            try:
                throwaway.start()
                break
            except CannotCheck as error:
                # Another process can take the port before the server does.
                if attempt == _ATTEMPTS or "in use" not in str(error):
                    raise
        yield Server(throwaway.url, throwaway)


def _free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as listener:
        return int(listener.getsockname()[1])
