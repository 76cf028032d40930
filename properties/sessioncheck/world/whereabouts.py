"""Follows which line of the store's own source is calling out, in every thread and process.

That is slow, so it is done only when a shrunk trace is run once more. The lines are kept in shared
memory, where the tracer and the relay see them, and where they outlast a kill.
"""

import contextvars
import functools
import io
import json
import linecache
import mmap
import os
import posix
import sys
import sysconfig
import threading
import traceback
from types import CodeType, FrameType
from typing import Any

from sessioncheck.core.errors import without_passwords
from sessioncheck.core.places import Line, Place

#: A task has the slot of its number. These two hold the latest of any, and that at a fault.
LATEST, STRUCK = 16, 17
_SLOTS, _SLOT_BYTES = 18, 2048
_MAX_CALLERS, _CONTEXT_LINES, _MAX_STATEMENT = 6, 3, 200
_NOT_THE_STORE = frozenset(
    {"__main__", "sessioncheck", "sessionspec", "time_machine", *sys.stdlib_module_names}
    | {"aiosqlite", "apsw", "asyncpg", "greenlet", "psycopg", "psycopg2", "psycopg_pool", "redis"}
    | {"anyio", "sqlalchemy", "pymongo", "pymysql", "aiomysql", "botocore", "httpx", "urllib3"}
)

#: The slot of the task that this thread or coroutine works for.
task = contextvars.ContextVar("task", default=LATEST)
_memory: mmap.mmap | None = None


def start(scratch: str) -> None:
    """In a worker that has opened no store yet. It lasts for the life of the process."""
    with io.FileIO(_file_in(scratch), "w") as file:
        file.write(bytes(_SLOTS * _SLOT_BYTES))
    join(scratch)


def join(scratch: str) -> None:
    """In another process of the worker. It does nothing unless that has started."""
    global _memory
    if _memory is None and (memory := _memory_in(scratch)):
        _memory = memory
    if _memory:
        threading.setprofile(_on_event)
        sys.setprofile(_on_event)


def enter_task(number: int) -> None:
    """In the thread that runs it."""
    task.set(number)
    if _memory:
        sys.setprofile(_on_event)


def is_active() -> bool:
    return _memory is not None


def note_statement(statement: str, slot: int | None = None) -> None:
    """The SQL or the command that the current line is sending."""
    for each in {task.get() if slot is None else slot, LATEST} if _memory else ():
        _write(each, _read(each)[0], " ".join(statement.split())[:_MAX_STATEMENT])


def note_fault() -> None:
    if _memory:
        _write(STRUCK, *_read(LATEST))


def place(event: str, slot: int = LATEST, scratch: str = "") -> Place | None:
    """None if nothing is being followed. With `scratch`, it looks into that worker from outside."""
    if not (_memory or scratch):
        return None
    frames, statement = _read(slot, _memory_in(scratch) if scratch else None)
    lines = [_line(*frame) for frame in frames]
    return Place(event, lines, without_passwords(statement)) if lines else None


def _on_event(frame: FrameType, event: str, argument: Any) -> None:
    caller = frame if event == "c_call" else frame.f_back if event == "call" else None
    if caller is not None and _may_be_the_store(caller.f_code, _module_of(caller)):
        frames = _own_frames(caller)
        for slot in {task.get(), LATEST}:
            _write(slot, frames, "")


def _own_frames(innermost: FrameType) -> list[Any]:
    """Those in the user's project or, if the store is installed and has none there, all of its."""
    stack = []
    for frame, _ in traceback.walk_stack(innermost):
        if _module_of(frame).startswith("sessioncheck.runner"):  # above it is who forked the worker
            break
        if _may_be_the_store(frame.f_code, _module_of(frame)):
            stack.append(frame)
    own = [frame for frame in stack if not _is_a_library(frame)] or stack
    return [[f.f_code.co_filename, f.f_lineno, f.f_code.co_name] for f in own[:_MAX_CALLERS]]


def _module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


@functools.cache
def _may_be_the_store(code: CodeType, module: str) -> bool:
    is_generated = code.co_filename.startswith("<")
    return not is_generated and module.partition(".")[0] not in _NOT_THE_STORE


def _is_a_library(frame: FrameType) -> bool:
    return _is_installed(frame.f_code.co_filename) or _module_of(frame).startswith("segmentlog.")


@functools.cache
def _is_installed(file: str) -> bool:
    return file.startswith((sysconfig.get_path("purelib"), sysconfig.get_path("platlib")))


def _line(file: str, number: int, function: str) -> Line:
    around = range(max(number - _CONTEXT_LINES, 1), number + _CONTEXT_LINES + 1)
    context = [(n, without_passwords(linecache.getline(file, n).rstrip())) for n in around]
    # Without the folders above it, which differ from one machine to the next.
    roots = [root for root in (os.getcwd(), *sys.path) if file.startswith(f"{root}/")]
    root = max(roots, key=len) if _is_installed(file) and roots else next(iter(roots), None)
    return Line(os.path.relpath(file, root or os.path.dirname(file)), number, function, context)


def _write(slot: int, frames: list[Any], statement: str) -> None:
    data = json.dumps([frames, statement]).encode()
    if _memory and len(data) <= _SLOT_BYTES:
        _memory[slot * _SLOT_BYTES : (slot + 1) * _SLOT_BYTES] = data.ljust(_SLOT_BYTES, b"\0")


def _read(slot: int, memory: mmap.mmap | None = None) -> tuple[list[Any], str]:
    memory = memory or _memory
    data = memory[slot * _SLOT_BYTES : (slot + 1) * _SLOT_BYTES] if memory else b""
    try:
        frames, statement = json.loads(data.rstrip(b"\0"))
    except ValueError:  # it is empty, or another process is writing it
        return [], ""
    return frames, statement


def _memory_in(scratch: str) -> mmap.mmap | None:
    if not posix.access(_file_in(scratch), os.F_OK):
        return None
    with io.FileIO(_file_in(scratch), "r+") as file:
        return mmap.mmap(file.fileno(), 0)


def _file_in(scratch: str) -> str:
    return f"{scratch}/whereabouts"
