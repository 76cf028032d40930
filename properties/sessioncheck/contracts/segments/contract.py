"""Puts the parts of the contract together."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from random import Random

from sessioncheck.adapters.ids import Ids
from sessioncheck.adapters.segment_syntax import SegmentsSyntax
from sessioncheck.adapters.segments import SegmentsAdapter
from sessioncheck.compare import Difference, Json
from sessioncheck.contract import Adapter, Contract, History, Place, Race, Traits
from sessioncheck.contracts.segments import meaning, ops, properties, shrinking, small
from sessioncheck.contracts.segments.damage import DamageMachine
from sessioncheck.contracts.segments.lineage import lineage
from sessioncheck.contracts.segments.machine import SegmentsMachine
from sessioncheck.contracts.segments.ops import SHAPES, key_of, keys_of, looks_for, op_on
from sessioncheck.contracts.segments.racing import with_deletions_marked
from sessioncheck.contracts.segments.situations import situations
from sessioncheck.contracts.segments.sweeps import damage_sweeps, sweeps
from sessioncheck.errors import CannotCheck
from sessioncheck.properties import Property
from sessioncheck.script import Syntax
from sessioncheck.steps import CRASHES, Op, Outcome, Trace, bare
from sessioncheck.target import Target
from sessionspec import invariants
from sessionspec.replay import DIALECTS
from sessionspec.values import Key, Store

_NO_FILES = "the store does not keep <session>/<segment>.jsonl files"
_MAX_AUDITED = 8


class Segments(Contract[Store]):
    name = "segments"
    properties = tuple(properties.PROPERTIES.values())
    survives = CRASHES
    required_sweeps = 100  # more than there are: together they take about a second
    required_programs = 17  # up to an append beside a conditional truncation
    sample = (small.append(small.turn_end(1)), op_on("read_all", small.FIRST))

    def __init__(self, target: Target, traits: Traits) -> None:
        super().__init__(target, traits)
        self._dialect_name = traits.details.get("dialect", "current")
        if self._dialect_name not in DIALECTS:
            raise CannotCheck(f"{target.name} has the unknown dialect {self._dialect_name!r}")
        self._dialect = DIALECTS[self._dialect_name]
        self._has_files = traits.details.get("root") is not None
        self.required_scenes += traits.transparent  # up to the scene that starts with a fault

    def open(self, place: Place) -> Adapter:
        return SegmentsAdapter(self.target, place, self.traits.details)

    def initial(self) -> Store:
        return Store()

    def step(self, state: Store, op: Op) -> Sequence[tuple[Outcome, Store]]:
        return meaning.step(state, op, self._dialect)

    def interrupted(self, state: Store, op: Op) -> Sequence[Store]:
        return meaning.interrupted(state, op, self._dialect)

    def refused(self, state: Store, op: Op) -> Sequence[Store]:
        return list(meaning.unfinished(state, op, self._dialect))

    def judged(self, history: History) -> History:
        return with_deletions_marked(history)

    def key(self, op: Op) -> Hashable | None:
        # Listings need not be snapshots, and a lookup is a walk through one.
        return None if op["op"] == "list_segments" else op.get("session")

    def blame(self, steps: Trace, state: Store, found: Difference) -> Property:
        return properties.PROPERTIES[properties.blame(steps, state, found)]

    def situations(self, state: Store, op: Op) -> Iterable[str]:
        return situations(state, op)

    def broken_invariants(self, before: Store, after: Store) -> Iterable[str]:
        return invariants.broken_by(before, after, self._dialect)

    def validate(self, op: Op) -> None:
        try:
            ops.validate(op, self._dialect_name)
        except ValueError:
            if not self._is_of_another_dialect(op):
                raise

    def obstacle(self, op: Op) -> str | None:
        if SHAPES[op["op"]].on_files and not self._has_files:
            return _NO_FILES
        try:
            ops.validate(bare(op), self._dialect_name)
        except ValueError:
            return f"the trace has entries that the {self._dialect_name} dialect lacks"
        return None

    def is_read(self, op: Op) -> bool:
        return SHAPES[op["op"]].does == "read"

    def is_external(self, op: Op) -> bool:
        return SHAPES[op["op"]].on_files

    def audit(self, ops: Trace, *, thorough: bool) -> list[Op]:
        keys = list({key: None for op in reversed(ops) for key in keys_of(op)})[:_MAX_AUDITED]
        names = ["read_all", "read_entry_count", *["restore", "exists"] * thorough]
        reads = [op_on(name, key) for key in keys for name in names]
        sessions = dict.fromkeys(op["session"] for op in ops if "session" in op)
        reads += [
            {"op": "list_sessions"},
            *({"op": "list_segments", "session": s} for s in sessions),
        ]
        if thorough:
            strays = ["w99"] * any(op["op"] == "add_stray" for op in ops)
            bulk = [
                f"y{n:03}" for op in ops if op["op"] == "create_many" for n in (0, op["count"] - 1)
            ]
            segments = [*(key.segment for key in keys), *strays, *bulk]
            reads += [{"op": "lookup_session_of", "segment": segment} for segment in segments]
        return reads + (self._audit_files(ops, keys, thorough) if self._has_files else [])

    def bulk(self, op: Op) -> int:
        return int(op["count"] if op["op"] == "create_many" else op.get("times", 0))

    def follow_up(self, op: Op) -> list[Op]:
        key = list(keys_of(op))[-1] if "segment" in op and "session" in op else small.FIRST
        return [op, small.append(small.turn_end(99), key)]

    def machine(self) -> type[SegmentsMachine]:
        return SegmentsMachine

    def damage_machine(self) -> type[DamageMachine] | str:
        return DamageMachine if self._has_files else _NO_FILES

    def sweeps(self, random: Random) -> Iterable[Trace]:
        return sweeps(random, self._dialect, self._has_files)

    def damage_sweeps(self) -> Iterable[Trace]:
        return damage_sweeps(self._dialect)

    def scenes(self) -> Sequence[Trace]:
        return small.scenes(self._has_files, self.traits.transparent)

    def races(self) -> Sequence[Race]:
        return small.races(self._has_files)

    def opening(self) -> Trace:
        return small.opening()

    def alphabet(self, state: Store) -> Sequence[Op]:
        return small.alphabet(state, self._has_files)

    def simpler(self, op: Op) -> Iterator[Op]:
        return shrinking.simpler(op)

    def realign(self, original: Trace, edited: Trace) -> Trace:
        return shrinking.realign(original, edited, self.after)

    def tidy(self, steps: Trace) -> Trace:
        return shrinking.tidy(steps)

    def syntax(self) -> Syntax | None:
        root = self.traits.details.get("root")
        return SegmentsSyntax(self._dialect_name, root, awaits=self.traits.awaits)

    def symbolic(self, text: str, place: Place) -> str:
        return Ids(place.nonce).symbolic(text)

    def lineage(self, steps: Trace) -> list[Json]:
        return list(lineage(self.after(self.initial(), steps)))

    def _audit_files(self, ops: Trace, keys: list[Key], thorough: bool) -> list[Op]:
        traced = dict.fromkeys(key_of(op) for op in ops if op["op"] == "append_trace")
        reads = [op_on("read_trace", key) for key in traced]
        if thorough:
            reads += [op_on("compare_lines", key) for key in keys]
            reads += [read for op in ops for read in looks_for(op)]
        return reads

    def _is_of_another_dialect(self, op: Op) -> bool:
        try:
            ops.validate(op, next(name for name in DIALECTS if name != self._dialect_name))
        except ValueError:
            return False
        return True
