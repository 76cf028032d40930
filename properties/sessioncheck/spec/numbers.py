"""What a database that keeps JSON as values, such as PostgreSQL's `jsonb`, does to numbers."""

from sessioncheck.core.compare import Json, same
from sessioncheck.core.properties import ASSUMED, Property
from sessioncheck.spec.operation import Tolerances

EXACT_NUMBERS = Property(
    "exact-numbers",
    "`-0.0` keeps its sign, and a large float comes back as a float.",
    ASSUMED,
    "implied",
)
#: From here on a float is spelled with an exponent and no decimal point.
_LARGE = 1e16


def same_as_in_jsonb(expected: Json, actual: Json) -> bool:
    if isinstance(expected, dict) and isinstance(actual, dict):
        return expected.keys() == actual.keys() and all(
            same_as_in_jsonb(field, actual[name]) for name, field in expected.items()
        )
    if isinstance(expected, list) and isinstance(actual, list):
        return len(expected) == len(actual) and all(map(same_as_in_jsonb, expected, actual))
    if type(expected) is float and type(actual) is int and abs(expected) >= _LARGE:
        return float(str(actual)) == expected  # by way of text, which cannot overflow
    if type(expected) is float and expected == 0 and type(actual) is float:
        return actual == 0
    return same(expected, actual)


#: For a contract's `tolerates`: a store that does only this to numbers gets a warning.
JSONB: Tolerances = {EXACT_NUMBERS: same_as_in_jsonb}
