"""What the cases of one worker share."""

import contextlib
import itertools
import mmap
import os
import secrets
import shutil
import struct
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from sessioncheck.contract import Contract, Place
from sessioncheck.execution.handles import Processes

_PULSE_BYTES = 4096
_HEADER = struct.Struct("QQQQ")


class Pulse:
    """Shared memory in which the worker shows that it is alive, and where it is."""

    #: In a worker, its own.
    current: "Pulse | None" = None

    def __init__(self) -> None:
        self._memory = mmap.mmap(-1, _PULSE_BYTES)
        self._numbers = memoryview(self._memory)[: _HEADER.size].cast("Q")

    def beat(self) -> None:
        self._numbers[0] += 1

    def at_step(self, index: int) -> None:
        self._numbers[0] += 1
        self._numbers[1] = index
        self._numbers[2] = 0
        self.start_round()

    def start_round(self) -> None:
        """A step, or one of the many disks that it is tried on, has a time limit of its own."""
        self._numbers[3] += 1

    def counts(self) -> tuple[int, int]:
        """The beats and the rounds so far."""
        return self._numbers[0], self._numbers[3]

    def note(self, lines: Sequence[str]) -> None:
        """Say more about the current step, in case it never ends."""
        text = "\n".join(lines).encode(errors="replace")[: _PULSE_BYTES - _HEADER.size]
        self._memory[_HEADER.size : _HEADER.size + len(text)] = text
        self._numbers[2] = len(text)

    def read(self) -> tuple[int, tuple[str, ...]]:
        """The step, and its notes."""
        _, step, length, _ = _HEADER.unpack_from(self._memory)
        text = self._memory[_HEADER.size : _HEADER.size + length].decode(errors="replace")
        return step, tuple(text.splitlines())


class Bench:
    def __init__(self, contract: Contract[Any], scratch: str, pulse: Pulse) -> None:
        self.contract = contract
        self.scratch = scratch
        self.pulse = Pulse.current = pulse
        self.processes = Processes(contract, pulse.beat)
        self._nonces = itertools.count(secrets.randbits(40))
        # A store's temporary files are then watched, and cleared away, with the rest.
        self.temporary = tempfile.tempdir = f"{scratch}/tmp"
        os.makedirs(self.temporary, exist_ok=True)

    @contextlib.contextmanager
    def place(self, like: Place | None = None) -> Iterator[Place]:
        """A new, empty directory with a unique name; with `like`, for the same ids as there."""
        nonce = next(self._nonces)
        directory = Path(f"{self.scratch}/case{nonce:011x}")
        os.mkdir(directory)
        try:
            yield Place(directory, like.nonce if like else nonce, self.pulse.beat)
        finally:
            shutil.rmtree(directory, ignore_errors=True)
            self.contract.target.discard(directory)
