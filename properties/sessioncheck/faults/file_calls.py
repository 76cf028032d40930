"""Faults at the file-system calls that Python code makes."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from sessioncheck.core.compare import Json
from sessioncheck.core.records import Effect
from sessioncheck.core.steps import PROCESS_HANDLES
from sessioncheck.core.traits import Traits
from sessioncheck.faults.source import FaultSource
from sessioncheck.world.tamper import AWAIT, CHANGE, SIZE_LIMIT, SYSTEM


class FileCalls(FaultSource):
    # `stat` is left alone: the standard library itself takes its failure for a missing file.
    errors: ClassVar[Mapping[str, Sequence[str]]] = {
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
    further: Sequence[str] = ("EFBIG",)

    def skip_reason(self, traits: Traits) -> str | None:
        if traits.calls_are_visible:
            return None
        return "the store does not keep its data through file-system calls that Python code makes"

    def has(self, call: str, error: str) -> bool:
        """A trace that is written by hand may pair any call with any error."""
        is_known = any(error in errors for errors in self.errors.values())
        is_ours = call not in (AWAIT, SIZE_LIMIT, CHANGE) and not call.startswith(SYSTEM)
        return is_ours and (is_known or error in self.further)

    def is_plain(self, fault: Json) -> bool:
        return can_be_coped_with(fault)


class Kills(FileCalls):
    """A real SIGKILL, at a call that changes the disk."""

    errors: ClassVar[Mapping[str, Sequence[str]]] = {
        "write": ("SIGKILL", "short+SIGKILL"),
        **dict.fromkeys(("fsync", "rename", "truncate", "unlink", "link"), ("SIGKILL",)),
    }
    effect = Effect.PROCESS_DIES
    further = ()

    def is_plain(self, fault: Json) -> bool:
        return True

    def check_handle(self, handle: str) -> None:
        if handle not in PROCESS_HANDLES:
            raise ValueError("only handles P and Q can be killed")


def can_be_coped_with(fault: Json) -> bool:
    """A store that cannot remove a file cannot release a lock that it is."""
    return bool(fault["call"].removeprefix(SYSTEM) != "unlink")
