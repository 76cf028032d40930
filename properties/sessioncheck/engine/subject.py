"""A target, with the contract that it is held to and what a first look at it has shown."""

import functools
import importlib.util
from collections.abc import Callable, Iterable, Sequence
from multiprocessing.connection import Connection
from typing import Any, ClassVar

import attrs

from sessioncheck import faults
from sessioncheck.calls.adapter import Adapter
from sessioncheck.calls.first_look import FirstLook
from sessioncheck.core.errors import CannotCheck, describe
from sessioncheck.core.result import Result
from sessioncheck.core.steps import Op, Trace
from sessioncheck.core.traits import Traits
from sessioncheck.core.waivers import Waiver
from sessioncheck.derive.cases import Cases
from sessioncheck.derive.fitting import as_offered
from sessioncheck.derive.model import Model
from sessioncheck.derive.unique import Unique
from sessioncheck.engine.previous import Previous
from sessioncheck.engine.template import Template
from sessioncheck.faults.source import FaultSource
from sessioncheck.runner.store import CaseDirectory
from sessioncheck.spec.contract import Contract
from sessioncheck.targets.target import Target
from sessioncheck.world.processes import Child, Process
from sessioncheck.world.servers import Server
from sessioncheck.world.warmth import import_all


@attrs.frozen(eq=False, slots=False)
class Subject:
    contract: Contract
    target: Target
    traits: Traits
    #: Set if the processes that open the store come from a clean interpreter.
    template: Template | None = None
    #: What the shrinker's budget is charged for a step, in calls.
    cost_of_a_step: ClassVar[int] = 1

    def __attrs_post_init__(self) -> None:
        if self.target.export is None:  # or the framework is JavaScript's
            _import_the_framework(self.contract)

    @functools.cached_property
    def model(self) -> Model:
        target = self.target
        return Model(self.contract, self.traits, target.promises, target.waivers, target.limits)

    @functools.cached_property
    def cases(self) -> Cases:
        return Cases(self.model)

    @functools.cached_property
    def sources(self) -> list[FaultSource]:
        """The sources of faults that the checks use on it."""
        return [source for source in faults.SOURCES if source.suits(self.traits)]

    @functools.cached_property
    def previous(self) -> Previous:
        if self.target.previous is None:
            raise CannotCheck("the handle `old` needs --previous")
        traits = self.traits.previous or self.traits
        return Previous.of(self.contract, self.target, self.target.previous, traits)

    @property
    def own_runner(self) -> Callable[..., Result] | None:
        """What runs and judges its cases in a worker, in place of `running.run_case`."""
        return None

    def load(self, modules: Sequence[str]) -> None:
        """Imports them once, for all the workers that start from now on."""
        if self.template:
            self.template.load(modules)
        else:
            import_all(modules)

    # What the runner needs: see `runner.store.Store`.

    def open(self, directory: CaseDirectory) -> Adapter:
        """Raises `CannotCheck` if the target is of another shape."""
        return Adapter(self.cases.words, self.target, directory)

    def look_at(self, directory: CaseDirectory) -> FirstLook:
        return FirstLook(self.cases.words, self.target, directory)

    def start(self, serve: Callable[..., None], *arguments: Any, leaves: str = "") -> Process:
        """One that `leaves` a folder is a worker: it gets a process group of its own."""
        if self.template is None:
            forked = functools.partial(serve, self, *arguments)
            return Child(forked, own_group=bool(leaves), leaves=leaves)
        known = self.traits, self.target.waivers, self.target.server
        return self.template.start(
            _serve_anew, *known, serve, arguments, own_group=bool(leaves), leaves=leaves
        )

    def calls(self, step: Op) -> Iterable[Op]:
        return self.model.calls(step)

    def without_repeats(self) -> Callable[[Op], Op]:
        return Unique(self.model).renumbered

    def is_read(self, op: Op) -> bool:
        return self.model.is_read(op)

    def is_external(self, op: Op) -> bool:
        return self.model.is_external(op)

    def recovery(self, calls: Trace) -> tuple[Trace, Trace]:
        writes = self.cases.follow_up(calls[-1])
        further_use = [*writes, *self.cases.audit(writes)]
        return as_offered(self.cases.audit(calls), self.model), as_offered(further_use, self.model)


def _serve_anew(
    made: Any,
    template: Template,
    traits: Traits,
    waivers: tuple[Waiver, ...],
    server: Server | None,
    serve: Callable[..., None],
    arguments: tuple[Any, ...],
    pipe: Connection,
) -> None:
    find, target = made
    subject = Subject(
        find(), attrs.evolve(target, waivers=waivers, server=server), traits, template
    )
    serve(subject, *arguments, pipe)


def _is_installed(module: str) -> bool:
    try:
        return importlib.util.find_spec(module) is not None
    except ImportError:  # of a package above it
        return False


def _import_the_framework(contract: Contract) -> None:
    binding = contract.binding
    for module in [*binding.imports, *filter(_is_installed, binding.optional_imports)]:
        try:
            importlib.import_module(module)
        except ImportError as error:
            raise CannotCheck(
                f"the {contract.name} contract needs its framework ({describe(error)}); in a "
                f'clone of sessioncheck, `pip install ".[{contract.name}]"` adds it'
            ) from None
    if binding.unsupported and (reason := binding.unsupported()):
        raise CannotCheck(reason)
