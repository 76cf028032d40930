"""The part of a contract that does not depend on which SDK it is."""

import itertools
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import ClassVar

from sessioncheck.adapters.lists import is_poisoned
from sessioncheck.compare import Json
from sessioncheck.contract import Contract, History, Traits
from sessioncheck.generate.simpler import simpler_json
from sessioncheck.linearizability import overlaps
from sessioncheck.properties import Property
from sessioncheck.steps import RAISED, Op, Outcome, Trace, check_fields, is_exception, without
from sessioncheck.target import Target
from sessionspec.lists import Answers, Lists
from sessionspec.values import Error

_ASSUMED = "what callers commonly assume"
SHARED_PROPERTIES = (
    Property(
        "no-aliasing",
        "A store copies what it is given and what it gives back, and changes neither.",
        _ASSUMED,
        "implied",
    ),
    Property("batch-is-whole", "A batch that fails stores none of its items.", _ASSUMED, "implied"),
    Property(
        "batch-is-contiguous",
        "Concurrent calls never get between the items of a batch.",
        _ASSUMED,
        "implied",
    ),
    Property(
        "overlap-is-no-error",
        "A call does not fail because another overlaps it, except by saying that it is busy.",
        _ASSUMED,
        "implied",
    ),
)

_IDS = ("project", "session", "subpath", "branch", "name")
_COUNTS = {"count": 1, "each": 1, "first": 0, "limit": 0, "turn": 0}
_FIXED = frozenset({"op", "schedule", "type", "role", "uuid", "unserialisable", *_IDS})
_MAX_COUNT = 1_000_000
_MAX_PREFIXES = 20


