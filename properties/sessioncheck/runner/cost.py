"""Makes the calls of a step with a `cost`, and counts what some of them use.

The step repeats an append. Its `cost` may have the `read` of the newest item, and may name the
`batch`: the argument in which the items of several appends can go at once.
"""

from collections.abc import Iterator, Sequence

from sessioncheck.core.costs import ITEMS_A_BATCH, SAMPLES, SIZES, Usage
from sessioncheck.core.records import Measured, Record, Unmeasured
from sessioncheck.core.steps import Op, bare, handle_of, numbered, on
from sessioncheck.core.traits import Traits
from sessioncheck.faults.wire import Wire
from sessioncheck.runner.open_handles import OpenHandles
from sessioncheck.world.io_counts import IoCounts


class Meter:
    """Counts the store's traffic with its server, and with `files` its reads and writes too."""

    def __init__(self, wire: Wire, *, files: bool, is_driver: bool) -> None:
        self._wire, self._is_driver = wire, is_driver
        self._counts = IoCounts() if files else None

    def total(self) -> Usage:
        total = self._wire.usage()
        if self._counts is None:
            return total
        own = self._counts.own()
        if self._is_driver:  # what we have written to it, it has read, and that is no storage
            own = Usage().minus(Usage(own.bytes_read, own.bytes_written, own.requests))
        return total.plus(own).plus(self._counts.of_children())


class _Failed(Exception):
    """Its argument is the record."""


def measure(step: Op, handles: OpenHandles, traits: Traits) -> Iterator[Record]:
    try:
        yield from _Measurement(step, handles, traits).records()
    except _Failed as failure:
        yield failure.args[0]


class _Measurement:
    """With `turns`, each measured call follows a write by the other handle, which spoils caches."""

    def __init__(self, step: Op, handles: OpenHandles, traits: Traits) -> None:
        self._append, self._handles, self._end = bare(step), handles, step["repeat"]
        self._read, self._batch = step["cost"].get("read"), step["cost"].get("batch")
        self._names = "AB" if step["cost"].get("turns") else handle_of(step)
        handles.open_all(self._names)  # first, so that the meter finds their processes
        self._meter = Meter(
            handles.wire, files=traits.writes_are_counted, is_driver=traits.driver is not None
        )
        self._items = self._calls = 0

    def records(self) -> Iterator[Measured]:
        start = self._meter.total()
        for size in (size for size in SIZES if size <= self._end):
            self._fill_to(size - SAMPLES * (2 if self._read else 1))
            samples = {
                self._append["op"]: [self._measured(self._next(), n) for n in range(SAMPLES)]
            }
            for turn in range(SAMPLES, 2 * SAMPLES) if self._read else ():
                self._perform(self._next(), turn)
                samples.setdefault(self._read["op"], []).append(
                    self._measured(self._read, turn + 1)
                )
            calls, self._calls = self._calls, 0
            yield Measured(size, samples, calls, self._meter.total().minus(start))

    def _fill_to(self, size: int) -> None:
        while self._items < size:
            count = min(ITEMS_A_BATCH, size - self._items) if self._batch else 1
            # On the handle that the first measured call is not on.
            self._perform(self._together([self._next() for _ in range(count)]), 1)

    def _next(self) -> Op:
        self._items += 1
        append: Op = numbered(self._append, self._items - 1)
        return append

    def _together(self, appends: Sequence[Op]) -> Op:
        if self._batch is None:
            return appends[0]
        return appends[-1] | {self._batch: [item for op in appends for item in op[self._batch]]}

    def _measured(self, op: Op, turn: int) -> Usage:
        before = self._meter.total()
        self._perform(op, turn)
        # A driver's answer is counted a moment after it has arrived, so perhaps for the next call.
        return Usage(*(max(count, 0) for count in self._meter.total().minus(before)))

    def _perform(self, op: Op, turn: int) -> None:
        name = self._names[turn % len(self._names)]
        self._handles.heartbeat.start_round()
        self._calls += 1
        outcome = self._handles.get(name).perform(on(name, op)).outcome
        if "ok" not in outcome:
            raise _Failed(Unmeasured(op["op"], self._items, outcome))
