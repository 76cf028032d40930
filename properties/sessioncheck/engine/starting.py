"""Whether the processes that open a store can be forks of this one."""

import contextlib
import sys
import threading

import psutil

from sessioncheck.engine.subject import Subject


def foreign_threads() -> list[str]:
    """The names of the threads that a fork of this process would lack."""
    return [
        thread.name
        for thread in threading.enumerate()
        if thread not in (threading.current_thread(), threading.main_thread())
        # pytest-xdist's own have no `Thread` object but a dummy.
        and not thread.name.startswith(("sessioncheck", "Dummy-"))
    ]


def lost_threads(subject: Subject) -> str | None:
    """Why a hang may be the checker's doing."""
    if subject.template or subject.target.handshake or not (names := foreign_threads()):
        return None
    return (
        f"its workers are forks, which lack this process's threads ({', '.join(names[:3])}). "
        "Give a factory that can be imported by its name, so that they can start afresh"
    )


def is_safe_to_fork() -> bool:
    """Not if a store may hold a thread or a connection already, nor on macOS."""
    if sys.platform == "darwin" or foreign_threads():
        return False
    with contextlib.suppress(psutil.Error):
        return not any(each.raddr for each in psutil.Process().net_connections())
    return True