class ListContract(Contract[Lists]):
    #: The operation that writes a batch, the field that holds it, and the one that removes a list.
    writing: ClassVar[str]
    field: ClassVar[str]
    removing: ClassVar[str]
    #: For each operation, the names of its fields; a question mark ends an optional one.
    shapes: ClassVar[Mapping[str, str]]
    reads: ClassVar[Sequence[str]]

    spans_processes = False
    required_sweeps = 1000  # all of them

    def __init__(self, target: Target, traits: Traits) -> None:
        super().__init__(target, traits)
        # Neither SDK promises these. A driver can, in its handshake.
        promises = (traits.driver or {}).get("survives", ())
        self.recovers = "faults" in promises
        self.survives = ["kill"] * ("kill" in promises)

    @abstractmethod
    def answers(self, state: Lists, op: Op) -> Answers:
        """For an operation whose batch holds nothing but JSON."""

    @abstractmethod
    def batch(self, op: Op) -> list[Json]:
        """All that an operation of the `writing` kind writes."""

    @abstractmethod
    def is_value(self, value: Json) -> bool: ...

    def named(self, name: str) -> Property:
        return next(listed for listed in self.properties if listed.name == name)

    def initial(self) -> Lists:
        return Lists()

    def step(self, state: Lists, op: Op) -> Sequence[tuple[Outcome, Lists]]:
        answers = self.answers(state, op)
        if any(map(is_poisoned, values := op.get(self.field, ()))):
            # A store that takes the batch may keep what is not JSON, or leave it out.
            answers += self.answers(
                state, self._writing(op, [v for v in values if not is_poisoned(v)])
            )
        return [
            ({"error": answer.kind} if isinstance(answer, Error) else {"ok": answer}, after)
            for answer, after in answers
        ]

    def refused(self, state: Lists, op: Op) -> Sequence[Lists]:
        if op["op"] in self.reads:  # not for an id that the store took when it was written to
            return [] if self.step(state, op)[0][0].get("ok") else [state]
        if op["op"] != self.writing:
            return [state]
        batch = self.batch(op)[: _MAX_PREFIXES + 1]
        return [
            after.flawed("batch-is-whole") if length else after
            for length in range(len(batch) or 1)
            for _, after in self.step(state, self._writing(op, batch[:length]))
        ]

    def interrupted(self, state: Lists, op: Op) -> Sequence[Lists]:
        return [state, *self.refused(state, op), *(after for _, after in self.step(state, op))]

    def flaw(self, state: Lists) -> Property | None:
        return self.named(state.flaw) if state.flaw else None

    def bulk(self, op: Op) -> int:
        return int(op.get("count", 0)) + sum(map(len, op.get("batches", ())))

    def may_cancel(self, op: Op) -> bool:
        return bool(op["op"] != self.removing)

    def judged(self, history: History) -> History:
        """Removing a list need not be one step, so a call that meets it may see part, or fail."""
        removals = [call for call in history if call.op["op"] == self.removing]
        met = [call for call in history if overlaps(call, removals)]
        return _failures_excused([c for c in history if not (c in met and self.is_read(c.op))], met)

    def leniencies(self) -> Sequence[tuple[Property, Callable[[History], History]]]:
        def overlapping_failures_excused(history: History) -> History:
            return _failures_excused(history, [c for c in history if overlaps(c, history)])

        return [
            (self.named("overlap-is-no-error"), overlapping_failures_excused),
            (self.named("batch-is-contiguous"), self._batches_split),
        ]

    def is_read(self, op: Op) -> bool:
        return op["op"] in self.reads

    def validate(self, op: Op) -> None:
        if op["op"] not in self.shapes:
            raise ValueError(f"unknown operation {op['op']!r:.60}")
        check_fields(op, self.shapes[op["op"]])
        if op["op"] == self.writing and (self.field in op) == ("count" in op):
            raise ValueError(f"{op['op']} needs either {self.field!r} or 'count'")
        for name, value in without(op, "op").items():
            if not self._is_fine(name, value):
                raise ValueError(f"bad {name!r} in {op['op']}: {value!r:.80}")

    def simpler(self, op: Op) -> Iterator[Op]:
        if op["op"] == self.writing and 0 < op.get("count", 0) <= 3:
            yield self._writing(op, self.batch(op))
        plainest = self.sample[0][self.field][0]
        for index, value in enumerate(values := op.get(self.field, [])[:4]):
            if len(repr(value)) > len(repr(plainest)):
                yield op | {self.field: [*values[:index], plainest, *op[self.field][index + 1 :]]}
        yield from simpler_json(op, keep=_FIXED)

    def tidy(self, steps: Trace) -> Trace:
        """With plain ids."""
        plain = {"project": "p{}", "session": "s{}", "subpath": "subagents/agent-{}"}
        names: dict[str, dict[str, str]] = {field: {} for field in plain}

        def renamed(op: Op) -> Op:
            if "tasks" in op:
                return op | {"tasks": [t | {"ops": [*map(renamed, t["ops"])]} for t in op["tasks"]]}
            return op | {
                field: known.setdefault(op[field], plain[field].format(len(known) + 1))
                for field, known in names.items()
                if field in op
            }

        return list(map(renamed, steps))

    def _writing(self, op: Op, values: list[Json]) -> Op:
        return without(op, "count", "first", "each") | {self.field: values}

    def _batches_split(self, history: History) -> History:
        def parts(op: Op) -> list[Op]:
            splits = op["op"] == self.writing and "fault" not in op
            return [self._writing(op, [value]) for value in self.batch(op)] if splits else [op]

        return [
            call._replace(op=part, chain=index)
            for index, call in enumerate(history)
            for part in (parts(call.op) if "ok" in call.outcome else [call.op])
        ]

    def _is_fine(self, name: str, value: Json) -> bool:
        if name in _IDS:
            return isinstance(value, str) and value[:1] not in ("", "/") and ".." not in value
        if name in _COUNTS:
            return type(value) is int and _COUNTS[name] <= value <= _MAX_COUNT
        if name in (self.field, "batches"):
            lists = value if name == "batches" and isinstance(value, list) else [value]
            all_lists = all(isinstance(batch, list) for batch in lists)
            return all_lists and all(map(self.is_value, itertools.chain.from_iterable(lists)))
        return value is True if name == "scribble" else bool(value == "free")


def _failures_excused(history: History, excused: History) -> History:
    """A call with a `fault` that raises is judged as one that may or may not have happened."""
    return [
        call._replace(op={"fault": {"error": RAISED}} | call.op)
        if is_exception(call.outcome) and call in excused
        else call
        for call in history
    ]
