"""The process that sees each file call of its tracees, records it, and may make it fail."""

import contextlib
import errno
import functools
import os
import pickle
import posix
import signal
from collections import deque
from typing import Any

from sessioncheck.core.compare import Json
from sessioncheck.world.disk import is_shared_memory
from sessioncheck.world.recorder import Recorder
from sessioncheck.world.syscalls import linux
from sessioncheck.world.syscalls.calls import SystemCall
from sessioncheck.world.syscalls.linux import NO_CALL, Thread
from sessioncheck.world.tamper import SYSTEM, Tampering

#: A descriptor that no process has. A tracee writes a request to it, and reads the answer from it,
#: so the tracer has only its tracees to wait for.
MAILBOX = 0x5E551011


def attach(pid: int) -> None:
    """To each thread of the process. Those that a traced thread starts are traced by themselves."""
    Thread(pid).attach()
    tried = {str(pid)}
    while others := set(posix.listdir(f"/proc/{pid}/task")) - tried:
        tried |= others
        for other in others:
            with contextlib.suppress(ProcessLookupError, PermissionError):  # ended, or traced
                Thread(int(other)).attach()


class Tracer:
    """A request names one of its public methods."""

    def __init__(self) -> None:
        self._root = "\0"
        self._recorders: dict[str, Recorder] = {}
        self._tampering = Tampering(None)
        self._is_armed = False
        self._spared: int | None = None
        #: How many calls go by before one is held, and the call that is.
        self._to_hold = 0
        self._held: SystemCall | None = None
        self._answers: dict[int, bytes] = {}
        #: Threads that stopped while one call was being seen through, each with its status.
        self._waiting: deque[tuple[int, int]] = deque()

    def serve(self) -> None:
        """Until no tracee is left."""
        with contextlib.suppress(ChildProcessError):
            while True:
                id, status = self._waiting.popleft() if self._waiting else _next_event()
                if os.WIFSTOPPED(status):
                    with contextlib.suppress(ProcessLookupError):  # killed meanwhile
                        self._stopped(Thread(id), os.WSTOPSIG(status), status >> 16)

    def watch(self, root: str) -> None:
        self._root = f"{root}/"

    def record(self, directory: str, temporary: str) -> None:
        self._recorders[directory] = Recorder(directory, temporary)

    def ask(self, directory: str, method: str, *arguments: Any) -> Any:
        """Calls a method of the directory's recorder. No tracee can change the disk meanwhile."""
        return getattr(self._recorders[directory], method)(*arguments)

    def forget(self, directory: str) -> None:
        del self._recorders[directory]

    def arm(self, fault: Json, spared: int | None) -> None:
        """The process `spared` is never killed."""
        self._tampering, self._is_armed, self._spared = Tampering(fault), True, spared

    def tampered(self) -> tuple[list[str], bool]:
        """The calls since `arm`, and whether the fault has fired."""
        return self._tampering.calls, self._tampering.fired

    def disarm(self) -> None:
        self._is_armed = False

    def hold(self, nth: int) -> None:
        """That call from now, of those that a fault could strike, waits until `release`."""
        self.arm(None, None)
        self._to_hold = nth

    def held(self) -> str:
        """The kind of the call that is waiting, if one is."""
        return self._held.kind if self._held else ""

    def release(self) -> None:
        call, self._held, self._to_hold, self._is_armed = self._held, None, 0, False
        if call:
            with contextlib.suppress(ProcessLookupError):
                call.thread.resume()

    def _is_to_wait(self, call: SystemCall) -> bool:
        if self._to_hold and call.kind != "sync" and call.kind_of_fault():
            self._to_hold -= 1
            self._held = None if self._to_hold else call
        return self._held is call

    def _stopped(self, thread: Thread, received: int, event: int) -> None:
        if event == linux.EVENT_SECCOMP:
            # Of a bad descriptor or address, the kernel will tell the caller.
            with contextlib.suppress(OSError, OverflowError):
                call = SystemCall(thread)
                if call.given.get("fd", 0) & 0xFFFFFFFF == MAILBOX:
                    self._answer(call)
                elif self._is_watched(call):
                    if self._is_to_wait(call):
                        return
                    self._carry_out(call)
            thread.resume()
        elif event == linux.EVENT_STOP and received != signal.SIGTRAP:
            thread.leave_stopped()
        else:
            thread.resume(0 if event else received)

    def _answer(self, call: SystemCall) -> None:
        thread, buffer = call.thread, call.given["buffer"]
        if call.kind == "read":
            thread.write(buffer, answer := self._answers.pop(thread.id))
        else:
            method, *arguments = pickle.loads(thread.read(buffer, call.size()))
            try:
                result = getattr(self, method)(*arguments)
            except Exception as error:
                result = error
            answer = self._answers[thread.id] = pickle.dumps(result)
        thread.change(NO_CALL, result=len(answer))

    def _is_watched(self, call: SystemCall) -> bool:
        if call.kind == "sync":
            return True
        if not self._is_armed and not call.changes_the_disk():
            return False
        is_inside = call.path.startswith(self._root) or call.old_path.startswith(self._root)
        return is_inside and not is_shared_memory(call.path)

    def _carry_out(self, call: SystemCall) -> None:
        is_recorded = call.changes_the_disk() and bool(self._recorders_of(call))
        is_sync = call.kind in ("fsync", "sync")
        if not (self._is_armed or is_recorded or is_sync) or call.may_wait_for_another():
            return None
        size = call.size()
        try:
            accepted = self._tamper_with(call, size)
        except OSError as fault:
            return call.thread.change(NO_CALL, result=-(fault.errno or 0))
        if is_sync:  # crashes are simulated, so a real sync only costs time
            call.thread.change(NO_CALL, result=0)
            self._record(call, 0)
        elif accepted < size or is_recorded:
            if accepted < size:
                call.thread.change(*call.shortened(accepted))
            result = self._see_through(call.thread)
            if accepted < size:  # a program may count on its registers being as it left them
                call.thread.change(call.number, call.arguments, result)
            if result >= 0:
                self._record(call, result)

    def _tamper_with(self, call: SystemCall, size: int) -> int:
        """As `Tampering.before`."""
        if not self._is_armed or call.kind == "sync" or not (kind := call.kind_of_fault()):
            return size
        self._tampering.die = functools.partial(self._kill, call.thread)
        return self._tampering.before(SYSTEM + kind, size)

    def _kill(self, thread: Thread) -> None:
        self._is_armed = False
        if posix.access(f"/proc/{self._spared}/task/{thread.id}", os.F_OK):
            self._tampering.fired = False
        else:
            os.kill(thread.id, signal.SIGKILL)

    def _see_through(self, thread: Thread) -> int:
        """Other threads' calls wait meanwhile, so the recording has the order that the disk saw."""
        thread.resume_until_it_returns()
        while (event := _next_event())[0] != thread.id:
            self._waiting.append(event)
        if os.WIFSTOPPED(event[1]) and os.WSTOPSIG(event[1]) == linux.AFTER_A_CALL:
            return thread.result()
        self._waiting.append(event)
        return -errno.EINTR  # it has been killed

    def _record(self, call: SystemCall, result: int) -> None:
        for recorder in self._recorders_of(call):
            # What is missed here shows when the recording is compared with the disk.
            with contextlib.suppress(OSError):
                if call.kind == "sync":
                    recorder.sync_everything()
                else:
                    call.tell(recorder, result)

    def _recorders_of(self, call: SystemCall) -> list[Recorder]:
        return [
            recorder
            for recorder in self._recorders.values()
            if call.kind == "sync" or recorder.covers(call.path) or recorder.covers(call.old_path)
        ]


def _next_event() -> tuple[int, int]:
    return os.waitpid(-1, linux.ALL_THREADS)
