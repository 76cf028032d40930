"""How a worker shows its watchdog that it is alive."""

import io
import mmap
import os
import struct
from collections.abc import Sequence

_HEARTBEAT_BYTES = 4096
#: The memory starts with these four numbers, and the note follows.
_HEADER = struct.Struct("QQQQ")
_BEATS, _STEP, _NOTE_BYTES, _ROUNDS = range(4)


class Heartbeat:
    """Shared memory in which the worker shows that it is alive, and where it is."""

    #: In a worker, its own.
    current: "Heartbeat | None" = None

    def __init__(self, path: str) -> None:
        """It is kept in a file, which a process that is not forked from this one can open too."""
        self._path, self.folder = path, os.path.dirname(path)
        with io.FileIO(path, "a+") as file:
            file.write(bytes(_HEARTBEAT_BYTES - file.tell()))
            self._memory = mmap.mmap(file.fileno(), _HEARTBEAT_BYTES)
        #: While this is set, calls do not count as progress.
        self.is_muted = False
        self._numbers = memoryview(self._memory)[: _HEADER.size].cast("Q")

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return Heartbeat, (self._path,)

    def beat(self) -> None:
        if not self.is_muted:
            self._numbers[_BEATS] += 1

    def at_step(self, index: int) -> None:
        self._numbers[_BEATS] += 1
        self._numbers[_STEP] = index
        self._numbers[_NOTE_BYTES] = 0
        self.start_round()

    def start_round(self) -> None:
        """A step, or one of the many disks that it is tried on, has a time limit of its own."""
        self._numbers[_ROUNDS] += 1

    def counts(self) -> tuple[int, int]:
        """The beats and the rounds so far."""
        return self._numbers[_BEATS], self._numbers[_ROUNDS]

    def note(self, lines: Sequence[str]) -> None:
        """Say more about the current step, in case it never ends."""
        text = "\n".join(lines).encode(errors="replace")[: _HEARTBEAT_BYTES - _HEADER.size]
        self._memory[_HEADER.size : _HEADER.size + len(text)] = text
        self._numbers[_NOTE_BYTES] = len(text)

    def read(self) -> tuple[int, tuple[str, ...]]:
        """The step, and its notes."""
        step, length = self._numbers[_STEP], self._numbers[_NOTE_BYTES]
        text = self._memory[_HEADER.size : _HEADER.size + length].decode(errors="replace")
        return step, tuple(text.splitlines())
