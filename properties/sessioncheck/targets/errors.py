"""Sorts the errors of a store whose interface names none."""

import functools
import re

from sessioncheck.core.compare import Json
from sessioncheck.core.errors import describe
from sessioncheck.core.steps import UNKNOWN
from sessioncheck.world.tamper import Cancelled

_BUSY = re.compile(r"\b(locked|busy|deadlock|serializ\w+ (access|failure))", re.I)
_UNREACHABLE = re.compile(
    r"(?i)connect(ion)?(refused|reset|aborted|doesnotexist|failure)?error|gaierror|ServerSelection"
    r"|connect(ion)? (call |attempt )?(refused|failed|reset|is closed|was closed|timeout)"
    r"|(could not|couldn't|cannot|can't|unable to|failed to) (connect|reach|resolve)"
    r"|server closed the connection|too many (clients|connections)|max number of clients"
    r"|system is (starting up|shutting down)|authentication ?(failed|required|error)|ECONN"
)
_STALE = re.compile(r"Stale|Conflict|Concurren")


class RemoteError(OSError):
    """An error that a driver answered with."""

    def __init__(self, error: Json) -> None:
        super().__init__(error.get("message", error.get("kind")))
        self.kind = error.get("kind")
        self.fields = error


def remote_error(error: Json) -> RemoteError:
    """If the answer names a class, the exception's class has that name too."""
    name = error.get("name")
    is_named = isinstance(name, str) and name.isidentifier()
    made: RemoteError = (_class_named(name) if is_named else RemoteError)(error)
    return made


@functools.cache
def _class_named(name: str) -> type:
    return type(name, (RemoteError,), {})


def is_unreachable(exception: str) -> bool:
    """Whether the text of an exception says that there was no getting through to a server."""
    return _UNREACHABLE.search(exception) is not None


def is_unknown(error: Exception) -> bool:
    """Whether the caller stopped waiting. Each database driver has a timeout error of its own."""
    timed_out = any("Timeout" in kind.__name__ for kind in type(error).__mro__)
    return timed_out or isinstance(error, Cancelled) or vars(error).get("kind") == UNKNOWN


def kind_of(error: Exception) -> str:
    """`busy`, `conflict` or `failed`."""
    if isinstance(error, RemoteError) and (error.kind != "failed" or "name" not in error.fields):
        return error.kind if error.kind in ("busy", "conflict") else "failed"
    if _STALE.search(type(error).__name__):
        return "conflict"
    waited = isinstance(error, BlockingIOError | FileExistsError)
    return "busy" if waited or _BUSY.search(describe(error)) else "failed"
