"""`machine`: a contract's rules as a Hypothesis state machine that calls the real store."""

import contextlib
import functools
import re
from collections.abc import Callable
from typing import Any, ClassVar, Literal

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from sessioncheck import contracts
from sessioncheck.core import defaults
from sessioncheck.core.errors import CannotCheck
from sessioncheck.core.properties import LEVELS, Level, Violation
from sessioncheck.core.steps import (
    FREE,
    LOCAL_HANDLES,
    Op,
    concurrently,
    handle_of,
    numbered,
    on,
    operations,
    reopen,
    without,
)
from sessioncheck.derive import rules, twins
from sessioncheck.derive.draft import Draft
from sessioncheck.engine.running import scrubbed, scrubber, with_aliasing_told_apart
from sessioncheck.engine.subject import Subject
from sessioncheck.front.report.text import difference_lines
from sessioncheck.judges.case import CaseJudge
from sessioncheck.runner.case import Runner
from sessioncheck.runner.handles import HandleFailed
from sessioncheck.runner.workspace import Workspace, make_scratch, remove_scratch
from sessioncheck.spec import Contract
from sessioncheck.spec.context import Chooser, Mix, mixes
from sessioncheck.spec.operation import Operation
from sessioncheck.targets.loading import load

_HANDLE = st.sampled_from(LOCAL_HANDLES)
_RECENT_STEPS = 4
#: Past the numbers of any step that makes many things.
_RACED_IDS = 5000
_PLAIN = Mix(
    small=False, awkwardness=0, handle_switch_rate=0, long_texts=False, alike_ids=None, features=0
)


def _drawn(make: Callable[[Draft, Chooser], Any]) -> st.SearchStrategy[Any]:
    """What a rule draws depends on the steps so far."""

    @st.composite
    def strategy(draw: st.DrawFn) -> Any:
        running = draw(st.runner())
        return make(running._draft, Chooser(draw, running._mix))

    return strategy()


@st.composite
def _starts(draw: st.DrawFn) -> tuple[tuple[Any, ...], list[Op]]:
    mix = draw(mixes(small=False))
    return tuple(mix), rules.draw_opening(draw(st.runner())._draft, Chooser(draw, mix))


class StoreMachine(RuleBasedStateMachine):
    """What every contract's machine has. A subclass may use the public members."""

    _examine: ClassVar[Callable[[], Subject]]
    _level: ClassVar[Level]

    def __init__(self) -> None:
        super().__init__()
        self._subject = subject = type(self)._examine()
        self._model, self._words = subject.model, subject.cases.words
        self._cleanup = contextlib.ExitStack()
        scratch = make_scratch(subject.contract.binding.room)
        self._cleanup.callback(remove_scratch, scratch)
        self._workspace = Workspace(subject, scratch)
        directory = self._cleanup.enter_context(self._workspace.new_directory())
        self._runner, self._judge = Runner(self._workspace, directory), CaseJudge(self._words)
        self._scrub = scrubber(subject, self._workspace, directory)
        self._cleanup.callback(self._runner.handles.abandon)
        # Steps are drawn from the usual course of things, which unlike threads is always the same.
        self._draft = Draft(self._words)
        self._mix = _PLAIN
        self._unaudited: list[Op] = []

    @property
    def model(self) -> Any:
        """The model's state."""
        return self._judge.states.state

    def store(self, handle: str = "A") -> Any:
        """What the factory returned for handle A or B. Write through `do`, to tell the model."""
        return self._runner.handles.get(handle).opened.store  # type: ignore[union-attr]

    def do(self, operation: str, /, handle: str = "A", **arguments: Any) -> None:
        """Calls the store and the model. The parts of the key default to the first thing in it."""
        if operation not in self._model.declared.operations:
            raise ValueError(
                f"the {self._model.declared.name} contract has no operation {operation!r}"
            )
        op = self._model.declared.operations[operation](**arguments)
        self._model.validate(op)
        self._take(on(handle, op))

    @initialize(start=_starts())
    def start(self, start: tuple[tuple[Any, ...], list[Op]]) -> None:
        """The mix of values that this example draws from, and its first steps."""
        self._mix = Mix(*start[0])
        for step in start[1]:
            self._take(step)

    @rule(handle=_HANDLE)
    def reopen(self, handle: str) -> None:
        self._take(reopen(handle))

    @rule(step=_drawn(rules.draw_many), handle=_HANDLE)
    def write_many(self, step: Op, handle: str) -> None:
        self._take(on(handle, step))

    @rule(steps=_drawn(rules.draw_run), handle=_HANDLE)
    def write_unseen(self, steps: list[Op], handle: str) -> None:
        for step in steps:
            self._take(on(handle, step))

    @rule(steps=_drawn(rules.draw_edges), handle=_HANDLE)
    def write_edges(self, steps: list[Op], handle: str) -> None:
        self.write_unseen(steps, handle)

    @precondition(lambda self: self._subject.cases.has_races())
    @rule(each=st.integers(1, 3))
    def write_from_threads(self, each: int) -> None:
        """On both handles at once. The order is never the same, so no later step uses this key."""
        words, draft = self._words, self._draft
        known, id = list(draft.addresses), list(words.home)[-1:]
        address = words.home | {i: numbered(i.many, _RACED_IDS + len(draft.steps)) for i in id}
        for step in draft.copy().fill(0, address).steps[len(draft.steps) :]:
            self._take(step)
        tasks = [
            (h, [draft.usual(words.grow, address) for _ in range(each)]) for h in LOCAL_HANDLES
        ]
        self._take(concurrently(tasks, FREE))
        draft.addresses = known

    @invariant()
    def the_store_agrees_with_the_model(self) -> None:
        """All that has been written since the last look reads back, through each handle."""
        written, self._unaudited = self._unaudited, []
        for handle, thorough in zip(LOCAL_HANDLES, (True, False), strict=True) if written else ():
            for read in self._subject.cases.audit(written, handle, thorough=thorough):
                self._run(read)

    def teardown(self) -> None:
        self._cleanup.close()

    def _take(self, step: Op) -> None:
        if self._model.has_twins and handle_of(step) == "B":
            [step] = twins.awaited([step])
        self._draft.add(step)
        self._run(step)
        done = operations(self._draft.steps)
        damage = [op for op in done[:-_RECENT_STEPS] if self._model.is_external(op)]
        if step["op"] == "reopen" or not all(map(self._model.is_read, operations([step]))):
            self._unaudited = damage + done[-_RECENT_STEPS:]

    def _run(self, step: Op) -> None:
        __tracebackhide__ = True
        judge = self._judge
        if judge.is_lost:
            return
        try:
            judge.take(self._runner.take(step))
        except HandleFailed as failure:
            raise AssertionError(f"no-unexpected-error: {failure}") from failure
        if step["op"] == "concurrently":
            judge.settle()
            self._runner.has_overlapped = False
        violations, judge.result.violations = judge.result.violations, []
        if violations and any("scribble" in op for op in operations(judge.steps)):
            violations = with_aliasing_told_apart(
                self._subject, self._workspace, judge.steps, violations
            )
        for violation in violations:
            if LEVELS.index(violation.property.level) <= LEVELS.index(self._level):
                raise AssertionError(_message(scrubbed(violation, self._scrub)))


