"""Draws sessions that share users and apps, and a few hazards in each case."""

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from hypothesis.stateful import rule

from sessioncheck.compare import Json
from sessioncheck.contracts.service import pools
from sessioncheck.contracts.service.ops import At
from sessioncheck.generate.machine import Machine
from sessioncheck.generate.values import Values
from sessioncheck.steps import Op
from sessionspec.service.values import Key, World

if TYPE_CHECKING:
    from sessioncheck.contracts.service.contract import Service

_HAZARDS = (
    *("same tick", "clock skew", "retry", "held", "taken id", "summary", "memory"),
    *("shared state", "rich values", "partial", "poison", "awkward ids"),
)
_NEIGHBOURS = (At(), At("t"), At(user="u2"), At(app="other"))


class ServiceMachine(Machine[World]):
    """A bug in one hazard would spoil every case that has it, so most cases have few."""

    contract: "Service"

    def __init__(self, contract: "Service", values: Values, handles: Sequence[str]) -> None:
        super().__init__(contract, values, handles)
        hazards = contract.small_hazards if values.small else _HAZARDS
        count = min(values.pick(contract.hazards_per_case), len(hazards))
        self._mix = set(values.random.sample(hazards, count))
        neighbours = values.random.sample(_NEIGHBOURS, values.pick([1, 2, 2, 3]))
        self._places = (
            values.pick(pools.COLLIDING) if "awkward ids" in self._mix else tuple(neighbours)
        )
        self._sent: dict[At, list[Json]] = {at: [] for at in self._places}
        self._clock = 100.0
        # Ids in no order, so that a store cannot get by with sorting on them.
        self._numbers = itertools.chain(
            values.random.sample(range(1, 100), 99), itertools.count(100)
        )

    def do(self, op: Op) -> None:
        if not self.contract.obstacle(op):
            super().do(op)

    @rule()
    def append(self) -> None:
        at = self._open_session()
        event = self._event()
        if "partial" in self._mix and self.values.chance(0.3):
            self.do(at.append(event | {"partial": True}))
        if "poison" in self._mix and self.values.chance(0.3):
            self.do(at.append(self._event(), poison=True))
        self.do(at.append(event, **self._via("append")))
        self._sent[at].append(event)

    @rule()
    def converse(self) -> None:
        for _ in range(self.values.pick([2, 3])):
            self.append()

    @rule()
    def meet_a_hazard(self) -> None:
        at = self._open_session()
        moves = [at.create(self._state())] * ("taken id" in self._mix)
        if "retry" in self._mix and self._sent[at]:
            moves.append(at.append(self.values.pick(self._sent[at]), retry=True))
        if "held" in self._mix:
            moves += [at.hold(self.values.pick("xy")), at.op("save", **self._via("save"))]
        if "summary" in self._mix:
            keep, text = self.values.pick([0, 1, 1, 2, 5]), f"gist {next(self._numbers)}"
            if "rich values" in self._mix:
                text = f"{text} {self.values.text()}."
            moves.append(at.summarise(keep, text, **self._via("summarise")))
        if "memory" in self._mix:
            moves.append(at.op("store_memory"))
        moves = [move for move in moves if not self.contract.obstacle(move)]
        self.do(self.values.pick(moves)) if moves else self.append()

    @rule()
    def meet_two_hazards(self) -> None:
        self.meet_a_hazard()
        self.meet_a_hazard()

    @rule()
    def come_and_go(self) -> None:
        at = self.values.pick(self._places)
        if self.values.small and self.contract.lenient:
            self._open_session()  # a bug in deleting is not to fail the races
        elif self.values.chance(0.5):
            self.do(at.op("delete"))
            self._sent[at].clear()
        elif self._exists(at):
            own = {name: value for name, value in self._state().items() if ":" not in name}
            self.do(at.op("set_state", state=own))
        else:
            self.do(at.append(self._event()))

    @rule()
    def look(self) -> None:
        at = self.values.pick(self._places)
        reads = [at.op("read_events"), at.op("read_state"), at.op("list_sessions")]
        reads.append(at.op("read_events", last=self.values.pick([0, 1, 2])))
        if self._mix & {"same tick", "clock skew"}:
            reads.append(at.op("read_events", since=self._clock - self.values.pick([0, 1])))
        if "memory" in self._mix:
            query, limit = self.values.pick(pools.TOPICS), self.values.pick([1, 2, 50])
            reads += [at.op("search_memory", query=query, limit=limit)] * 3
        self.do(self.values.pick([op for op in reads if not self.contract.obstacle(op)]))

    def racing_ops(self, count: int) -> list[Op]:
        return [self._racing_op(self._open_session()) for _ in range(count)]

    def _racing_op(self, at: At) -> Op:
        number = next(self._numbers)
        scope = self.values.pick(["", "user:", "app:"] if "shared state" in self._mix else [""])
        event = {"id": f"e{number}", "author": "agent", "state": {f"{scope}k{number}": "v"}}
        if self.contract.lenient or self.values.chance(0.5):
            return at.append(event)
        again = [at.append(sent, retry=True) for sent in self._sent[at][-1:]]
        self._sent[at].append(event)
        others = [at.op(name) for name in ("read_events", "read_state", "store_memory", "delete")]
        return self.values.pick([*others, *again, at.create(event["state"]), at.summarise(1)])

    def _exists(self, at: At) -> bool:
        return Key(at.app, at.user, at.session) in self.state.sessions

    def _open_session(self) -> At:
        at = self.values.pick(self._places)
        if not self._exists(at):
            self.do(at.create(self._state()))
        return at

    def _via(self, name: str) -> dict[str, Any]:
        offered = "held" in self._mix and (self.contract.lenient or name == "summarise")
        return {"via": self.values.pick("xxy")} if offered and self.values.chance(0.7) else {}

    def _event(self) -> Json:
        values = self.values
        event: Json = {"id": f"e{next(self._numbers)}", "author": values.pick(["user", "agent"])}
        if "rich values" in self._mix:
            event |= pools.rich_fields(values, self.contract.extras, self.contract.native_parts)
        else:
            event["parts"] = [{"text": " ".join(values.random.sample(pools.TOPICS, 2))}]
        if state := self._state():
            event["state"] = state
        if steps := [0, 0, 1] * ("same tick" in self._mix) + [-2, 3] * ("clock skew" in self._mix):
            self._clock = max(self._clock + values.pick(steps), 1)
            event["at"] = self._clock
        return event

    def _state(self) -> Json:
        values = self.values
        scopes = ["", "", "temp:", *["user:", "app:"] * 2 * ("shared state" in self._mix)]
        names = [values.pick(scopes) + values.pick("kn") for _ in range(values.pick([0, 0, 1, 2]))]
        if "rich values" in self._mix:
            return {name + values.pick(pools.NAME_ENDINGS): values.json() for name in names}
        return {name: f"v{next(self._numbers)}" for name in names}
