"""One system call of a stopped thread: the file that it names, and what it did to that file.

The tracer is a fork of a process whose `os` may have been replaced, so this uses `posix`.
"""

import ctypes
import functools
import io
import os
import posix
import stat
import struct

from sessioncheck.world.recorder import Recorder
from sessioncheck.world.syscalls.linux import Thread
from sessioncheck.world.syscalls.table import number_of, signatures

_AT_FDCWD = -100
_RWF_SYNCS, _RWF_APPEND, _RWF_NOAPPEND = 0x2 | 0x4, 0x10, 0x20
_O_TMPFILE = 0o20000000


class SystemCall:
    def __init__(self, thread: Thread) -> None:
        self.thread = thread
        self.number, self.arguments = thread.call()
        self.name, self.kind, parameters = signatures()[self.number]
        self.given = dict(zip(parameters, self.arguments, strict=False))

    @functools.cached_property
    def path(self) -> str:
        if "fd" in self.given:
            return posix.readlink(self._descriptor(self.given["fd"]))
        return self._resolved("at", "path")

    @functools.cached_property
    def old_path(self) -> str:
        """Empty, except in a rename."""
        return self._resolved("old_at", "old_path") if "old_path" in self.given else ""

    @functools.cached_property
    def flags(self) -> int:
        """Of an `open`."""
        if "flags_pointer" in self.given:
            return self._number_at(self.given["flags_pointer"])
        return self.given.get("flags", os.O_CREAT | os.O_WRONLY | os.O_TRUNC)

    def changes_the_disk(self) -> bool:
        if self.kind == "open":
            return bool(self.flags & (os.O_CREAT | os.O_TRUNC | _O_TMPFILE))
        return self.kind != "read"

    def may_wait_for_another(self) -> bool:
        """As on a named pipe. Other calls are run one at a time, which would hang this one."""
        return self.kind in ("open", "write") and stat.S_ISFIFO(self._mode())

    def kind_of_fault(self) -> str | None:
        """The name by which a fault knows this call, if one may strike it."""
        mode = self._mode()
        if self.kind == "fsync" and stat.S_ISDIR(mode):
            return "dirsync"
        if self.kind == "open":
            if self.flags & os.O_TRUNC or (self.flags & os.O_CREAT and not mode):
                return "create"
            # Denied a file for reading and writing, SQLite settles for reading it, for good.
            return "open" if stat.S_ISREG(mode) and not self.flags & os.O_RDWR else None
        is_futile = {"mkdir": mode, "unlink": not mode}.get(self.kind)
        return None if is_futile or self.path.endswith(" (deleted)") else self.kind

    def size(self) -> int:
        """The bytes that a write is asked to take."""
        if "vector" in self.given:
            return sum(length for _, length in self._buffers())
        return self.given.get("size", 0)

    def shortened(self, size: int) -> tuple[int, list[int]]:
        """The number and the arguments of a write that takes at most `size` of those bytes."""
        if "vector" not in self.given:
            place = signatures()[self.number].parameters.index("size")
            return self.number, [*self.arguments[:place], size]
        address, length = next(buffer for buffer in self._buffers() if buffer[1])
        plain = "pwrite64" if self.given.get("offset", -1) >= 0 else "write"
        return number_of(plain), [self.given["fd"], address, min(size, length)]

    def tell(self, recorder: Recorder, result: int) -> None:
        """The call has succeeded."""
        if self.kind == "open" and self.flags & _O_TMPFILE:
            recorder.made_nameless(self._descriptor(result))
        elif self.kind == "open":
            recorder.opened(self._descriptor(result), self.path, None, self.flags)
        elif self.kind == "write":
            self._tell_of_write(recorder, result)
        elif self.kind in ("rename", "link"):
            recorder.named((self.path, None), (self.old_path, None) if self.old_path else None)
        else:
            getattr(recorder, self.kind)(self._file(), None)

    def _tell_of_write(self, recorder: Recorder, size: int) -> None:
        with io.FileIO(f"/proc/{self.thread.id}/fdinfo/{self.given['fd']}") as information:
            _, position, _, octal, *_ = information.read(100).split()
        flags, options = int(octal, 8), self.given.get("options", 0)
        if options & _RWF_SYNCS:
            flags |= os.O_DSYNC
        if options & _RWF_APPEND:
            flags |= os.O_APPEND
        if options & _RWF_NOAPPEND:
            flags &= ~os.O_APPEND
        # The file tells what was written, whichever way the call was given the bytes.
        with io.FileIO(self._file()) as file:
            if flags & os.O_APPEND:
                offset = file.seek(0, os.SEEK_END) - size
            elif self.given.get("offset_pointer"):
                offset = self._number_at(self.given["offset_pointer"]) - size
            elif (offset := self.given.get("offset", -1)) < 0:
                offset = int(position) - size
            data = posix.pread(file.fileno(), size, offset)
        recorder.wrote_at(self._file(), data, offset, flags)

    def _file(self) -> str:
        """A name by which the tracer reaches the file, even one that has been removed."""
        return self._descriptor(self.given["fd"]) if "fd" in self.given else self.path

    def _mode(self) -> int:
        """Zero if there is no such file."""
        try:
            return posix.stat(self._file()).st_mode
        except OSError:
            return 0

    def _descriptor(self, argument: int) -> str:
        fd = ctypes.c_int(argument).value  # the upper half of its register may hold anything
        return f"/proc/{self.thread.id}/{'cwd' if fd == _AT_FDCWD else f'fd/{fd}'}"

    def _resolved(self, at: str, name: str) -> str:
        path = self.thread.read_text(self.given[name])
        if not path.startswith("/"):
            path = f"{posix.readlink(self._descriptor(self.given.get(at, _AT_FDCWD)))}/{path}"
        return os.path.normpath(path)

    def _buffers(self) -> list[tuple[int, int]]:
        vector = self.thread.read(self.given["vector"], 16 * self.given["count"])
        return list(struct.iter_unpack("qq", vector))

    def _number_at(self, address: int) -> int:
        return int.from_bytes(self.thread.read(address, 8), "little")
