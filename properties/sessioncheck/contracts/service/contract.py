"""Puts the parts of the contract together."""

import itertools
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from random import Random
from typing import ClassVar

from sessioncheck.adapters.service import ServiceAdapter
from sessioncheck.adapters.service_ops import app_prefix, key_of
from sessioncheck.compare import Difference, Json
from sessioncheck.contract import Adapter, Contract, Place, Race, Traits
from sessioncheck.contracts.service import meaning, ops, pools, probes, properties, shrinking, small
from sessioncheck.contracts.service.blame import blame
from sessioncheck.contracts.service.machine import ServiceMachine
from sessioncheck.contracts.service.ops import SHAPES, At
from sessioncheck.contracts.service.situations import situations
from sessioncheck.properties import NO_UNEXPECTED_ERROR, Property
from sessioncheck.steps import CRASHES, Op, Outcome, Trace, operations, without
from sessioncheck.target import Target
from sessionspec.service.values import World

_MAX_AUDITED = 4
_EVERY_MEMORY = 200


class Service(Contract[World]):
    name = "service"
    properties: ClassVar[Sequence[Property]] = properties.SERVICE
    survives: Sequence[str] = CRASHES
    sample = (probes.CREATE, probes.STATE)

    #: Whether the model allows all that frameworks leave free.
    lenient: ClassVar[bool] = False
    #: The operations and fields that the interface has no word for. `append via` is a field of
    #: one operation.
    foreign: ClassVar[frozenset[str]] = frozenset(
        {"save", "set_state", "ask_summary", "last", "since", "in_order"}
        | {"append via", "append show"}
    )
    #: Further fields of an event, and further kinds of part, with a value for each.
    extras: ClassVar[Mapping[str, Json]] = {"custom_metadata": {"a": [1, 1.0, None]}}
    native_parts: ClassVar[Sequence[Json]] = ()
    hazards_per_case: ClassVar[Sequence[int]] = (1, 2, 3, 5, 8, 12)
    #: For the cases that are raced, failed and crashed.
    small_hazards: ClassVar[Sequence[str]] = ("shared state", "retry", "summary", "memory")
    longest_session: ClassVar[int] = 1030

    def __init__(self, target: Target, traits: Traits) -> None:
        super().__init__(target, traits)
        self._by_name = {p.name: p for p in (*self.properties, NO_UNEXPECTED_ERROR)}
        self._probes = self._offered(self.probes())
        self.required_sweeps = len(self._probes)

    def probes(self) -> list[Trace]:
        """The sweeps that every run starts with."""
        return list(probes.probes(self.extras, self.native_parts))

    def open(self, place: Place) -> Adapter:
        return ServiceAdapter(self.target, place)

    def initial(self) -> World:
        return World()

    def step(self, state: World, op: Op) -> Sequence[tuple[Outcome, World]]:
        return meaning.step(state, op, self.lenient)

    def interrupted(self, state: World, op: Op) -> Sequence[World]:
        return meaning.interrupted(state, op, self.lenient)

    def key(self, op: Op) -> Hashable | None:
        return key_of(op).app

    def blame(self, steps: Trace, state: World, found: Difference) -> Property:
        name = blame(steps, state, found, self.after)
        # A store with no summaries, say, may still answer with something that looks like one.
        return self._by_name.get(name, self._by_name["events-kept"])

    def situations(self, state: World, op: Op) -> Iterable[str]:
        return situations(state, op)

    def validate(self, op: Op) -> None:
        ops.validate(op)

    def obstacle(self, op: Op) -> str | None:
        name = op["op"]
        words = [name, *op, *(f"{name} {field}" for field in op)]
        if word := next((word for word in words if word in self.foreign), None):
            return f"the {self.name} contract has no {word}"
        if not self.native_parts and any(
            "native" in p for p in op.get("event", {}).get("parts", ())
        ):
            return f"the {self.name} contract has no native parts"
        return self.traits.lacks.get(name)

    def is_read(self, op: Op) -> bool:
        return SHAPES[op["op"]].is_read

    def audit(self, ops: Trace, *, thorough: bool) -> list[Op]:
        keys = dict.fromkeys(key_of(op) for op in reversed(ops) if "session" in op)
        places = [At(key.session, key.user, key.app) for key in keys][:_MAX_AUDITED]
        done = {op["op"] for op in ops}
        has_state = any("state" in op.get("event", op) for op in ops)
        names = ["read_events", *["read_state"] * (has_state or thorough)]
        names += ["read_history", "read_summary", *["ask_summary"] * thorough] * (
            "summarise" in done
        )
        reads = [at.op(name) for at in places for name in names]
        users = dict.fromkeys(at._replace(session="") for at in places)
        for at in users:
            reads += [at.op("list_sessions"), at.op("read_user_state")] * thorough
            if "store_memory" in done:
                topics = pools.TOPICS[: None if thorough else 2]
                reads += [at.op("search_memory", query=t, limit=_EVERY_MEMORY) for t in topics]
        if thorough or not self.lenient:
            apps = dict.fromkeys(at.app for at in places)
            reads += [At(app=app).op("list_sessions", user=None) for app in apps]
        return [op for op in reads if not self.obstacle(op)]

    def follow_up(self, op: Op) -> list[Op]:
        if "session" not in op:
            return [op]
        key = key_of(op)
        later = ops.setting(999, {"later": "v"} if self.lenient else {"user:later": "v"})
        again = without(op, "via") | ({"retry": True} if "event" in op else {})
        return [again, At(key.session, key.user, key.app).append(later)]

    def machine(self) -> type[ServiceMachine]:
        return ServiceMachine

    def sweeps(self, random: Random) -> Iterable[Trace]:
        return itertools.chain(
            self._probes,
            probes.extreme_values(random),
            probes.long_sessions(self.longest_session),
        )

    def scenes(self) -> Sequence[Trace]:
        return self._offered(small.scenes(self.lenient))

    def races(self) -> Sequence[Race]:
        return small.races(self.lenient)

    def opening(self) -> Trace:
        return [probes.CREATE] if self.lenient else [probes.T.create(), probes.CREATE]

    def alphabet(self, state: World) -> Sequence[Op]:
        return [op for op in small.alphabet(state, self.lenient) if not self.obstacle(op)]

    def simpler(self, op: Op) -> Iterator[Op]:
        return shrinking.simpler(op)

    def realign(self, original: Trace, edited: Trace) -> Trace:
        return shrinking.realign(original, edited)

    def tidy(self, steps: Trace) -> Trace:
        return shrinking.tidy(steps)

    def symbolic(self, text: str, place: Place) -> str:
        return text.replace(app_prefix(place), "")

    def _offered(self, traces: Iterable[Trace]) -> list[Trace]:
        return [steps for steps in traces if not any(map(self.obstacle, operations(steps)))]
