"""Runs the installed Redis or PostgreSQL on loopback, with its data in a folder of its own."""

import contextlib
import os
import pwd
import shutil
import signal
import socket
import subprocess
import time
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar

import attrs
import psutil

from sessioncheck.core.errors import CannotCheck
from sessioncheck.world import admin, installed, scratch
from sessioncheck.world.server_urls import LOOPBACK

READ_ONLY, FULL = "read-only", "full"
_SECONDS = 60
_POLL_SECONDS = 0.005
_ATTEMPTS = 3
# A worker may be starting the server just as the checker is killed. The two scripts take their
# steps in opposite orders, so that one of them always sees the server and ends it.
_START = f'"$@" >&2 & echo $!; [ -e {scratch.IN_USE} ] || kill -s KILL $!'
_END = f'rm -f "$1/{scratch.IN_USE}"; kill -s {{signal}} "$(head -n 1 "$1/pid")"'


@attrs.frozen
class Throwaway(ABC):
    """All its state is in the folder, so any process of a run can restart it."""

    kind: ClassVar[str]
    #: The line of its log that says so.
    ready: ClassVar[str]
    crash_signal: ClassVar[signal.Signals]
    #: The ways in which it can refuse writes.
    refusals: ClassVar[Sequence[str]]
    folder: Path
    port: int
    program: Path

    @classmethod
    @abstractmethod
    def programs(cls) -> list[Path]:
        """The installed copies, best first. Raises `CannotCheck` if there is none."""

    @property
    @abstractmethod
    def url(self) -> str: ...

    @abstractmethod
    def command(self) -> list[str]: ...

    @abstractmethod
    def accept_writes(self) -> None:
        """Ends any refusal, such as that of a worker which was killed in one. So does a restart."""

    @abstractmethod
    def _refuse_writes(self, how: str) -> None: ...

    @contextlib.contextmanager
    def refusing(self, how: str) -> Iterator[None]:
        """Meanwhile it answers reads and refuses writes, for all its clients."""
        if how not in self.refusals:
            raise ValueError(f"{self.kind} has no refusal {how!r}")
        try:
            self._refuse_writes(how)
            yield
        finally:
            self.accept_writes()

    def account(self) -> dict[str, Any]:
        return {}

    def start(self, beat: Callable[[], None] = lambda: None) -> None:
        command, log = self.command(), self.folder / "log"
        # The shell ends at once, so the server is nobody's child, and outlives any worker.
        with log.open("w") as output, (self.folder / "pid").open("w") as pid:
            subprocess.run(
                ["/bin/sh", "-c", _START, "sh", *command],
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
            raise CannotCheck(f"{command[0]} would not start: {' '.join(text.split())[-400:]}")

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
    refusals = (READ_ONLY, FULL)

    @classmethod
    def programs(cls) -> list[Path]:
        if found := installed.redis_servers():
            return found
        raise CannotCheck(
            "--server redis needs redis-server: `apt install redis-server` or "
            "`brew install redis`, or give the URL of a server"
        )

    @property
    def url(self) -> str:
        return f"redis://{LOOPBACK}:{self.port}/0"

    def command(self) -> list[str]:
        saving = ["--save", "", "--appendonly", "yes", "--appendfsync", "no"]
        return [str(self.program), "--bind", LOOPBACK, "--port", str(self.port), *saving]

    def accept_writes(self) -> None:
        admin.tell_redis(self.port, "REPLICAOF NO ONE", "CONFIG SET maxmemory 0")

    def _refuse_writes(self, how: str) -> None:
        if how == READ_ONLY:
            # Nothing can listen on port 0, so no primary ever replaces its data.
            admin.tell_redis(self.port, f"REPLICAOF {LOOPBACK} 0")
        else:
            policy = "CONFIG SET maxmemory-policy noeviction"
            admin.tell_redis(self.port, policy, "CONFIG SET maxmemory 1")


class Postgres(Throwaway):
    kind, ready = "postgres", "ready to accept connections"
    crash_signal = signal.SIGQUIT  # which, unlike SIGKILL, ends all of its processes
    # It has no limit on its size, and a disk that is really full makes it shut down.
    refusals = (READ_ONLY,)

    @classmethod
    def programs(cls) -> list[Path]:
        if found := installed.initdbs():
            return [initdb.with_name("postgres") for initdb in found]
        raise CannotCheck(
            "--server postgres needs PostgreSQL's initdb: `apt install postgresql` or "
            "`brew install postgresql`, or give the URL of a server"
        )

    @property
    def url(self) -> str:
        url = f"postgresql://postgres@{LOOPBACK}:{self.port}/postgres"
        # That variable would lead libpq to another machine.
        return f"{url}?hostaddr={LOOPBACK}" if os.environ.get("PGHOSTADDR") else url

    def account(self) -> dict[str, Any]:
        """PostgreSQL refuses to run as root."""
        if os.geteuid() != 0:
            return {}
        nobody = pwd.getpwnam("nobody")
        return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}

    def command(self) -> list[str]:
        data = self.folder / "data"
        if not data.exists():
            self._initialise()
        (data / "postgresql.auto.conf").unlink(missing_ok=True)  # where a refusal is kept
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
        return [str(self.program), "-D", "data", *options]

    def accept_writes(self) -> None:
        self._set_read_only("off")

    def _refuse_writes(self, how: str) -> None:
        self._set_read_only("on")

    def _set_read_only(self, value: str) -> None:
        """A transaction that is under way keeps the mode that it began in."""
        setting = "default_transaction_read_only"
        admin.ask_postgres(
            self.port, f"ALTER SYSTEM SET {setting}={value}", "SELECT pg_reload_conf()"
        )
        # The server signals all its sessions before it takes another connection, and each reloads
        # before its next command. So once a new session has the value, all have.
        deadline = time.monotonic() + _SECONDS
        while admin.ask_postgres(self.port, f"SHOW {setting}") != value:
            if time.monotonic() > deadline:
                raise CannotCheck(f"the throwaway postgres keeps its own {setting}")

    def _initialise(self) -> None:
        initdb = self.program.with_name("initdb")
        if account := self.account():
            os.chown(self.folder, account["user"], account["group"])
        for collation in installed.collations():
            with contextlib.suppress(subprocess.CalledProcessError, OSError):
                return self._run_initdb(initdb, collation)
        try:
            self._run_initdb(initdb, ["--no-locale"])
        except (subprocess.CalledProcessError, OSError) as error:
            cause = " ".join(str(getattr(error, "stderr", error)).split())
            who = ' as the user "nobody", who must be able to reach TMPDIR' if account else ""
            raise CannotCheck(f"cannot run {initdb}{who}: {cause}") from None
        warnings.warn(
            f"{initdb} has neither ICU nor a locale, so the server sorts by code point, which can "
            "hide a bug in ORDER BY: install PostgreSQL 15 or later, or the locale en_US.UTF-8",
            stacklevel=1,
        )

    def _run_initdb(self, initdb: Path, collation: Sequence[str]) -> None:
        shutil.rmtree(self.folder / "data", ignore_errors=True)
        options = ["--username=postgres", "--auth=trust", "--encoding=UTF8", *collation]
        subprocess.run(
            [initdb, "--no-sync", *options, "data"],
            cwd=self.folder,
            capture_output=True,
            text=True,
            check=True,
            **self.account(),
        )