def machine(
    factory: str | Callable[..., Any] = "fs",
    contract: str | Contract = "segments",
    *,
    level: Literal["must", "should", "implied"] = "must",
    volatile: bool = False,
) -> type[StoreMachine]:
    """A `RuleBasedStateMachine` with a rule for each operation. Its `TestCase` is a test.

    It runs the store in this process and patches nothing. A wrong answer raises an
    `AssertionError` that starts with the name of the property, if that is at least of this `level`.
    """
    try:
        kind, target = contracts.find(contract), load(factory, volatile=volatile)
        if level not in LEVELS:
            raise CannotCheck(f"unknown level {level!r}: choose from {', '.join(LEVELS)}")
    except CannotCheck as error:
        raise ValueError(str(error)) from None
    members: dict[str, Any] = {
        "_examine": functools.cache(lambda: contracts.examine(kind, target, defaults.TIMEOUT)),
        "_level": level,
    }
    for operation in kind.operations.values():
        if operation.generated:
            members[_rule_name(operation)] = _rule_for(operation, careless=level == "implied")
    # Hypothesis files its examples under the class's name, so each store gets one of its own.
    name = re.sub(r"\W+", "_", f"{target.name.rpartition(':')[2]}_{kind.name}_machine").strip("_")
    return type(name, (StoreMachine,), members)


def _rule_name(operation: Operation) -> str:
    """An operation such as `store` must not take the place of the machine's own member."""
    return f"{operation.name}_" if hasattr(StoreMachine, operation.name) else operation.name


def _rule_for(operation: Operation, *, careless: bool) -> Any:
    def arguments(draft: Draft, choose: Chooser) -> Op:
        return without(rules.draw_step(draft, operation, choose, careless=careless), "op")

    def call(self: StoreMachine, arguments: Op, handle: str = "A") -> None:
        self._take(on(handle, {"op": operation.name, **arguments}))

    def is_offered(self: StoreMachine) -> bool:
        words = self._words
        return operation in (*words.writes, *words.reads, *words.damage)

    call.__name__ = call.__qualname__ = _rule_name(operation)
    strategies: Any = {"arguments": _drawn(arguments)}
    if operation.kind != "damage":
        strategies["handle"] = _HANDLE
    as_a_rule: Any = rule(**strategies)
    return precondition(is_offered)(as_a_rule(call))


def _message(violation: Violation) -> str:
    broken = violation.property
    return "\n".join(
        [f"{broken.name}: {broken.sentence}", *difference_lines(violation, with_call=True)]
    )
