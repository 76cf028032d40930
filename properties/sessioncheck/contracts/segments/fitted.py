"""What the contract adds to the derived one: dialects, the model's invariants, and its reports."""

from collections.abc import Iterable, Iterator

from sessioncheck.contracts.segments import examples  # noqa: F401 (it declares them)
from sessioncheck.contracts.segments.contract import segments
from sessioncheck.contracts.segments.damage import looks_for
from sessioncheck.contracts.segments.situations import situations
from sessioncheck.core.compare import Json
from sessioncheck.core.errors import CannotCheck
from sessioncheck.core.steps import Op, Trace, bare, numbered
from sessioncheck.core.traits import Traits
from sessioncheck.derive.contract import Derived
from sessioncheck.targets.target import Target
from sessionspec import invariants
from sessionspec.replay import DIALECTS
from sessionspec.values import Store

_ORIGINS = {"forked_from": "forked", "compacted_from": "compacted"}
_MAX_SEGMENTS_SHOWN = 40


class Segments(Derived, declared=segments):
    def __init__(self, target: Target, traits: Traits) -> None:
        super().__init__(target, traits)
        self.dialect_name = traits.details.get("dialect", "current")
        if self.dialect_name not in DIALECTS:
            raise CannotCheck(f"{target.name} has the unknown dialect {self.dialect_name!r}")
        self.dialect = DIALECTS[self.dialect_name]

    def validate(self, op: Op) -> None:
        """An entry of the other dialect is well formed. It only cannot run on this target."""
        problem = self._problem_in(self.dialect_name, op)
        if problem and all(self._problem_in(name, op) for name in DIALECTS):
            raise problem

    def skip_reason(self, op: Op) -> str | None:
        if self._problem_in(self.dialect_name, numbered(bare(op), 0)):
            return f"the trace has entries that the {self.dialect_name} dialect lacks"
        return None

    def audit(self, ops: Trace, *, thorough: bool) -> list[Op]:
        bytes_put = [read for op in ops for read in looks_for(op)] if thorough else []
        return super().audit(ops, thorough=thorough) + bytes_put

    def situations(self, state: Store, op: Op) -> Iterable[str]:
        return situations(state, op)

    def broken_invariants(self, before: Store, step: Op, after: Store) -> Iterable[str]:
        if step["op"] == "create_segment":  # they hold for logs that only grow and shrink
            return ()
        return invariants.broken_by(before, after, self.dialect)

    def lineage(self, steps: Trace) -> list[Json]:
        return list(_lineage(self.after(self.initial(), steps)))

    def _problem_in(self, dialect: str, op: Op) -> ValueError | None:
        try:
            self.validate_for({"dialect": dialect}, op)
        except ValueError as problem:
            return problem
        return None


def _lineage(store: Store) -> Iterator[Json]:
    for key in sorted(store.logs)[:_MAX_SEGMENTS_SHOWN]:
        header: Json = next(iter(store.logs[key].entries), {})
        node: Json = {"id": "/".join(key), "parent": None, "how": None}
        for field in filter(header.__contains__, _ORIGINS):
            origin = header[field]
            node["parent"] = f"{key.session}/{origin['segment_id']}"
            node["how"] = f"{_ORIGINS[field]} at turn {origin['at_turn_index']}"
        yield node


CONTRACT = Segments
