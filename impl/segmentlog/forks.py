"""Locks that a forked child finds free."""

import os
import threading
from contextlib import AbstractContextManager


def lock_for_module() -> AbstractContextManager[object]:
    """A fork waits for it, since its holder would not exist in the child. It lives for ever."""
    lock = threading.RLock()
    os.register_at_fork(
        before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release
    )
    return lock
