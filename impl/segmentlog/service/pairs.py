"""Where a summary may cut. Model APIs refuse a tool's result that comes without its call."""

from collections.abc import Sequence

from segmentlog.service.values import Call, Event, Result


def keeping_pairs(events: Sequence[Event], cut: int) -> int:
    """`cut`, moved back to the call of every result after it, be that written or still due."""
    latest_call: dict[str, int] = {}
    due: dict[str, int] = {}
    pairs: list[tuple[int, int]] = []
    for index, event in enumerate(events):
        if event.parts and all(isinstance(part, str) for part in event.parts):
            due.clear()  # the conversation has moved on, or a lost result would block for ever
        for part in event.parts:
            if isinstance(part, Call):
                latest_call[part.id] = due[part.id] = index
            elif isinstance(part, Result) and part.id in latest_call:
                pairs.append((latest_call[part.id], index))
                due.pop(part.id, None)
    cut = min([cut, *due.values()])
    for call, result in reversed(pairs):
        if result >= cut:
            cut = min(cut, call)
    return cut
