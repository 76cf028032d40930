"""The handles that one case has open. Each is the target, opened in a place."""

import contextlib
from collections.abc import Collection

import attrs

from sessioncheck.core.steps import place_of
from sessioncheck.faults.wire import Wire
from sessioncheck.runner.handles import HandleFailed, LocalHandle, ThreadHandle
from sessioncheck.runner.remote import RemoteHandle
from sessioncheck.runner.store import CaseDirectory
from sessioncheck.runner.workspace import Workspace


class OpenHandles:
    """Each is opened when it is first asked for. A volatile store has one, under every name."""

    def __init__(self, workspace: Workspace, directory: CaseDirectory) -> None:
        store = workspace.store
        self.wire = Wire(store.target.server, store.traits.pace, workspace.heartbeat.beat)
        self.heartbeat = workspace.heartbeat
        #: The folder in which other processes are to watch file calls.
        self.watched: str | None = None
        #: Every handle opens the store only at its first call, also after a `reopen`.
        self.are_cold = False
        self._workspace, self._directory = workspace, directory
        self._is_volatile = store.traits.volatile
        self._open: dict[str, LocalHandle | RemoteHandle] = {}

    def open_all(self, names: Collection[str]) -> None:
        if not self._is_volatile:
            for name in (name for name in names if place_of(name) == "process"):
                self._workspace.processes.get(name)  # forked now, to inherit no open handle
        for name in sorted(names):
            self.get(name)

    def names(self) -> list[str]:
        return list(self._open)

    def get(self, name: str) -> LocalHandle | RemoteHandle:
        name = "A" if self._is_volatile else name
        handle = self._open.get(name)
        if handle is None or (isinstance(handle, RemoteHandle) and not handle.alive):
            handle = self._open[name] = self._new(name)
        return handle

    def reopen(self, name: str) -> None:
        self.get(name)
        self._open.pop(name).close()
        self.get(name)

    def replace(self, name: str) -> None:
        """As `reopen`, for one that is too broken to close."""
        self.get(name)
        with contextlib.suppress(HandleFailed):
            self._open.pop("A" if self._is_volatile else name).close()
        self.get(name)

    def kill(self, name: str) -> None:
        if isinstance(handle := self._open[name], RemoteHandle) and handle.alive:
            handle.kill()

    def drop(self, name: str) -> None:
        """Without closing it, and with its process if it has one."""
        self.kill(name)
        if isinstance(handle := self._open.pop(name), RemoteHandle) and handle.alive:
            self._workspace.processes.stop(name)

    def restart(self, *, abruptly: bool) -> None:
        """Closes them all and ends their processes, or else kills those."""
        apart = [name for name in self._open if place_of(name) == "process"]
        if abruptly:
            for name in apart:
                self.drop(name)
        self.close_all()
        if not abruptly:
            for name in apart:
                self._workspace.processes.end(name)

    def close_all(self) -> None:
        while self._open:
            self._open.popitem()[1].close()

    def abandon(self) -> None:
        """Closes whatever will close."""
        while self._open:
            with contextlib.suppress(HandleFailed):
                self.close_all()
        self.wire.close()

    def _new(self, name: str) -> LocalHandle | RemoteHandle:
        directory = attrs.evolve(self._directory, url=self.wire.url_of(name))
        is_cold = self.are_cold
        match place_of(name):
            case "here":
                return LocalHandle(self._workspace.store, directory, is_cold=is_cold)
            case "thread":
                return ThreadHandle(self._workspace.store, directory, is_cold=is_cold)
            case "process":
                return RemoteHandle(
                    self._workspace.processes, name, directory, self.watched, is_cold=is_cold
                )
