"""Replacing the start of a history with a summary."""

from collections.abc import Sequence

from attrs import frozen
from msgspec.structs import replace

from segmentlog.items import Item, Message
from segmentlog.pod import context
from segmentlog.pod.journal import Journal
from segmentlog.pod.protocols import Summariser
from segmentlog.state import State, Usage

_HEADING = "[Compacted context summary]\n\n"


@frozen
class Compactor:
    journal: Journal
    summariser: Summariser
    retain: int

    def to_drop(self, usage: Sequence[Usage], retain: int | None = None) -> tuple[Item, ...]:
        history = self.journal.state.history
        budget = self.retain if retain is None else retain
        cut = context.cut_for(history, context.estimate(history, usage), budget)
        return history[: self.safe_cut(history, cut)]

    def safe_cut(self, history: Sequence[Item], cut: int) -> int:
        return context.keeping_pairs(history, cut)

    def summarise(self, dropped: tuple[Item, ...]) -> Message:
        summary = self.summariser(dropped)
        if not isinstance(summary, str):
            raise TypeError(f"a summariser must return a str, not {type(summary).__name__}")
        return Message.of("system", _HEADING + summary)

    def commit(self, dropped: tuple[Item, ...], summary: Message) -> bool:
        """Keeps whatever has been added since `to_drop`. False if those items are gone."""
        state = self.journal.state
        if state.history[: len(dropped)] != dropped:
            return False
        self.journal.compact(self.shortened(state, len(dropped), summary))
        return True

    def shortened(self, state: State, cut: int, summary: Message) -> State:
        # The header keeps as many lists of typed parts, from the end, as it has user messages.
        return replace(state, history=(summary, *state.history[cut:]))
