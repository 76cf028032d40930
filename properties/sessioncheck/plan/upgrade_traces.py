"""Makes traces of two versions out of the traces of one."""

import itertools
from collections.abc import Iterable, Iterator

from sessioncheck.core import versions
from sessioncheck.core.steps import OLD, Op, Trace, handle_of, is_operation, on, reopen, without
from sessioncheck.derive.fitting import as_offered
from sessioncheck.derive.twins import ASYNC
from sessioncheck.plan.jobs import Planner

#: Steps with these fields are about other things than the stored data, and other checks have them.
_OTHER_CHECKS_FIELDS = ("tasks", "fault", "crash", "clock", "growth", "restart")
#: The setup is chosen among so many of the short scenarios.
_FIRST_SCENARIOS = 10
CLOSE_OLD = reopen(OLD)


class UpgradeTraces:
    def __init__(self, planner: Planner) -> None:
        self._cases, self._model = planner.cases, planner.model
        self._old_model = planner.model.previous()
        #: The first of the short scenarios that leaves the most behind.
        self.setup = max(
            itertools.islice(self.plain(planner.cases.short_scenarios), _FIRST_SCENARIOS),
            key=lambda steps: (len(self._cases.audit(steps)), self._size_after(steps)),
        )

    def plain(self, traces: Iterable[Trace]) -> Iterator[list[Op]]:
        """Those that only make calls, without the writes that either version lacks."""
        model = self._model
        for steps in traces:
            if any(key in step for step in steps for key in _OTHER_CHECKS_FIELDS):
                continue
            if any(is_operation(step) and model.is_external(step) for step in steps):
                continue
            calls = as_offered([without(s, "scribble") for s in steps if is_operation(s)], model)
            calls = [op for op in calls if model.is_read(op) or self.old([op])]
            if any(map(model.is_write, calls)):
                yield calls

    def old(self, steps: Trace) -> list[Op]:
        """The steps on the old version, as far as it offers them."""
        model = self._old_model
        if ASYNC in model.lacks:
            steps = [without(step, ASYNC) for step in steps]
        offered = (op for op in as_offered(steps, model) if not model.skip_reason(on("A", op)))
        return [on(OLD, op) for op in offered]

    def writes(self, after: Trace, handle: str, round: int) -> list[Op]:
        """More for the thing that the steps began with."""
        writes = self._cases.follow_up(next(filter(self._model.is_write, after)), handle, round)
        return self.old(writes) if handle == OLD else writes

    def reads(self, after: Trace, handle: str, *, thorough: bool = False) -> list[Op]:
        reads = self._cases.audit(after, handle, thorough=thorough)
        reads = [read for read in reads if not self._model.is_external(read)]
        return self.old(reads) if handle == OLD else reads

    def left_by_old(self, steps: Trace) -> list[Op]:
        return self.old(list(filter(self._model.is_write, steps)))

    def handed_over(self, steps: Trace, at: int, *, looks_first: bool = True) -> list[Op]:
        """The old version makes the steps before `at`. The new one reads all, and goes on."""
        before, after = steps[:at], [on("A", step) for step in steps[at:]]
        look = self.reads(before, "A", thorough=True) if looks_first else []
        # What the old version has added to the values, such as their ids, shows only in a read.
        old = [*self.left_by_old(before), *self.reads(before, OLD)[:1], CLOSE_OLD]
        return [*old, *look, *after, *self.used_on(steps, "A")]

    def hand_overs(self, steps: Trace) -> Iterator[list[Op]]:
        """When the store is at its fullest, and after the last write, which may have deleted."""
        state, sizes = self._model.initial(), {}
        for index, step in enumerate(steps):
            if self._model.is_write(step):
                state = self._model.after(state, [step])
                sizes[index + 1] = _size(state)
        for at in dict.fromkeys([max(sizes, key=sizes.__getitem__), max(sizes)]):
            yield self.handed_over(steps, at)

    def used_on(self, steps: Trace, handle: str) -> list[Op]:
        """The new version writes, and opens a second time, at which it must not migrate again."""
        writes = self.writes(steps, handle, 1)
        return [*writes, reopen(handle), *self.reads([*steps, *writes], handle)]

    def side_by_side(self, steps: Trace, last: str) -> list[Op]:
        """The last step is made by that handle. Then each version writes, and the other reads."""
        *setup, victim = steps
        first = self.left_by_old(setup) or self.reads(steps, OLD)[:1]
        trace = [*first, *self.reads(setup or steps, "A")]
        trace += self.old([victim]) if last == OLD else [on("A", victim)]
        trace += self.reads(steps, "A" if last == OLD else OLD)
        for round, (writer, reader) in enumerate([(OLD, "A"), ("A", OLD)], 2):
            trace += [*self.writes(steps, writer, round), *self.reads(steps, reader)]
        # An old worker restarts, and may set the store up again in its own way.
        trace += [CLOSE_OLD, *self.writes(steps, OLD, 4), *self.reads(steps, OLD)]
        return self.finished(trace)

    def by_handle(self, steps: Trace) -> list[Op]:
        """The new version makes what handle A did, and the old one all else and the reads too."""
        trace = self.reads(steps, OLD)[:1]
        for step in steps:
            if handle_of(step) == "A":
                trace.append(step)
            if handle_of(step) != "A" or self._model.is_read(step):
                trace += self.old([step])
        return self.finished([*trace, *self.reads(steps, OLD)])

    def finished(self, steps: Trace) -> list[Op]:
        """The deploy ends, and the new version has all that either stored."""
        closing = [CLOSE_OLD] if OLD in versions.open_handles(steps) else []
        return [*steps, *closing, reopen(), *self.reads(steps, "A")]

    def _size_after(self, steps: Trace) -> int:
        return _size(self._model.after(self._model.initial(), steps))


def _size(state: object) -> int:
    """How many parts a model's state has, roughly."""
    return repr(state).count(",")
