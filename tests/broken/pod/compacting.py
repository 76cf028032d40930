"""Pods that compact wrongly."""

from msgspec.structs import replace

from segmentlog.items import is_user_message
from segmentlog.pod.compaction import Compactor
from segmentlog.pod.journal import Journal
from tests.broken.pod.parts import broken_pod, set_live


@broken_pod("own-typed-parts", tags=["shipped"])
class MisalignedParts(Compactor):
    """The retained messages get the typed parts of the oldest inputs."""

    def shortened(self, state, cut, summary):
        kept = sum(map(is_user_message, state.history[cut:]))
        short = super().shortened(state, cut, summary)
        return replace(short, user_segments=state.user_segments[:kept])


@broken_pod("own-typed-parts")
class KeepsAllPartsForNone(Journal):
    """Keeping no user message keeps every list of parts, because `[-0:]` is the whole list."""

    def compact(self, state):
        super().compact(state)
        set_live(self, user_segments=state.user_segments[-len(self.state.user_segments) :])


@broken_pod("compaction-order", tags=["shipped"])
class SummaryComesLast(Compactor):
    """The summary follows the items that it precedes."""

    def shortened(self, state, cut, summary):
        return replace(state, history=(*state.history[cut:], summary))


@broken_pod("compaction-order", tags=["shipped"])
class CompactsInMemory(Journal):
    """A compaction changes live state only."""

    def compact(self, state):
        set_live(self, history=state.history)


@broken_pod("compaction-keeps-pairs", tags=["shipped"])
class CutsBetweenPair(Compactor):
    """A tool result is kept without its call."""

    def safe_cut(self, history, cut):
        return cut


@broken_pod("compaction-loses-nothing")
class DropsLateInput(Compactor):
    """Keeps the history as it was when the summariser started."""

    def summarise(self, dropped):
        length = len(self.journal.state.history)
        summary = super().summarise(dropped)
        set_live(self.journal, history=self.journal.state.history[:length])
        return summary


@broken_pod("survives-kill", check="crash", tags=["shipped"])
class ClearsFirst(Journal):
    """Clears the old log while it writes the new one, so a failure between leaves nothing."""

    def compact(self, state):
        segment, known, _ = self.position
        self.store.truncate(self.session, segment, 1)
        super().compact(state)
        self.store.create_segment(self.session, segment, list(known))
