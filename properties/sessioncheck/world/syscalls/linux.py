"""The few parts of ptrace(2) and seccomp(2) that the tracer needs, on x86-64 and arm64."""

import ctypes
import errno
import functools
import os
import platform
import posix
import struct
import sys
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

_CONT, _SYSCALL, _GETREGSET, _SETREGSET = 7, 24, 0x4204, 0x4205
_SEIZE, _LISTEN, _GET_SYSCALL_INFO = 0x4206, 0x4208, 0x420E
# Mark the stops after a call; follow fork, vfork, clone and exec; stop where the filter says; and
# kill the tracees when the tracer ends, since the filter would then fail their calls.
_OPTIONS = 0x1 | 0x2 | 0x4 | 0x8 | 0x10 | 0x80 | 0x100000
_NT_PRSTATUS, _NT_ARM_SYSTEM_CALL = 1, 0x404
_PR_SET_NO_NEW_PRIVS, _PR_SET_PTRACER = 38, 0x59616D61
_PR_SET_CHILD_SUBREAPER = 36
_SET_MODE_FILTER, _FOR_ALL_THREADS = 1, 1
_LOAD, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_ALLOW, _TRACE, _ERRNO = 0x7FFF0000, 0x7FF00000, 0x00050000
_IO_URING_SETUP = 425
_PAGE = 4096

#: In the status of a stopped thread.
EVENT_SECCOMP, EVENT_STOP, AFTER_A_CALL = 7, 128, 0x85
#: Makes `waitpid` report threads too.
ALL_THREADS = 0x40000000
#: In place of a call's number, it makes the kernel pass the call over.
NO_CALL = -1


class Processor(NamedTuple):
    name: str
    audit_arch: int
    seccomp: int
    #: Places among the registers. arm64 keeps the call's number apart from them.
    number: int | None
    result: int
    arguments: Sequence[int]


_PROCESSORS = {
    "x86_64": Processor("x86_64", 0xC000003E, 317, 15, 10, (14, 13, 12, 7, 9, 8)),
    "aarch64": Processor("aarch64", 0xC00000B7, 277, None, 0, range(6)),
}


@functools.cache
def processor() -> Processor:
    """Raises `OSError` on any other system."""
    if sys.platform == "linux" and sys.maxsize > 2**32 and platform.machine() in _PROCESSORS:
        return _PROCESSORS[platform.machine()]
    raise OSError(errno.ENOSYS, "that needs Linux on x86-64 or arm64")


def allow_tracer(pid: int) -> None:
    """Yama lets only ancestors trace a process, unless it names another. Elsewhere this fails."""
    _libc().prctl(*map(ctypes.c_long, (_PR_SET_PTRACER, pid, 0, 0, 0)))


def adopt_orphans() -> None:
    """From now on a descendant whose parent dies becomes this process's child, and not init's."""
    _libc().prctl(*map(ctypes.c_long, (_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)))


def stop_at(numbers: Collection[int]) -> None:
    """From now on these calls wait for the tracer, in every thread and child of this process."""
    _filter(numbers, _TRACE)


def pass_over(numbers: Collection[int]) -> None:
    """As `stop_at`, but they do nothing and succeed, with no tracer."""
    _filter(numbers, _ERRNO)


def _filter(numbers: Collection[int], action: int) -> None:
    program = [
        (_LOAD, 0, 0, 4),
        (_JUMP_IF_EQUAL, 1, 0, processor().audit_arch),
        (_RETURN, 0, 0, _ALLOW),
        (_LOAD, 0, 0, 0),
        # Work that goes through io_uring is invisible. Programs that find none do without.
        (_JUMP_IF_EQUAL, 0, 1, _IO_URING_SETUP),
        (_RETURN, 0, 0, _ERRNO | errno.ENOSYS),
    ]
    for number in numbers:
        program += [(_JUMP_IF_EQUAL, 0, 1, number), (_RETURN, 0, 0, action)]
    program.append((_RETURN, 0, 0, _ALLOW))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *line) for line in program))
    header = ctypes.create_string_buffer(struct.pack("HP", len(program), ctypes.addressof(code)))
    _checked("prctl", _libc().prctl(*map(ctypes.c_long, (_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))))
    call = (processor().seccomp, _SET_MODE_FILTER, _FOR_ALL_THREADS, ctypes.addressof(header))
    _checked("seccomp", _libc().syscall(*map(ctypes.c_long, call)))


