"""Smaller versions of a JSON value, the boldest first."""

from collections.abc import Callable, Iterator, Sequence

from sessioncheck.core.compare import Json

#: Each candidate costs a run of the case, so a long sequence is tried in only so many places.
_MAX_CUTS = 24


def simpler_json(value: Json, *, keep: frozenset[str] = frozenset()) -> Iterator[Json]:
    """Each differs from `value` in one place. Fields named in `keep` are left as they are."""
    if isinstance(value, dict):
        names = [name for name in value if name not in keep]
        yield from ({k: v for k, v in value.items() if k != name} for name in names)
        for name in names:
            yield from (value | {name: field} for field in _in_place_of(value[name], keep))
    elif isinstance(value, list):
        yield from simpler_list(value, lambda element: _in_place_of(element, keep))
    elif isinstance(value, str):
        yield from (value[:start] + value[end:] for start, end in cuts(value))
        if value not in ("", "a") and len(value) == 1:
            yield "a"
    elif type(value) is int and value:
        gap = value
        while gap:
            yield value - gap
            gap = int(gap / 2) if abs(gap) > abs(value) // 2**12 else 0


def simpler_list(
    values: list[Json], simpler: Callable[[Json], Iterator[Json]]
) -> Iterator[list[Json]]:
    """Shorter ones, and then those in which one of the first elements is simpler."""
    yield from (values[:start] + values[end:] for start, end in cuts(values))
    for index, element in enumerate(values[:_MAX_CUTS]):
        for new in simpler(element):
            yield [*values[:index], new, *values[index + 1 :]]


def cuts(sequence: Sequence[object]) -> Iterator[tuple[int, int]]:
    """Ranges to take out: everything, then halves, then ever smaller pieces."""
    size = length = len(sequence)
    while size:
        starts = range(length - size, -size, -size)
        # Of a long sequence, only the ends: what matters there is usually its length.
        for start in starts if len(starts) <= _MAX_CUTS else (starts[0], starts[-1]):
            yield max(start, 0), start + size
        size //= 2


def _in_place_of(value: Json, keep: frozenset[str]) -> Iterator[Json]:
    if isinstance(value, dict | list):
        if value:
            yield None
        yield from list(value.values() if isinstance(value, dict) else value)[:3]
    yield from simpler_json(value, keep=keep)
