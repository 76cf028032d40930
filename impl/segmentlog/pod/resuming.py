"""What an interrupted run has left to do, going by its log."""

from typing import Literal

from segmentlog.entries import Invoke, RunCompleted, RunErrored, SegmentStart
from segmentlog.items import Message
from segmentlog.pod import context
from segmentlog.pod.journal import Position


def left_to_do(position: Position) -> Literal["converse", "end"] | None:
    """`end` if it died with its answer logged, and None if there is nothing to go on with."""
    history = position.state.history
    if context.unanswered(history):
        return "converse"
    if not (position.state.last_run_interrupted and history):
        return None
    if not (isinstance(history[-1], Message) and history[-1].role == "assistant"):
        return "converse"
    match next((e for e in reversed(position.entries) if not isinstance(e, Invoke)), None):
        case RunCompleted(interrupted=True) | RunErrored(interrupted=True):
            return "converse"  # it was stopped, perhaps in the middle of that response
        case RunCompleted() | RunErrored() | SegmentStart() | None:
            return None  # that answer is an earlier run's, and this one died before its input
        case _:
            return "end"
