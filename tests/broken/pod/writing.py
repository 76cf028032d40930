"""Pods whose live state and log drift apart."""

import errno

from msgspec.structs import replace

from segmentlog import FsStore, entries, restore
from segmentlog.pod import Pod
from segmentlog.pod.journal import Journal
from segmentlog.pod.run import Run
from tests.broken.catalogue import broken
from tests.broken.pod.parts import broken_pod, set_live


@broken_pod("live-equals-log")
class KeepsTurnCount(Journal):
    """The live turn count goes on across a compaction, although the new log starts at 0."""

    def compact(self, state):
        super().compact(state)
        set_live(self, turn_count=state.turn_count)


@broken_pod("live-equals-log", tags=["shipped"])
class DeadRunLooksFinished(Journal):
    """A run that died restores as finished."""

    def load(self, segment):
        super().load(segment)
        if not isinstance(self.position.entries[-1], entries.RunCompleted | entries.RunErrored):
            set_live(self, last_run_interrupted=False)


@broken_pod("failed-write", tags=["shipped"])
class GhostInput(Run):
    """An input enters live history although its write failed."""

    def take_input(self, parts):
        before = self.journal.position
        try:
            super().take_input(parts)
        except OSError:
            if self.journal.position is before:
                set_live(self.journal, entries.UserInput(0, parts))
            raise


@broken_pod("failed-write")
class NeverReadsAgain(Journal):
    """Takes a write that raised not to have happened."""

    def failed(self, target, then):
        pass


@broken_pod("run-is-logged", tags=["shipped"])
class StopsRecording(Journal):
    """One failed write turns recording off for good."""

    recording = True

    def failed(self, target, then):
        super().failed(target, then)
        self.recording = False

    def _commit(self, target, write, then):
        super()._commit(target, write if self.recording else lambda: None, then)


@broken_pod("failed-write", tags=["shipped"])
class RetriesBlindly(Journal):
    """Sends an entry again after an error, and so may store it twice."""

    def append(self, entry, *then):
        try:
            super().append(entry, *then)
        except OSError:
            super().append(entry)


@broken_pod("errors-surface", check="faults")
class IgnoresFullDisk(Journal):
    """Takes a write that met a full disk to have happened."""

    def _commit(self, target, write, then):
        try:
            super()._commit(target, write, then)
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
            self.adopt(target, then)


@broken_pod("conflict-forks", tags=["shipped"])
class WritesBackItsCopy(Journal):
    """On a conflict, overwrites the other writer's entries with its own stale copy."""

    def fork(self, state, *added, **options):
        segment, known, _ = self.position
        self.store.create_segment(self.session, segment, [*known, *added])
        self.load(segment)


@broken_pod("conflict-forks", tags=["shipped"])
class ForksPastCompaction(Journal):
    """A fork of a compacted segment brings the old history back."""

    def fork(self, state, *added, **options):
        if origin := self.position.entries[0].compacted_from:
            old = restore(self.store, self.session, origin.segment_id)
            state = replace(state, history=old.history)
        super().fork(state, *added, **options)


@broken_pod("own-typed-parts")
class ForkDropsParts(Journal):
    """An automatic fork leaves the typed parts behind."""

    def fork(self, state, *added, **options):
        super().fork(replace(state, user_segments=()), *added, **options)


@broken_pod("run-stays-marked")
class NewSegmentLooksIdle(Journal):
    """A compaction or a fork forgets that a run is under way."""

    def unfinished_run(self, state):
        return []


@broken_pod("empty-turn-rollback")
class RollsBackLiveOnly(Journal):
    """A cancelled input leaves live history but stays in the log."""

    def roll_back(self, mark, then):
        self.adopt(mark, then)


@broken_pod("empty-turn-rollback")
class RollsBackOverOthers(Journal):
    """A rollback cuts away what another writer has appended."""

    def roll_back(self, mark, then):
        self.store.truncate(self.session, mark.segment, len(mark.entries))
        self.adopt(mark, then)


@broken_pod("rewind", tags=["shipped"])
class RewindDropsSeed(Pod):
    """A rewind to the first input drops the state given at creation."""

    def rewind(self, target):
        super().rewind(target)
        if target.keep == 1:
            blank = replace(self._journal.position.entries[0], history=(), user_segments=None)
            self._journal.store.create_segment(self.session, self.segment, [blank])
            self._journal.load(self.segment)


@broken_pod("rewind")
class RewindsWhenStale(Pod):
    """Accepts a rewind target that was listed before later runs."""

    def _is_current(self, target):
        return True


@broken_pod("input-logged-first")
class LogsInputLate(Run):
    """Logs the input only once the model has been asked."""

    def take_input(self, parts):
        self.waiting, self.before = entries.UserInput(1, parts), self.journal.position
        append = self.journal.append
        self.journal.append = lambda entry: set_live(self.journal, entry)
        try:
            super().take_input(parts)
        finally:
            self.journal.append = append

    def _stream(self, request):
        for event in super()._stream(request):
            if entry := vars(self).pop("waiting", None):
                self.journal.position = self.before
                self.journal.append(entry)
            yield event


@broken_pod("alerts-are-live")
class AlertsOnReplay(Pod):
    """Repeats the alerts of old input when it restores a log."""

    def _restore(self, segment):
        super()._restore(segment)
        for part in (part for parts in self.state.user_segments for part in parts):
            if not hasattr(part, "content"):
                self._setup.on_alert(part)


@broken("run-is-logged")
class StoreLosesUsage(FsStore):
    """The store keeps each usage record with its counts zeroed."""

    def append(self, session, segment, entry, **options):
        if isinstance(entry, entries.LlmUsage):
            entry = replace(entry, input_total_tokens=0)
        super().append(session, segment, entry, **options)


@broken("run-is-logged")
class StoreLosesRunEnds(FsStore):
    """The store acknowledges the end of a run, and drops it."""

    def append(self, session, segment, entry, **options):
        if not isinstance(entry, entries.RunCompleted):
            super().append(session, segment, entry, **options)


@broken("survives-power-cut", check="crash")
class StoreNeverSyncs(FsStore):
    """The store acknowledges a run that a power cut then takes away."""

    def __init__(self, root):
        super().__init__(root, sync=False)
