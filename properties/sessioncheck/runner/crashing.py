"""Records what a case does to the disk, and reopens the store on each that a crash could leave."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import attrs

from sessioncheck.core.names import CaseNames
from sessioncheck.core.places import Place
from sessioncheck.core.records import Recovered, Unaccounted
from sessioncheck.core.steps import Op, Trace
from sessioncheck.runner import reopening
from sessioncheck.runner.handles import LocalHandle
from sessioncheck.runner.store import CaseDirectory
from sessioncheck.runner.workspace import Workspace
from sessioncheck.world import crashes, disk
from sessioncheck.world.contrast import contrast
from sessioncheck.world.interpose import InterposedRecorder
from sessioncheck.world.recorder import Recorded
from sessioncheck.world.syscalls.tracing import TracedRecorder

#: Second crashes multiply the disks, so they are sampled: the recovery of one disk in so many is
#: crashed, up to so many recoveries, and so many of the disks that those leave are tried.
_DISKS_PER_RECOVERY_CRASHED, _MAX_RECOVERIES_CRASHED, _MAX_SECOND_CRASHES = 6, 8, 16


class _Disk(NamedTuple):
    tree: disk.Tree
    #: The other fields are as in `Recovered`.
    moment: float
    notes: Sequence[str]
    cut_off: int | None = None
    places: Sequence[Place] = ()


class Crashing:
    """`before` goes before a step that has a `crash`, and `after` after it."""

    def __init__(self, workspace: Workspace, directory: CaseDirectory) -> None:
        self._workspace, self._directory = workspace, directory
        self.recorder = self._start_recording(directory)
        self._start = 0
        self._before = directory

    def before(self, step: Op) -> Iterator[Unaccounted]:
        yield from self._unaccounted(f"before {step['op']}")
        self._start = len(self.recorder.so_far().changes)
        self._before = attrs.evolve(self._directory, names=CaseNames(self._directory.names.changes))

    def after(self, step: Op, calls: Trace) -> Iterator[Recovered | Unaccounted]:
        """Each disk, and then some that a second crash leaves. `calls` are those of the case."""
        disks = self._left_by(step)
        yield from self._unaccounted(f"after {step['op']}")
        reads, further = self._workspace.store.recovery(calls)
        for each in disks:
            yield self._recover(each, [*reads, *further])
        for each in self._crashed_again(disks, step["crash"], reads):
            yield self._recover(each, [*reads, *further])

    def _left_by(self, step: Op) -> list[_Disk]:
        changes, times, _ = recorded = self.recorder.so_far()
        whole, moments = disk.build(changes), [*times, math.inf]
        # Each disk is held to the strictest standard: that of the last moment that can leave it.
        latest = {tree: made for made, tree in crashes.MODELS[step["crash"]](changes, self._start)}
        disks = []
        for tree, made in latest.items():
            has_returned = made == len(changes)
            when = "after the last step has returned" if has_returned else "during the last step"
            notes = [f"the crash comes {when}, and leaves:", *contrast(tree, whole, "the step")]
            places = _last_change(
                recorded, self._start, made, "the last change before the crash was at"
            )
            disks.append(_Disk(tree, moments[made], notes, places=places))
        return disks

    def _recover(self, left: _Disk, script: Trace) -> Recovered:
        self._announce(left)
        outcomes, failure = reopening.answers(self._workspace, self._like(left), left.tree, script)
        answers = list(zip(script, outcomes, strict=False))
        kept = left.tree if self._workspace.keeps else None
        return Recovered(left.moment, left.notes, answers, failure, left.cut_off, left.places, kept)

    def _crashed_again(self, disks: list[_Disk], crash: str, reads: Trace) -> list[_Disk]:
        """An even sample of what a crash can leave while the store is opened and read on these."""
        seen, again = {each.tree for each in disks}, []
        count = min(len(disks) // _DISKS_PER_RECOVERY_CRASHED + 1, _MAX_RECOVERIES_CRASHED)
        # The first and the last disk are the least likely to need any repair.
        for index, first in crashes.spread(list(enumerate(disks)), count + 2)[1:-1]:
            for tree, places in self._left_by_a_recovery(first, crash, reads):
                if tree not in seen:
                    seen.add(tree)
                    notes = [
                        *first.notes,
                        "a second crash comes while the store recovers, and leaves:",
                        *contrast(tree, first.tree, "the first crash"),
                    ]
                    again.append(_Disk(tree, first.moment, notes, index, [*first.places, *places]))
        return crashes.spread(again, _MAX_SECOND_CRASHES)

    def _left_by_a_recovery(
        self, first: _Disk, crash: str, reads: Trace
    ) -> list[tuple[disk.Tree, list[Place]]]:
        self._announce(first)
        with (
            reopening.copy_of(self._workspace, self._like(first), first.tree) as copy,
            contextlib.closing(self._start_recording(copy)) as recorder,
        ):
            start = len(recorder.so_far().changes)
            with contextlib.closing(LocalHandle(self._workspace.store, copy)) as handle:
                for op in reads:
                    handle.perform(op)
                recorded, unaccounted = recorder.so_far(), recorder.unaccounted()
        if unaccounted or len(recorded.changes) == start:
            return []
        event = "the last change before the second crash was at"
        left = crashes.MODELS[crash](recorded.changes, start)
        return [(tree, _last_change(recorded, start, made, event)) for made, tree in left]

    def _like(self, left: _Disk) -> CaseDirectory:
        """The caller learns of what a step has made only if that has returned."""
        return self._directory if left.moment == math.inf else self._before

    def _announce(self, left: _Disk) -> None:
        self._workspace.heartbeat.start_round()
        self._workspace.heartbeat.note(left.notes)

    def _start_recording(self, directory: CaseDirectory) -> InterposedRecorder | TracedRecorder:
        is_traced = self._workspace.store.traits.calls_are_traced
        kind = TracedRecorder if is_traced else InterposedRecorder
        return kind(str(directory.path), self._workspace.temporary)

    def _unaccounted(self, when: str) -> Iterator[Unaccounted]:
        if path := self.recorder.unaccounted():
            yield Unaccounted(path, when)


def _last_change(recorded: Recorded, start: int, end: int, event: str) -> list[Place]:
    """Where it was made, if that is known. A sync only follows the change that it is about."""
    done = (
        n for n in reversed(range(start, end)) if not isinstance(recorded.changes[n], disk.Sync)
    )
    place = next((recorded.places[n] for n in done), None)
    return [place._replace(event=event)] if place else []
