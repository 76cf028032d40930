"""How a run ends."""

import contextlib
from collections.abc import Iterator
from typing import Literal, TypeAlias

from attrs import frozen

from segmentlog.errors import StoreError

Status: TypeAlias = Literal[
    "finished", "paused", "yielded", "limit_reached", "cancelled", "rolled_back", "errored"
]


@frozen
class Outcome:
    status: Status
    #: Why the run was cancelled or failed. None if it was neither.
    reason: str | None = None
    #: What the model, a hook or the summariser raised.
    error: Exception | None = None


class Refused(StoreError):
    """The pod cannot do that now. Nothing was written."""


class Stop(Exception):
    """Ends the run from wherever it is."""

    def __init__(
        self, status: Status, reason: str | None = None, error: Exception | None = None
    ) -> None:
        self.outcome = Outcome(status, None if reason is None else storable_text(reason), error)


@contextlib.contextmanager
def application_code() -> Iterator[None]:
    """What is raised in here ends the run as an error. A failure of the store is raised as is."""
    try:
        yield
    except Exception as error:
        raise Stop("errored", describe(error), error) from error


def describe(error: Exception) -> str:
    return storable_text(f"{type(error).__name__}: {error}")


def storable_text(text: object) -> str:
    return str(text).encode(errors="backslashreplace").decode()