KINDS: dict[str, type[Redis | Postgres]] = {"redis": Redis, "postgres": Postgres}


@contextlib.contextmanager
def started(kind: type[Redis | Postgres]) -> Iterator[Throwaway]:
    """From the first installed copy that starts. Raises `CannotCheck`."""
    problems = []
    for program in kind.programs():
        with contextlib.ExitStack() as cleanup:
            try:
                server = _start(kind, program, cleanup)
            except (CannotCheck, OSError) as error:
                problems.append(str(error))
            else:
                yield server
                return
    raise CannotCheck("; ".join(problems))


def _start(kind: type[Redis | Postgres], program: Path, cleanup: contextlib.ExitStack) -> Throwaway:
    ending = _END.format(signal=kind.crash_signal.name.removeprefix("SIG"))
    folder = scratch.make(before_removal=ending)
    cleanup.callback(scratch.remove, folder)
    attempts_left = _ATTEMPTS
    while True:
        server = kind(Path(folder), _free_port(), program)
        cleanup.callback(server.stop)
        try:
            server.start()
            return server
        except CannotCheck as error:
            # Another process can take the port before the server does.
            attempts_left -= 1
            if not attempts_left or "in use" not in str(error):
                raise


def _free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as listener:
        return int(listener.getsockname()[1])


def _wait(is_done: Callable[[], bool], beat: Callable[[], None]) -> None:
    deadline = time.monotonic() + _SECONDS
    while not is_done() and time.monotonic() < deadline:
        beat()
        time.sleep(_POLL_SECONDS)
