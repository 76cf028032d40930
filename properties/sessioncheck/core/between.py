"""What a call that was cut off may leave of an answer. Scripts hold a copy of this."""

from collections import Counter

from sessioncheck.core.compare import ABSENT, Json, fingerprint


def is_between(one: Json, other: Json, actual: Json) -> bool:
    """Whether `actual` has all that the two have in common, and nothing that neither has."""
    if fingerprint(actual) in (fingerprint(one), fingerprint(other)):
        return True
    kind = type(actual)
    if kind is int and type(one) is int and type(other) is int:
        return bool(min(one, other) <= actual <= max(one, other))
    if actual == ABSENT or kind not in (list, dict):
        return False
    # Nothing at all is like an empty one.
    one, other = (kind() if end in (ABSENT, None) else end for end in (one, other))
    if type(one) is not kind or type(other) is not kind:
        return False
    if kind is list:
        return _is_list_between(list(one), list(other), actual)
    return all(
        is_between(*(dict(each).get(key, ABSENT) for each in (one, other, actual)))
        for key in {*one, *other, *actual}
    )


def _is_list_between(one: list[Json], other: list[Json], actual: list[Json]) -> bool:
    common, only_one = _split(one, other)
    kept, further = _split(actual, common)
    only_other = _split(other, one)[1]
    if fingerprint(kept) != fingerprint(common) or len(further) > len(only_one) + len(only_other):
        return False
    pairs = [(a, b) for a in (ABSENT, *only_one) for b in (ABSENT, *only_other)]
    return all(any(is_between(a, b, value) for a, b in pairs) for value in further)


def _split(values: list[Json], others: list[Json]) -> tuple[list[Json], list[Json]]:
    """Those that the others have too, as often as they have them, and the rest."""
    left = Counter(map(fingerprint, others))
    shared: list[Json] = []
    rest: list[Json] = []
    for value in values:
        left[fingerprint(value)] -= 1
        (shared if left[fingerprint(value)] >= 0 else rest).append(value)
    return shared, rest
