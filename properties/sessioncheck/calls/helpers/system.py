"""Faults at the system calls of SQLite, or of any other native code."""

import contextlib
import ctypes
import errno
import fcntl
import os
import platform
import resource
import signal
import struct
from collections.abc import Sequence
from pathlib import Path

from sessioncheck.calls.helpers.fault import Fault

SYSTEM_CALLS = {
    "x86_64": {
        "seccomp": [317], "open": [257], "read": [0, 17, 19], "write": [1, 18, 20],
        "fsync": [74, 75], "truncate": [77], "rename": [82, 264, 316], "unlink": [84, 87, 263],
        "link": [86, 265], "mkdir": [83, 258],
    },
    "aarch64": {
        "seccomp": [277], "open": [56], "read": [63, 67, 65], "write": [64, 68, 66],
        "fsync": [82, 83], "truncate": [46], "rename": [38, 276], "unlink": [35],
        "link": [37], "mkdir": [34],
    },
}  # fmt: skip


class SystemFault(Fault):
    """Fails a system call on the directory's files, or kills its process. It needs Linux 5.5.

    A seccomp filter has the kernel ask this object about each such call of `main` and its children.
    """

    def __init__(self, call: str, error: str) -> None:
        """The call `change` is any that changes the disk."""
        super().__init__()
        self.call, self.error = call, error
        self.numbers = SYSTEM_CALLS[platform.machine()]
        self.libc = ctypes.CDLL(None, use_errno=True)

    def prepare(self, directory: Path) -> None:
        """This process stays behind to answer, and a fork of it goes on."""
        self.directory = str(directory)
        kinds = {n: kind for kind, each in self.numbers.items() for n in each if kind != "seccomp"}
        listener = self.listen_to([n for n in kinds if "read" in self.call or kinds[n] != "read"])
        if os.fork() == 0:
            return os.close(listener)
        os.closerange(3, listener)
        while True:
            with contextlib.suppress(OSError):
                fcntl.ioctl(listener, 0xC0502100, asked := bytearray(80))
                key, pid, _, number, _, _, *arguments = struct.unpack("QIIiIQ6Q", asked)
                error = self.error_of(pid, kinds[number], number, arguments)
                fcntl.ioctl(listener, 0xC0182101, struct.pack("QqiI", key, 0, -error, not error))

    def listen_to(self, numbers: Sequence[int]) -> int:
        """The filter loads the call's number, asks about it if it is listed, and else allows it."""
        asks = [[(0x15, 0, 1, number), (6, 0, 0, 0x7FC00000)] for number in numbers]
        lines = [(0x20, 0, 0, 0), *(line for ask in asks for line in ask), (6, 0, 0, 0x7FFF0000)]
        code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *line) for line in lines))
        self.libc.prctl(38, *map(ctypes.c_ulong, (1, 0, 0, 0)))
        program = struct.pack("HP", len(lines), ctypes.addressof(code))
        listener: int = self.libc.syscall(*self.numbers["seccomp"], 1, 8, program)
        if listener < 0:
            raise OSError(ctypes.get_errno(), "this system will not filter system calls")
        return listener

    def error_of(self, pid: int, kind: str, number: int, arguments: Sequence[int]) -> int:
        """Zero lets the call through. A limit on the file's size is what makes a write short."""
        if self.error.startswith("short"):
            resource.prlimit(pid, resource.RLIMIT_FSIZE, resource.getrlimit(resource.RLIMIT_FSIZE))
        if not self.is_on.value or not (path := self.path_in(pid, kind, arguments)):
            return 0
        if kind == "write" and self.has_struck() and self.error.endswith("ENOSPC"):
            return errno.ENOSPC
        kind = self.refined(kind, path, arguments[2])
        is_meant = kind not in ("open", "read", "") if self.call == "change" else kind == self.call
        if not is_meant or not self.is_due():
            return 0
        if self.error == "SIGKILL":
            os.kill(pid, signal.SIGKILL)
            return errno.EINTR
        if not self.error.startswith("short"):
            return int(getattr(errno, self.error))
        start = arguments[3] if number == self.numbers["write"][1] else os.stat(path).st_size
        hard = resource.getrlimit(resource.RLIMIT_FSIZE)[1]
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (start + (arguments[2] + 1) // 2, hard))
        return 0

    def refined(self, kind: str, path: str, flags: int) -> str:
        """Denied a file for reading and writing, SQLite only reads it, so that is never denied."""
        if kind == "fsync" and os.path.isdir(path):
            return "dirsync"
        if kind != "open":
            return kind
        if flags & os.O_TRUNC or (flags & os.O_CREAT and not os.path.exists(path)):
            return "create"
        return "open" if os.path.isfile(path) and not flags & os.O_RDWR else ""

    def path_in(self, pid: int, kind: str, arguments: Sequence[int]) -> str:
        """The file in the directory that the call names, by a path or by a descriptor."""
        descriptor = f"/proc/{pid}/fd/{ctypes.c_int(arguments[0]).value}"
        paths = []
        for address in () if kind in ("read", "write", "fsync", "truncate") else arguments[:2]:
            text = ctypes.create_string_buffer(4097)
            here, there = (struct.pack("PN", at, 4096) for at in (ctypes.addressof(text), address))
            one, none = ctypes.c_ulong(1), ctypes.c_ulong(0)
            self.libc.process_vm_readv(pid, here, one, there, one, none)
            paths.append(os.fsdecode(text.value))
        with contextlib.suppress(OSError):
            paths.append(os.readlink(descriptor))
        return next((path for path in paths if path.startswith(self.directory)), "")
