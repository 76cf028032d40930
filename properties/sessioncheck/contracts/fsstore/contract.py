"""Puts the parts of the contract together, on top of `segments` and on the low-level interface."""

from collections.abc import Iterable, Iterator, Sequence

from sessioncheck.contracts.fsstore import answers, ops, scenarios, short
from sessioncheck.contracts.fsstore.adapter import FsStoreAdapter
from sessioncheck.contracts.fsstore.damage import damage_scenarios
from sessioncheck.contracts.fsstore.descriptors import DESCRIPTORS
from sessioncheck.contracts.fsstore.ops import SHAPES
from sessioncheck.contracts.fsstore.properties import OWN
from sessioncheck.contracts.fsstore.repairs import repairs
from sessioncheck.contracts.fsstore.steps import op_on
from sessioncheck.contracts.fsstore.unstorable import write_unstorable, wrong_values
from sessioncheck.contracts.fsstore.values import LOOSENESS
from sessioncheck.contracts.segments.contract import append, key_of, log_of, read_trace
from sessioncheck.contracts.segments.damage import looks_for
from sessioncheck.contracts.segments.fitted import Segments
from sessioncheck.contracts.segments.places import places
from sessioncheck.core.compare import Difference
from sessioncheck.core.properties import Property, Violation
from sessioncheck.core.steps import Op, Outcome, Trace, handle_of, on, without
from sessioncheck.engine.contract import Adapter, Allowed, CaseDirectory, Left, Wanted
from sessioncheck.spec.context import Chooser
from sessioncheck.spec.contract import Race
from sessioncheck.spec.operation import Operation
from sessioncheck.spec.simpler import simpler_json
from sessionspec.spelling import MAX_LINE_BYTES
from sessionspec.values import Store

_FIXED = frozenset({"kind", "role", "session_id", "segment_id"})
_WRITES = ("append_loosely", "write_unstorable")


class FsStorePromises(Segments):
    name = "fsstore"
    properties = (*Segments.properties, *OWN)
    room = 4 * MAX_LINE_BYTES

    def open(self, directory: CaseDirectory) -> Adapter:
        return FsStoreAdapter(self.words, directory)

    def operation(self, op: Op) -> Operation:
        """Each further operation is, to the engine, like an append or like a look at the files."""
        if op["op"] in SHAPES:
            return append if op["op"] in _WRITES else read_trace
        return super().operation(op)

    def step(self, state: Store, op: Op) -> Sequence[Allowed]:
        if plain := _in_segments(op):
            allowed = super().step(state, plain)
            return [Allowed(answers.with_counts(a.outcome, state, op), a.state) for a in allowed]
        return [Allowed(answers.outcome(state, op), state)]

    def interrupted(self, state: Store, op: Op) -> Sequence[Left]:
        return super().interrupted(state, plain) if (plain := _in_segments(op)) else [Left(state)]

    def comparable(self, state: Store, op: Op, outcome: Outcome) -> Outcome:
        if op["op"] == "verify" and outcome.get("ok") and not answers.has_digest(log_of(state, op)):
            return {"ok": without(outcome["ok"], "digest")}
        return outcome

    def name_failure(self, calls: Trace, state: Store, found: Difference) -> Property:
        if own := [op for op in calls if op["op"] in SHAPES]:
            writes = [op for op in own if not self.is_read(op)]
            if writes or own[-1] is calls[-1]:
                return SHAPES[(writes or own)[-1]["op"]].property
        return super().name_failure([op for op in calls if op["op"] not in SHAPES], state, found)

    def validate(self, op: Op) -> None:
        if op["op"] in SHAPES:
            ops.validate(op, self.dialect_name, self.validate_for)
        else:
            super().validate(op)

    def skip_reason(self, op: Op) -> str | None:
        if op["op"] in ("count_open", "close_files", "try_release") and not DESCRIPTORS.is_dir():
            return f"this system has no {DESCRIPTORS}"
        return super().skip_reason(plain) if (plain := _in_segments(op)) else None

    def size(self, op: Op) -> int:
        return int(op["width"]) // 2**16 if "width" in op else super().size(op)

    def audit(self, ops: Trace, *, thorough: bool) -> list[Op]:
        reads = super().audit(ops, thorough=thorough)
        if thorough:
            whole = (op for op in reads if op["op"] == "read_all" and "repeat" not in op)
            for key in list(map(key_of, whole)):
                reads += [op_on("read_lines", key, file="log"), op_on("verify", key)]
        else:  # so that a fragment must outlast a crash, too
            reads += [read for op in ops for read in looks_for(op)]
        return self._possible([*reads, {"op": "close_files"}])

    def draw(self, choose: Chooser, wanted: Wanted) -> Trace:
        """Some appends are made with values that a caller may get wrong."""

        def careless(op: Op) -> Op:
            if op.keys() - {"handle"} != {"op", "session", "segment", "entry"} or not choose.chance(
                0.4
            ):
                return op
            if choose.chance(0.5):
                return op | {"op": "append_loosely", "how": choose.pick(list(LOOSENESS))}
            place, call = (
                choose.pick(list(places(op["entry"]))),
                choose.pick(["append", "create_segment"]),
            )
            wrong = write_unstorable(
                key_of(op), call, op["entry"], place.path, choose.pick(wrong_values(place))
            )
            return on(handle_of(op), wrong)

        return [
            step if "tasks" in step else careless(step) for step in super().draw(choose, wanted)
        ]

    def scenarios(self) -> Iterable[Trace]:
        return map(self._possible, scenarios.scenarios(self.dialect))

    def large_scenarios(self) -> Iterable[Trace]:
        return ()  # those of `segments` are for that contract to run

    further_scenarios = process_scenarios = large_scenarios

    def damage_scenarios(self) -> Iterable[Trace]:
        yield from repairs()
        yield from damage_scenarios(self.dialect)

    def short_scenarios(self) -> Sequence[Trace]:
        return short.scenarios()

    def races(self) -> Sequence[Race]:
        return short.races()

    def simpler(self, op: Op) -> Iterator[Op]:
        if op["op"] == "append_loosely":
            yield without(op, "how") | {"op": "append"}
            yield from (op | {"entry": e} for e in simpler_json(op["entry"], keep=_FIXED))
        elif op["op"] in ("read_lines", "verify"):
            yield op_on("read_all", key_of(op))
        else:
            yield from super().simpler(op)

    def script(self, violation: Violation) -> None:
        return None

    def _possible(self, steps: Trace) -> list[Op]:
        return [op for op in steps if op["op"] not in SHAPES or not self.skip_reason(op)]


def _in_segments(op: Op) -> Op | None:
    """The operation of `segments` that has the same effect, if one has."""
    if op["op"] == "append_loosely":
        return without(op, "how") | {"op": "append"}
    return None if op["op"] in SHAPES else op


CONTRACT = FsStorePromises
