"""The moves of the clock that a step's `clock` can name: a stop, or so many seconds."""

from collections.abc import Iterator

from sessioncheck.core.compare import Json

STOP = "stop"
MINUTE, HOUR, DAY = 60, 3600, 86_400
#: The furthest that one step moves the clock, in seconds.
FURTHEST = 3650 * DAY + 1
# The times for which data is commonly kept. A move is a second longer than one of them.
_LIFETIMES = (
    *(1, 10, 30),
    *(minutes * MINUTE for minutes in (1, 2, 5, 10, 15, 30)),
    *(hours * HOUR for hours in (1, 2, 6, 12)),
    *(days * DAY for days in (1, 2, 7, 14, 30, 90, 180, 365)),
)


def check_move(move: Json) -> None:
    if move != STOP and not (type(move) is int and abs(move) <= FURTHEST):
        raise ValueError('"clock" must be "stop", or whole seconds up to ten years either way')


def shorter(move: Json) -> Iterator[int]:
    """The moves to try in its place, the shortest first."""
    if move == STOP:
        return
    for seconds in _LIFETIMES:
        if seconds + 1 < abs(move):
            yield seconds + 1 if move > 0 else -seconds - 1


def in_words(move: Json) -> str:
    if move == STOP:
        return "the clock stops"
    return f"the clock goes {'forward' if move >= 0 else 'back'} {duration(abs(move))}"


def duration(seconds: int) -> str:
    parts = []
    for unit, size in (("day", DAY), ("hour", HOUR), ("minute", MINUTE), ("second", 1)):
        count, seconds = divmod(seconds, size)
        if count:
            parts.append(f"{count:,} {unit}" if count == 1 else f"{count:,} {unit}s")
    return " and ".join(parts) or "0 seconds"
