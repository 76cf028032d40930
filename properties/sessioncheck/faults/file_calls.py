"""Faults at the file-system calls that Python code makes."""

from collections.abc import Sequence
from typing import ClassVar

from sessioncheck.core.records import Effect
from sessioncheck.core.traits import Traits
from sessioncheck.faults.source import Errors, FaultSource
from sessioncheck.world.tamper import AWAIT, CHANGE, SIZE_LIMIT, SYSTEM


class FileCalls(FaultSource):
    # `stat` is left alone: the standard library itself takes its failure for a missing file.
    errors: ClassVar[Errors] = {
        "open": ("EIO",),
        "create": ("ENOSPC",),
        "read": ("EIO",),
        "list": ("EIO",),
        "write": ("ENOSPC", "EIO", "short", "short+ENOSPC"),
        "fsync": ("EIO",),
        "truncate": ("EIO",),
        "rename": ("EIO",),
        "link": ("ENOSPC",),
        "mkdir": ("ENOSPC",),
        "unlink": ("EIO",),
    }
    effect = Effect.DISK_FAILS
    #: No check draws these, but a trace may name them.
    unplanned_errors: Sequence[str] = ("EFBIG",)

    def skip_reason(self, traits: Traits) -> str | None:
        if traits.calls_are_visible:
            return None
        return "the store does not keep its data through file-system calls that Python code makes"

    def has(self, call: str, error: str) -> bool:
        """A trace that is written by hand may pair any call with any error."""
        is_known = any(error in errors for errors in self.errors.values())
        is_ours = call not in (AWAIT, SIZE_LIMIT, CHANGE) and not call.startswith(SYSTEM)
        return is_ours and (is_known or error in self.unplanned_errors)


class Kills(FileCalls):
    """A real SIGKILL, at a call that changes the disk."""

    errors: ClassVar[Errors] = {
        "write": ("SIGKILL", "short+SIGKILL"),
        **dict.fromkeys(("fsync", "rename", "truncate", "unlink", "link"), ("SIGKILL",)),
    }
    effect = Effect.PROCESS_DIES
    unplanned_errors = ()
    kills_the_handle = True
