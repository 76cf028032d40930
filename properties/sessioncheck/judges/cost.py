"""Judges whether the cost of a call grows with the history before it."""

import statistics
from collections.abc import Sequence

from sessioncheck.core.compare import Difference
from sessioncheck.core.costs import SAMPLES, SIZES, Cost, Usage, in_words
from sessioncheck.core.properties import FLAT_COST, Violation
from sessioncheck.core.records import Measured, Unmeasured
from sessioncheck.core.result import Result
from sessioncheck.core.steps import Trace, error_message

#: Ten times the history makes a linear cost 4 to 10 times as high, and an index's less than twice.
_FACTOR = 3
#: It must gain more than a few pages of a tree, or than the ways of splitting up one exchange.
_LEAST_GAIN = Usage(2**14, 2**14, 30)
#: The last stretch must add this share of that gain. Otherwise the cost has met a bound.
_LAST_SHARE = 0.1
#: What growth has used by the second size, it would use six times over by the last.
_BUDGET = Usage(2**26, 2**26, 50_000)


def take(record: Measured | Unmeasured, steps: Trace, result: Result) -> bool:
    """Brings the result up to date. True once no further record is wanted."""
    if isinstance(record, Unmeasured):
        problem = error_message(record.outcome)
        why = f"{record.operation} failed at {record.items:,} items: {problem}"
        if not _conclude(result, steps, why):  # growth may well be why it failed
            result.undecided, result.costs = why, []
        return True
    result.steps += record.calls
    earlier = {cost.operation: cost.usage for cost in result.costs}
    result.costs = [
        _judged(name, earlier.get(name, {}) | {record.items: _median(samples)})
        for name, samples in record.samples.items()
    ]
    if record.items == SIZES[-1]:
        _conclude(result, steps)
        return True
    is_costly = record.items == SIZES[1] and min(_BUDGET.minus(record.total)) < 0
    return is_costly and _conclude(result, steps, f"too costly to go on to {SIZES[-1]:,} items")


def _conclude(result: Result, steps: Trace, *notes: str) -> bool:
    """Whether anything grows."""
    growing = [cost for cost in result.costs if cost.growing]
    result.violations += [_violation(cost, steps, notes) for cost in growing]
    return bool(growing)


def _median(samples: Sequence[Usage]) -> Usage:
    return Usage(*map(statistics.median_low, zip(*samples, strict=True)))


def _judged(operation: str, usage: dict[int, Usage]) -> Cost:
    measures = zip(Usage._fields, zip(*usage.values(), strict=True), _LEAST_GAIN, strict=True)
    return Cost(operation, usage, tuple(name for name, n, least in measures if _grows(n, least)))


def _grows(counts: Sequence[int], least_gain: int) -> bool:
    gain = counts[-1] - counts[0]
    if gain < least_gain or counts[-1] < _FACTOR * counts[0]:
        return False
    return counts[-1] - counts[-2] >= _LAST_SHARE * gain


def _violation(cost: Cost, steps: Trace, notes: Sequence[str]) -> Violation:
    measure, first, last = cost.growing[0], min(cost.usage), max(cost.usage)
    few, many = (getattr(cost.usage[size], measure) for size in (first, last))
    found = Difference(
        cost.operation,
        f"about {few:,} {in_words(measure)}, as at {first:,} items",
        f"{many:,} at {last:,} items",
        f"{cost.operation} grows",
    )
    figures = [f"one {cost.operation}, as the median of {SAMPLES}:", *_table(cost)]
    return Violation(FLAT_COST, list(steps), found, (*figures, *notes))


def _table(cost: Cost) -> list[str]:
    headings = ["items", *map(in_words, Usage._fields)]
    rows = [[f"{count:,}" for count in (size, *usage)] for size, usage in cost.usage.items()]
    return [f"{row[0]:>7}" + "".join(f"{c:>15}" for c in row[1:]) for row in (headings, *rows)]
