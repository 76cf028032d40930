"""All that the runner knows of the store under test."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Protocol

import attrs

from sessioncheck.core.names import CaseNames
from sessioncheck.core.records import History
from sessioncheck.core.steps import Op, Outcome, Trace
from sessioncheck.core.traits import Traits
from sessioncheck.targets.target import Target
from sessioncheck.world.processes import Process


@attrs.frozen
class CaseDirectory:
    """Where one case keeps its data."""

    path: Path
    #: Differs between cases. Ids are derived from it, so that no two cases share one.
    nonce: int
    #: Call this after each part of a long operation, to show that the store has not hung.
    beat: Callable[[], None]
    #: With a server: where the handle that is being opened must connect.
    url: str | None = None
    names: CaseNames = attrs.field(factory=CaseNames, eq=False)


class Opened(Protocol):
    """One opening of the store. Several threads may use it at once."""

    def prepare(self, op: Op) -> None:
        """Open whatever `op` will need, before it runs at the same time as others."""

    def perform(self, op: Op) -> Outcome: ...

    def record(self, op: Op) -> History:
        """Perform the operation, and return the indivisible calls that it was made of."""

    def close(self) -> None: ...


class Version(Protocol):
    """All that one handle needs."""

    @property
    def traits(self) -> Traits: ...

    def open(self, directory: CaseDirectory) -> Opened: ...


class Store(Version, Protocol):
    @property
    def target(self) -> Target: ...

    @property
    def previous(self) -> Version: ...

    def start(self, serve: Callable[..., None], *arguments: Any) -> Process:
        """Runs `serve(store, *arguments, pipe)` in a new process."""

    def calls(self, step: Op) -> Iterable[Op]:
        """The single calls that a step stands for."""

    def without_repeats(self) -> Callable[[Op], Op]:
        """For one case: gives each step in turn with new values where they must be unique."""

    def is_read(self, op: Op) -> bool: ...

    def is_external(self, op: Op) -> bool:
        """Whether `op` goes to the store's files behind its back."""

    def recovery(self, calls: Trace) -> tuple[Trace, Trace]:
        """After a crash in the last of these: reads of all they stored, and then further use."""