class Thread:
    """A traced thread. Once it has been killed, any method may raise `OSError`."""

    def __init__(self, id: int) -> None:
        self.id = id

    def attach(self) -> None:
        self._ptrace(_SEIZE, 0, _OPTIONS)

    def resume(self, signal: int = 0) -> None:
        self._ptrace(_CONT, 0, signal)

    def resume_until_it_returns(self) -> None:
        self._ptrace(_SYSCALL, 0, 0)

    def leave_stopped(self) -> None:
        self._ptrace(_LISTEN, 0, 0)

    def call(self) -> tuple[int, list[int]]:
        """The number and the arguments of the call that it is about to make."""
        number, *arguments = self._information()
        return number, arguments

    def result(self) -> int:
        """Of the call that it has just made: minus the errno, if that failed."""
        return self._information()[0]

    def change(self, number: int, arguments: Sequence[int] = (), result: int | None = None) -> None:
        registers, places = (ctypes.c_int64 * 64)(), processor()
        extent = self._transfer(_GETREGSET, _NT_PRSTATUS, registers, ctypes.sizeof(registers))
        for place, argument in zip(places.arguments, arguments, strict=False):
            registers[place] = argument
        if result is not None:
            registers[places.result] = result
        if places.number is None:
            self._transfer(_SETREGSET, _NT_ARM_SYSTEM_CALL, ctypes.c_int(number), 4)
        else:
            registers[places.number] = number
        self._transfer(_SETREGSET, _NT_PRSTATUS, registers, extent)

    def read(self, address: int, size: int) -> bytes:
        """Fewer bytes, if its memory ends before."""
        memory = posix.open(f"/proc/{self.id}/mem", os.O_RDONLY)
        try:
            return posix.pread(memory, size, address)
        finally:
            posix.close(memory)

    def read_text(self, address: int) -> str:
        return os.fsdecode(self.read(address, _PAGE).partition(b"\0")[0])

    def write(self, address: int, data: bytes) -> None:
        memory = posix.open(f"/proc/{self.id}/mem", os.O_WRONLY)
        try:
            posix.pwrite(memory, data, address)
        finally:
            posix.close(memory)

    def _information(self) -> tuple[int, ...]:
        buffer = ctypes.create_string_buffer(88)
        self._ptrace(_GET_SYSCALL_INFO, len(buffer), ctypes.addressof(buffer))
        return struct.unpack_from("7q", buffer, 24)

    def _transfer(self, request: int, register_set: int, buffer: Any, size: int) -> int:
        vector = (ctypes.c_size_t * 2)(ctypes.addressof(buffer), size)
        self._ptrace(request, register_set, ctypes.addressof(vector))
        return int(vector[1])

    def _ptrace(self, request: int, address: int, data: int) -> None:
        if _libc().ptrace(request, self.id, address, data) < 0:
            _checked("ptrace", -1)


@functools.cache
def _libc() -> ctypes.CDLL:
    libc = ctypes.CDLL(None, use_errno=True)
    libc.ptrace.argtypes = [ctypes.c_long] * 4
    libc.ptrace.restype = libc.syscall.restype = ctypes.c_long
    return libc


def _checked(name: str, result: int) -> None:
    if result:
        code = ctypes.get_errno()
        raise OSError(
            code, f"{name} is refused here ({os.strerror(code)}); run it where that is allowed"
        )
