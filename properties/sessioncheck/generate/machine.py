"""The base of every contract's state machine, and the stream of traces that it yields."""

import contextlib
import itertools
import tempfile
from collections.abc import Hashable, Iterator, Sequence
from random import Random
from typing import Any, Generic, TypeVar
from unittest import mock

import hypothesis
from hypothesis import configuration
from hypothesis.internal.conjecture import providers
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from sessioncheck.contract import Contract
from sessioncheck.generate.values import Values
from sessioncheck.steps import LOCAL_HANDLES, Op, on, reopen

State = TypeVar("State", bound=Hashable)

_FIRST_BATCH, _LARGEST_BATCH = 8, 32


class Machine(RuleBasedStateMachine, Generic[State]):
    """Its rules draw operations against the model alone. The trace is run afterwards.

    Rules take no preconditions: each does something useful in any state.
    """

    def __init__(self, contract: Contract[State], values: Values, handles: Sequence[str]) -> None:
        super().__init__()
        self.contract = contract
        self.values = values
        self.state = contract.initial()
        self.steps: list[Op] = []
        self.handles = handles
        self._handle = "A"
        self._restlessness = values.pick([0, 0.2, 0.5, 0.5])

    def do(self, op: Op) -> None:
        """Add a step, on the handle in use or on another."""
        if self.values.chance(self._restlessness):
            self._handle = self.values.pick(self.handles)
        self.add(op if self.contract.is_external(op) else on(self._handle, op))

    def add(self, step: Op) -> None:
        self.steps.append(step)
        self.state = self.contract.after(self.state, [step])

    @rule()
    def reopen(self) -> None:
        self.add(reopen(self.values.pick(self.handles)))

    def racing_ops(self, count: int) -> list[Op]:
        """Operations that are worth running at the same time as each other, from this state."""
        raise NotImplementedError

    def finish(self) -> None:
        """Add what every trace ends with."""


def draw_traces(
    machine: type[Machine[Any]],
    contract: Contract[Any],
    seed: str,
    *,
    lengths: Sequence[int],
    small: bool = False,
    handles: Sequence[str] = LOCAL_HANDLES,
) -> Iterator[list[Op]]:
    """Traces without end, the same ones for the same seed. `lengths` counts rules, not steps."""
    random = Random(seed)
    drawn: list[Machine[Any]] = []

    def start() -> Machine[Any]:
        drawn.append(machine(contract, Values(Random(random.random()), small=small), handles))
        return drawn[-1]

    for batch, length in enumerate(itertools.cycle(lengths)):
        settings = hypothesis.settings(
            hypothesis.settings.get_profile("default"),
            max_examples=min(_FIRST_BATCH * (batch + 1), _LARGEST_BATCH),
            stateful_step_count=length,
            phases=[hypothesis.Phase.generate],  # traces are shrunk as data, which is far quicker
            suppress_health_check=list(hypothesis.HealthCheck),
            verbosity=hypothesis.Verbosity.quiet,
            database=None,
            deadline=None,
            derandomize=False,
        )
        with _no_files_left(), _no_local_constants():
            seeded: Any = hypothesis.seed(f"{seed}/{batch}")(start)
            run_state_machine_as_test(seeded, settings=settings)
        for finished in drawn:
            finished.finish()
            if finished.steps:
                yield finished.steps
        drawn.clear()


def _no_local_constants() -> contextlib.AbstractContextManager[object]:
    """Hypothesis draws literals from the user's modules, so an edit would change a seed's cases.

    It has no public switch for that. Should these names go, the patch does nothing.
    """
    nothing = getattr(providers, "Constants", None)
    patches: Any = {"_get_local_constants": nothing, "CONSTANTS_CACHE": {}}
    return (
        mock.patch.multiple(providers, create=True, **patches)
        if nothing
        else contextlib.nullcontext()
    )


@contextlib.contextmanager
def _no_files_left() -> Iterator[None]:
    """Hypothesis keeps caches in the working directory, even with no database."""
    usual: Any = configuration.storage_directory(intent_to_write=False)
    with tempfile.TemporaryDirectory(prefix="sessioncheck-") as home:
        configuration.set_hypothesis_home_dir(home)
        try:
            yield
        finally:
            configuration.set_hypothesis_home_dir(getattr(usual, "path", usual))
