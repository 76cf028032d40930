"""Puts the parts of the contract together, on top of `segments`."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from random import Random

from sessioncheck.adapters.fsstore import DESCRIPTORS, FsStoreAdapter
from sessioncheck.compare import Difference
from sessioncheck.contract import Adapter, Place, Race
from sessioncheck.contracts.fsstore import meaning, ops, small, sweeps
from sessioncheck.contracts.fsstore.damage_sweeps import damage_sweeps
from sessioncheck.contracts.fsstore.machine import FsStoreMachine
from sessioncheck.contracts.fsstore.ops import SHAPES
from sessioncheck.contracts.fsstore.properties import OWN
from sessioncheck.contracts.segments.contract import Segments
from sessioncheck.contracts.segments.ops import key_of, keys_of, looks_for, op_on
from sessioncheck.generate.simpler import simpler_json
from sessioncheck.properties import Property
from sessioncheck.steps import Op, Outcome, Trace, operations, without
from sessionspec.spelling import MAX_LINE_BYTES
from sessionspec.values import Log, Store

_FIXED = frozenset({"kind", "role", "session_id", "segment_id"})


class FsStorePromises(Segments):
    name = "fsstore"
    properties = (*Segments.properties, *OWN)
    room = 4 * MAX_LINE_BYTES

    def open(self, place: Place) -> Adapter:
        return FsStoreAdapter(self.target, place, self.traits.details)

    def step(self, state: Store, op: Op) -> Sequence[tuple[Outcome, Store]]:
        if plain := _in_segments(op):
            allowed = super().step(state, plain)
            return [(meaning.with_counts(answer, state, op), after) for answer, after in allowed]
        return [(meaning.outcome(state, op), state)]

    def interrupted(self, state: Store, op: Op) -> Sequence[Store]:
        return super().interrupted(state, plain) if (plain := _in_segments(op)) else [state]

    def comparable(self, state: Store, op: Op, outcome: Outcome) -> Outcome:
        is_verified = op["op"] == "verify" and outcome.get("ok")
        if is_verified and not meaning.has_digest(state.logs.get(key_of(op), Log())):
            return {"ok": without(outcome["ok"], "digest")}
        return outcome

    def key(self, op: Op) -> Hashable | None:
        return "open files" if op["op"] == "close_files" else super().key(op)

    def blame(self, steps: Trace, state: Store, found: Difference) -> Property:
        if own := [op for op in operations(steps) if op["op"] in SHAPES]:
            writes = [op for op in own if not self.is_read(op)]
            if writes or own[-1] is steps[-1]:
                return SHAPES[(writes or own)[-1]["op"]].property
        return super().blame([step for step in steps if step["op"] not in SHAPES], state, found)

    def validate(self, op: Op) -> None:
        if op["op"] in SHAPES:
            ops.validate(op, self._dialect_name)
        else:
            super().validate(op)

    def obstacle(self, op: Op) -> str | None:
        if op["op"] in ("count_open", "close_files", "try_release") and not DESCRIPTORS.is_dir():
            return f"this system has no {DESCRIPTORS}"
        return super().obstacle(plain) if (plain := _in_segments(op)) else None

    def is_read(self, op: Op) -> bool:
        if op["op"] in SHAPES:
            return op["op"] not in ("append_loosely", "write_unstorable")
        return super().is_read(op)

    def is_external(self, op: Op) -> bool:
        return self.is_read(op) if op["op"] in SHAPES else super().is_external(op)

    def bulk(self, op: Op) -> int:
        return int(op["width"]) // 2**16 if "width" in op else super().bulk(op)

    def audit(self, ops: Trace, *, thorough: bool) -> list[Op]:
        reads = super().audit(ops, thorough=thorough)
        if thorough:
            for key in dict.fromkeys(key for op in reads for key in keys_of(op)):
                reads += [op_on("read_lines", key, file="log"), op_on("verify", key)]
        else:  # so that a fragment must outlast a crash, too
            reads += [read for op in ops for read in looks_for(op)]
        return self._possible([*reads, {"op": "close_files"}])

    def machine(self) -> type[FsStoreMachine]:
        return FsStoreMachine

    def sweeps(self, random: Random) -> Iterable[Trace]:
        return map(self._possible, sweeps.sweeps(random, self._dialect))

    def damage_sweeps(self) -> Iterable[Trace]:
        return damage_sweeps(self._dialect)

    def scenes(self) -> Sequence[Trace]:
        return small.scenes()

    def races(self) -> Sequence[Race]:
        return small.races()

    def simpler(self, op: Op) -> Iterator[Op]:
        if op["op"] == "append_loosely":
            yield without(op, "how") | {"op": "append"}
            yield from (op | {"entry": e} for e in simpler_json(op["entry"], keep=_FIXED))
        elif op["op"] in ("read_lines", "verify"):
            yield op_on("read_all", key_of(op))
        elif op["op"] not in SHAPES:
            yield from super().simpler(op)

    def syntax(self) -> None:
        return None

    def _possible(self, steps: Trace) -> list[Op]:
        return [op for op in steps if op["op"] not in SHAPES or not self.obstacle(op)]


def _in_segments(op: Op) -> Op | None:
    """The operation of `segments` that has the same effect, if one has."""
    if op["op"] == "append_loosely":
        return without(op, "how") | {"op": "append"}
    return None if op["op"] in SHAPES else op
