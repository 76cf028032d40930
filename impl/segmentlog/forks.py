"""Locks that a forked child finds free."""

import contextlib
import os
import threading
from typing import Any


def lock_for_module() -> contextlib.AbstractContextManager[object]:
    """A lock that a fork waits for, since the child would lack its holder. It lives for ever."""
    lock = threading.RLock()
    os.register_at_fork(
        before=lock.acquire,
        after_in_parent=lock.release,
        after_in_child=lambda: release_if_held(lock),
    )
    return lock


def release_if_held(lock: Any) -> None:
    """A server that forks in C may run the child's hooks only."""
    with contextlib.suppress(RuntimeError):
        lock.release()
