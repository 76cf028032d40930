"""Runs the installed Redis or PostgreSQL on loopback, with its data in a folder of its own."""

import contextlib
import glob
import os
import pwd
import shutil
import signal
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

import attrs
import psutil

from sessioncheck.core.errors import CannotCheck

LOOPBACK = "127.0.0.1"
_SECONDS = 60
_POLL_SECONDS = 0.005


@attrs.frozen
class Throwaway(ABC):
    """All its state is in the folder, so any process of a run can restart it."""

    kind: ClassVar[str]
    #: The line of its log that says so.
    ready: ClassVar[str]
    crash_signal: ClassVar[int]
    folder: Path
    port: int

    @property
    @abstractmethod
    def url(self) -> str: ...

    @abstractmethod
    def command(self) -> list[str]: ...

    def account(self) -> dict[str, Any]:
        return {}

    def start(self, beat: Callable[[], None] = lambda: None) -> None:
        command, log = self.command(), self.folder / "log"
        # The shell ends at once, so the server is nobody's child, and outlives any worker.
        with log.open("w") as output, (self.folder / "pid").open("w") as pid:
            subprocess.run(
                ["/bin/sh", "-c", '"$@" >&2 & echo $!', "sh", *command],
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=pid,
                stderr=output,
                start_new_session=True,
                check=True,
                **self.account(),
            )
        _wait(lambda: self.ready in log.read_text(errors="replace") or not self._process(), beat)
        if self.ready not in (text := log.read_text(errors="replace")):
            raise CannotCheck(f"{self.kind} would not start: {' '.join(text.split())[-400:]}")

    def stop(self, beat: Callable[[], None] = lambda: None, *, abruptly: bool = False) -> None:
        """On SIGINT, both end their connections and write out their data."""
        if process := self._process():
            process.send_signal(self.crash_signal if abruptly else signal.SIGINT)
            _wait(lambda: not self._process(), beat)
        if process := self._process():
            process.kill()
        (self.folder / "pid").unlink(missing_ok=True)

    def _process(self) -> psutil.Process | None:
        with contextlib.suppress(psutil.Error, OSError, ValueError):
            process = psutil.Process(int((self.folder / "pid").read_text()))
            return process if process.status() != psutil.STATUS_ZOMBIE else None
        return None


class Redis(Throwaway):
    kind, ready = "redis", "Ready to accept connections"
    crash_signal = signal.SIGKILL

    @property
    def url(self) -> str:
        return f"redis://{LOOPBACK}:{self.port}/0"

    def command(self) -> list[str]:
        program = shutil.which("redis-server") or shutil.which("valkey-server")
        if program is None:
            raise CannotCheck(
                "--server redis needs redis-server: `apt install redis-server` or "
                "`brew install redis`, or give the URL of a server"
            )
        saving = ["--save", "", "--appendonly", "yes", "--appendfsync", "no"]
        return [program, "--bind", LOOPBACK, "--port", str(self.port), *saving]


class Postgres(Throwaway):
    kind, ready = "postgres", "ready to accept connections"
    crash_signal = signal.SIGQUIT  # which, unlike SIGKILL, ends all of its processes

    @property
    def url(self) -> str:
        return f"postgresql://postgres@{LOOPBACK}:{self.port}/postgres"

    def account(self) -> dict[str, Any]:
        """PostgreSQL refuses to run as root."""
        if os.geteuid() != 0:
            return {}
        nobody = pwd.getpwnam("nobody")
        return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}

    def command(self) -> list[str]:
        programs, data = _postgres_programs(), self.folder / "data"
        if not data.exists():
            self._initialise(programs / "initdb")
        settings = {
            "listen_addresses": LOOPBACK,
            "port": self.port,
            "unix_socket_directories": "",
            "max_connections": 400,
            # Its machine does not crash, and thousands of tables are soon thrown away.
            "fsync": "off",
            "full_page_writes": "off",
            "autovacuum": "off",
            "lc_messages": "C",
        }
        options = [f"--{name}={value}" for name, value in settings.items()]
        return [str(programs / "postgres"), "-D", "data", *options]

    def _initialise(self, initdb: Path) -> None:
        if account := self.account():
            os.chown(self.folder, account["user"], account["group"])
        options = ["--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale"]
        try:
            subprocess.run(
                [initdb, "--no-sync", *options, "data"],
                cwd=self.folder,
                capture_output=True,
                text=True,
                check=True,
                **account,
            )
        except (subprocess.CalledProcessError, OSError) as error:
            cause = " ".join(str(getattr(error, "stderr", error)).split())
            who = ' as the user "nobody", who must be able to reach TMPDIR' if account else ""
            raise CannotCheck(f"cannot run {initdb}{who}: {cause}") from None


KINDS: dict[str, type[Redis | Postgres]] = {"redis": Redis, "postgres": Postgres}


def _postgres_programs() -> Path:
    # Debian, Red Hat and Homebrew keep the server's programs off the path.
    folders = ["/usr/lib/postgresql/*", "/usr/pgsql-*", "/opt/homebrew/opt/postgresql*"]
    found = [path for folder in folders for path in sorted(glob.glob(f"{folder}/bin/initdb"))]
    if initdb := shutil.which("initdb") or next(reversed(found), None):
        return Path(initdb).resolve().parent
    raise CannotCheck(
        "--server postgres needs PostgreSQL's initdb: `apt install postgresql` or "
        "`brew install postgresql`, or give the URL of a server"
    )


def _wait(is_done: Callable[[], bool], beat: Callable[[], None]) -> None:
    deadline = time.monotonic() + _SECONDS
    while not is_done() and time.monotonic() < deadline:
        beat()
        time.sleep(_POLL_SECONDS)
