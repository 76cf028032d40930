"""What calls cost, in bytes and requests, as a history grows. No figure here is a time."""

from typing import NamedTuple

#: The lengths of history at which calls are measured. Below the first, a database's fixed cost
#: hides any growth. Those between tell growth from a cost that has a bound.
SIZES = (100, 400, 700, 1000)
#: Each figure is the median of so many calls, since a single one may pay for a checkpoint.
SAMPLES = 9
#: Between the measurements, an append that takes a batch gets so many items at once.
ITEMS_A_BATCH = 50


class Usage(NamedTuple):
    bytes_written: int = 0
    bytes_read: int = 0
    #: Requests to a server, or system calls that read or write.
    requests: int = 0

    def plus(self, other: "Usage") -> "Usage":
        return Usage(*(ours + theirs for ours, theirs in zip(self, other, strict=True)))

    def minus(self, other: "Usage") -> "Usage":
        return Usage(*(ours - theirs for ours, theirs in zip(self, other, strict=True)))


class Cost(NamedTuple):
    """The cost of one operation."""

    operation: str
    #: What a call of it uses, by the number of items in the history.
    usage: dict[int, Usage]
    #: The fields of `Usage` that grow.
    growing: tuple[str, ...] = ()

    def __str__(self) -> str:
        first, last = min(self.usage), max(self.usage)
        few, many = (self.usage[n].bytes_written + self.usage[n].bytes_read for n in (first, last))
        figures = f"{few:,} bytes at {first:,} items, {many:,} at {last:,}"
        return f"{self.operation} {'grows' if self.growing else 'is flat'} ({figures})"


def in_words(measure: str) -> str:
    return measure.replace("_", " ")
