"""An agent's cases: the conversations from which its checks make their plan."""

import itertools
from collections.abc import Iterator, Sequence

from sessioncheck.core.conversations import AgentTraits
from sessioncheck.core.steps import LOCAL_HANDLES, Op, Trace, on, operations, without
from sessioncheck.derive.cases import Cases
from sessioncheck.derive.model import Model
from sessioncheck.derive.rules import Wanted
from sessioncheck.spec.context import Chooser

RESTART: Op = {"op": "restart"}
#: Enough turns and text for the usual windows and thresholds: about 50 messages and 10,000 tokens.
LONG_TURNS, _LONG_TEXT = 16, 2500


def send(
    message: int, calls: Sequence[Sequence[str]] = (), session: int = 1, length: int = 0
) -> Op:
    op: Op = {"op": "send", "session": session, "message": message}
    if rounds := [list(names) for names in calls if names]:
        op["calls"] = rounds
    return op | {"length": length} if length else op


def resume(session: int = 1) -> Op:
    return {"op": "resume", "session": session}


def unbroken(steps: Trace) -> list[Op]:
    """The same messages to one worker, which is never restarted and meets no fault."""
    sends = (op for op in operations(steps) if op["op"] == "send")
    return [without(op, "handle", "fault", "dry_run", "wait") for op in sends]


def prolonged(sends: Trace) -> list[Op]:
    """With two more turns like the largest in each session, to show what the agent forgets next."""
    numbers = itertools.count(max(op["message"] for op in sends) + 1)
    calls: Sequence[Sequence[str]] = max((op.get("calls", ()) for op in sends), key=len)
    length = max(op.get("length", 0) for op in sends)
    sessions = sorted({op["session"] for op in sends})
    return [*sends, *(send(next(numbers), calls, each, length) for each in sessions * 2)]


def long_conversation(tools: Sequence[str]) -> list[Op]:
    return [
        send(number, [tools[:1]] if number % 2 == 0 else (), length=_LONG_TEXT)
        for number in range(1, LONG_TURNS + 1)
    ]


class Conversations(Cases):
    def __init__(self, model: Model) -> None:
        """No vocabulary is worked out, since an agent has no model to try operations on."""
        self.model, self.traits = model, model.traits
        self.agent = model.traits.agent or AgentTraits()

    def audit(self, steps: Trace, handle: str = "A", *, thorough: bool = False) -> list[Op]:
        """Only a further turn shows what an agent has stored."""
        return []

    def sample(self) -> tuple[Trace, Op]:
        return [], send(1)

    def draw(self, choose: Chooser, wanted: Wanted) -> Trace:
        tools = self.agent.tools
        steps: list[Op] = []
        handles = LOCAL_HANDLES[: choose.between(1, 2)]
        sessions, length = choose.between(1, 2), choose.pick([0, 0, 400, _LONG_TEXT])
        for number in range(1, wanted.length + 1):
            session = choose.between(1, sessions)
            rounds = range(choose.pick([0, 1, 1, 2]) if tools else 0)
            calls = [[choose.pick(tools) for _ in range(choose.pick([1, 1, 2]))] for _ in rounds]
            op = send(number, calls, session, choose.pick([0, length, length]))
            turn = [op]
            if self.needs_approval(op) and choose.chance(0.5):
                turn = [op | {"wait": True}, resume(session)]
            for each in turn:
                handle = choose.pick(handles)
                if steps and choose.chance(0.25):
                    steps.append(on(handle, RESTART))
                steps.append(on(handle, each))
        return steps

    def needs_approval(self, op: Op) -> bool:
        return any(name in self.agent.approved for names in op.get("calls", ()) for name in names)

    def simpler(self, op: Op) -> Iterator[Op]:
        yield from (without(op, name) for name in ("calls", "length", "wait") if name in op)
        names = [name for names in op.get("calls", ()) for name in names]
        if len(names) > 1:
            yield from (op | {"calls": [[name]]} for name in dict.fromkeys(names))
        if len(op.get("calls", ())) > 1:
            yield from (op | {"calls": [names]} for names in op["calls"])
        if op.get("session", 1) != 1:
            yield op | {"session": 1}
