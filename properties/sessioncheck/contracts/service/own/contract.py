"""The `service` contract: what it shares with the frameworks', and what it adds."""

from collections.abc import Iterator, Sequence

from sessioncheck.compare import Difference
from sessioncheck.contracts.service.contract import Service
from sessioncheck.contracts.service.own import meaning, probes
from sessioncheck.contracts.service.own.machine import OwnMachine
from sessioncheck.contracts.service.own.ops import SHAPES, held_by, validate
from sessioncheck.properties import Property
from sessioncheck.steps import Op, Outcome, Trace, operations
from sessionspec.service.values import World

#: What a wrong answer to each of these operations breaks.
_SHOWN_BY = {
    "read_strays": "no-stray-log",
    "read_times": "timestamps",
    "try_assigning": "values-are-frozen",
}
#: The same, for any wrong answer from then on.
_CAUSED_BY = {
    "damage": "damage-is-reported",
    "overlap": "overlap-is-atomic",
    "offer": "bad-argument-is-refused",
}


class OwnService(Service):
    required_programs = 8  # each has many schedules, and `overlap` reaches the same windows

    def probes(self) -> list[Trace]:
        return [*super().probes(), *probes.probes()]

    def step(self, state: World, op: Op) -> Sequence[tuple[Outcome, World]]:
        return meaning.step(state, op)

    def interrupted(self, state: World, op: Op) -> Sequence[World]:
        return meaning.interrupted(state, op)

    def blame(self, steps: Trace, state: World, found: Difference) -> Property:
        done = operations(steps)
        last = done[-1]
        causes = (_CAUSED_BY[op["op"]] for op in reversed(done) if op["op"] in _CAUSED_BY)
        if name := _SHOWN_BY.get(last["op"]) or next(causes, None):
            return self._by_name[name]
        if last.get("tell") and found.path:
            return self._by_name["return-values"]
        if any("refuse" in op for op in done):
            return self._by_name["failed-write-is-absent"]
        return super().blame(steps, state, found)

    def validate(self, op: Op) -> None:
        validate(op)

    def obstacle(self, op: Op) -> str | None:
        return super().obstacle(op) or next(filter(None, map(self.obstacle, held_by(op))), None)

    def is_read(self, op: Op) -> bool:
        return SHAPES[op["op"]].is_read

    def audit(self, ops: Trace, *, thorough: bool) -> list[Op]:
        flat = [inner for op in ops for inner in held_by(op) or [op]]
        return super().audit(flat, thorough=thorough)

    def simpler(self, op: Op) -> Iterator[Op]:
        yield from super().simpler(op)
        if op["op"] == "overlap":
            yield from held_by(op)
            for index in range(len(op["others"])):
                yield op | {n: op[n][:index] + op[n][index + 1 :] for n in ("others", "before")}

    def machine(self) -> type[OwnMachine]:
        return OwnMachine
