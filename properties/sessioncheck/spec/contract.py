"""A contract as its author declares it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import attrs

from sessioncheck.core import properties as shared_properties
from sessioncheck.core.compare import Json
from sessioncheck.core.properties import Property
from sessioncheck.core.steps import Op, Trace
from sessioncheck.spec.binding import Binding, Method
from sessioncheck.spec.operation import Native, Operation, Tolerances
from sessioncheck.spec.shapes import Shape, shape_of

PROMISES = ("processes", "faults", "kill", "power-cut")
#: The check that runs an example. `faults` stands for `crash` too, and strikes the last step.
Check: TypeAlias = Literal["sequential", "corruption", "concurrency", "faults"]
Declare: TypeAlias = Callable[[Callable[..., Any]], Operation]

_OPTIONS = frozenset(attrs.fields_dict(Operation)) - {
    "name",
    "kind",
    "model",
    "native",
    "arguments",
}


class Race(NamedTuple):
    """A small concurrent program: what comes first, then the operations of each task."""

    setup: Trace
    tasks: Sequence[Trace]


class Contract:
    """What a store promises. Declare its commonest writes and reads first.

    Each `key` has a state of its own, which starts as `initial`. An operation without the whole
    key gets a dictionary of all the states, by key. If the state is `shared`, there is just one.

    `properties` go from the general to the specific: a failure gets the name of the last one
    that its shrunk trace has to do with, unless `name_failure` says otherwise. A `strict`
    interface names all its errors, so any other breaks a `must`, even under overlap.
    """

    def __init__(
        self,
        name: str,
        *,
        key: Mapping[str, Any],
        initial: Any,
        properties: Sequence[Property],
        shared: bool = False,
        binding: Binding | None = None,
        promises: Sequence[str] = (),
        strict: bool = False,
        tolerates: Tolerances | None = None,
        name_failure: Callable[..., str | None] | None = None,
        shorthand: Callable[[Op], Iterable[Op] | None] | None = None,
    ) -> None:
        self.name, self.initial, self.shared = name, initial, shared
        self.key: dict[str, Shape] = {field: shape_of(shape) for field, shape in key.items()}
        self.binding = binding or Binding()
        self.promises, self.strict, self.tolerates = promises, strict, tolerates or {}
        self.name_failure = name_failure
        #: Gives the calls that a step stands for, if it is short for several.
        self.shorthand = shorthand
        self.operations: dict[str, Operation] = {}
        self.races: list[Race] = []
        self._properties = properties
        self._examples: list[tuple[Check, Callable[..., Iterable[Trace]]]] = []

    def write(self, native: Native, /, **declared: Any) -> Declare:
        """Declares the function that it decorates. Keywords are arguments, or else options.

        `key` lists the parts of the key that the operation takes, if it does not take them all.
        """
        return self._declare("write", native, declared)

    def read(self, native: Native, /, **declared: Any) -> Declare:
        return self._declare("read", native, declared)

    def damage(self, native: Callable[..., Any], /, **declared: Any) -> Declare:
        """A write that goes to the store's files behind its back."""
        return self._declare("damage", native, declared)

    def example(self, *steps: Op, check: Check = "sequential") -> None:
        """A trace that derivation does not reach. It is judged like any other."""
        self.examples(lambda: [steps], check=check)

    def examples(self, traces: Callable[..., Iterable[Trace]], check: Check = "sequential") -> None:
        """Several, from a function that may take the store's `details`."""
        self._examples.append((check, traces))

    def race(self, setup: Trace, *tasks: Trace) -> None:
        self.races.append(Race(setup, tasks))

    def examples_for(self, check: Check) -> list[Callable[..., Iterable[Trace]]]:
        return [traces for wanted, traces in self._examples if wanted == check]

    @property
    def properties(self) -> list[Property]:
        """With those that follow from the operations."""
        implied = [shared_properties.NO_ALIASING]
        if any(each.batch and not each.batch[1].atomic for each in self.operations.values()):
            implied += [shared_properties.BATCH_IS_WHOLE, shared_properties.BATCH_IS_CONTIGUOUS]
        if not self.strict:
            implied.append(shared_properties.OVERLAP_IS_NO_ERROR)
        return list(dict.fromkeys([*self._properties, *self.tolerates, *implied]))

    @property
    def methods(self) -> dict[str, Method]:
        natives = (*self.binding.methods, *(each.native for each in self.operations.values()))
        return {native.name: native for native in natives if isinstance(native, Method)}

    @property
    def required_methods(self) -> list[str]:
        declared = (name for name, m in self.methods.items() if not m.optional and m.of is None)
        return [*declared, *(name for name in self.binding.methods if isinstance(name, str))]

    def missing(self, has: Callable[[str], bool]) -> list[str]:
        """The required methods that a store has neither as they are nor as their twins."""
        methods = self.methods
        return [
            name
            for name in self.required_methods
            if not any(map(has, methods[name].names if name in methods else [name]))
        ]

    def _declare(self, kind: Any, native: Native, declared: dict[str, Json]) -> Declare:
        key = declared.pop("key", self.key)
        options = {name: declared.pop(name) for name in _OPTIONS & declared.keys()}
        arguments = {name: self.key[name] for name in key}
        # An argument with the name of a part of the key takes its place.
        arguments |= {name.removesuffix("_"): shape_of(shape) for name, shape in declared.items()}

        def declare(model: Callable[..., Any]) -> Operation:
            name = model.__name__
            self.operations[name] = Operation(
                name=name, kind=kind, model=model, native=native, arguments=arguments, **options
            )
            return self.operations[name]

        return declare
