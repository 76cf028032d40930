"""`sessionspec.pod`, as the functions that a declaration takes."""

from collections.abc import Iterator, Mapping

from sessioncheck.contracts.segments.entries import dialect_of
from sessioncheck.core.compare import Json
from sessioncheck.core.steps import Op, Trace, handle_of
from sessionspec.pod import invariants, operations
from sessionspec.pod.operations import Performed
from sessionspec.pod.values import World

Details = Mapping[str, Json]


class _CachedPerform:
    """Several questions are asked about each step, so the last answer is kept."""

    _last: tuple[World, Op, tuple[str, Details], Performed] | None = None

    def __call__(self, world: World, op: Op, handle: str, details: Details) -> Performed:
        last = self._last
        # By identity, since steps that are equal in Python may differ as JSON.
        if not last or last[0] is not world or last[1] is not op or last[2] != (handle, details):
            done = operations.perform(world, handle, op, dialect_of(details))
            last = self._last = (world, op, (handle, details), done)
        return last[3]


perform = _CachedPerform()


def cut_short(world: World, op: Op, handle: str, details: Details) -> Iterator[World]:
    return perform(world, op, handle, details).cut_short()


def broken_invariants(before: World, step: Op, after: World, details: Details) -> Iterator[str]:
    return invariants.broken_by(before, after, dialect_of(details))


def writes_of_last(steps: Trace, details: Details) -> int:
    world = World()
    for op in steps:
        done = perform(world, op, handle_of(op), details)
        world = done.world
    return done.writes
