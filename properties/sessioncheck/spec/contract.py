"""A contract as its author declares it."""

import copy
import inspect
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

import attrs

from sessioncheck.core import properties as shared_properties
from sessioncheck.core.compare import Json
from sessioncheck.core.properties import Level, Property
from sessioncheck.core.steps import Op, Trace
from sessioncheck.spec import mistakes
from sessioncheck.spec.binding import Binding, Method
from sessioncheck.spec.context import parameters_of
from sessioncheck.spec.ids import New
from sessioncheck.spec.layouts import holds_records
from sessioncheck.spec.made import Made, made_of
from sessioncheck.spec.operation import Native, Operation, Tolerances
from sessioncheck.spec.shapes import Shape, shape_of

PROMISES = ("processes", "faults", "kill", "power-cut")
#: The check that runs an example. `faults` stands for `crash` too, and strikes the last step.
#: `further` is `sequential`, beyond its minimum. For `cost`, the last step is the append to repeat.
Use: TypeAlias = Literal["sequential", "further", "corruption", "concurrency", "faults", "cost"]
Declare: TypeAlias = Callable[[Callable[..., Any]], Operation]

_OPTIONS = frozenset(attrs.fields_dict(Operation)) - {
    "name",
    "kind",
    "model",
    "native",
    "arguments",
    "is_invariant",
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

    If a caller `resends` a write, ids and all, a text with `{n}` may be stored more than once.

    A contract that is `over` another describes a layer: its target is a store of that other one.

    Each step of a `coarse` contract is a whole run of store calls. That is too slow for the derived
    scenarios, so its examples stand in for them. Nor is it atomic, so it is not raced.

    The target of a contract that `converses` is a whole agent. It has checks and judges of its own.
    """

    def __init__(
        self,
        name: str,
        *,
        initial: Any,
        key: Mapping[str, Any] | None = None,
        properties: Sequence[Property] = (),
        shared: bool = False,
        binding: Binding | None = None,
        promises: Sequence[str] = (),
        strict: bool = False,
        resends: bool = False,
        tolerates: Tolerances | None = None,
        name_failure: Callable[..., str | None] | None = None,
        respelled: Callable[[Op], Iterable[Op] | None] | None = None,
        for_calls: Callable[[Mapping[str, Native]], "Contract"] | None = None,
        over: "Contract | None" = None,
        coarse: bool = False,
        converses: bool = False,
        dialects: Sequence[Mapping[str, Json]] = (),
        closed: Callable[[Any, str], Any] | None = None,
        situations: Callable[..., Iterable[str]] | None = None,
        model_invariants: Callable[..., Iterable[str]] | None = None,
        lineage: Callable[[Any], Iterable[Json]] | None = None,
    ) -> None:
        self.name, self.initial, self.shared = name, initial, shared
        if not isinstance(key or {}, Mapping):
            raise TypeError(f'{name}: `key` is a dict: write key={{"session": Id()}}')
        self.key: dict[str, Shape] = {
            field: shape.id if isinstance(shape, Made) else shape_of(shape)
            for field, shape in (key or {}).items()
        }
        self.binding = binding or Binding()
        self.promises, self.strict, self.tolerates = promises, strict, tolerates or {}
        self.resends, self.name_failure = resends, name_failure
        #: Gives the steps that stand for one of a saved trace, if that has an earlier spelling.
        self.respelled = respelled
        #: The name under which it was found, if it was given by name.
        self.found_at: str | None = None
        #: Declares the variant of this contract that suits the calls which `bind` is given.
        self.for_calls = for_calls
        self.over = over
        self.coarse, self.converses = coarse, converses
        #: The `details` of each kind of store. A step that only another kind takes is skipped.
        self.dialects = dialects
        #: Of the state and a handle's name: the state once that handle is closed or killed.
        self.closed = closed
        #: Of the state and a step: what is notable about it, to show how far a search reached.
        self.situations = situations
        #: Of the state, a step and the next state: the model's own invariants that the step broke.
        self.model_invariants = model_invariants
        #: Of the state: each thing's `id`, its `parent` and `how` it descends, for the report.
        self.lineage = lineage
        self.operations: dict[str, Operation] = {}
        self.races: list[Race] = []
        self.opening: Trace = ()
        self.alphabet: Trace = ()
        self._properties = properties
        self._examples: list[tuple[Use, Callable[..., Iterable[Trace]]]] = []
        self._home = _callers_globals()
        mistakes.check_contract(name, self.key, initial, self.binding)
        mistakes.check_properties([*properties, *self.tolerates], name)
        for promise in set(promises) - set(PROMISES):
            raise ValueError(f"{name}: `promises` is a list, and {promise!r} is none of {PROMISES}")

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

    def invariant(
        self, name: str, sentence: str, level: Level = "must"
    ) -> Callable[[Callable[..., Any]], Operation]:
        """Declares a function of the store that must not return False, nor fail an `assert`.

        It may take parts of the key, and is run with the reads that follow each trace.
        """
        holds = Property(name, sentence, f"an invariant of {self.name}", level)

        def declare(function: Callable[..., Any]) -> Operation:
            asked_for = {key for _, key in parameters_of(function)} | {*self.binding.factory_takes}
            operation = Operation(
                name=function.__name__,
                kind="read",
                model=_always_true,
                native=function,
                arguments={part: shape for part, shape in self.key.items() if part in asked_for},
                is_invariant=True,
                checks=holds,
                overlaps="never",
                tolerates={} if level == "must" else {holds: lambda expected, actual: True},
            )
            return self._add(operation)

        return declare

    def example(self, *steps: Op, check: Use = "sequential") -> None:
        """A trace that derivation does not reach. It is judged like any other."""
        for step in steps:
            if not isinstance(step, dict) or "op" not in step:
                raise TypeError(f"a step is a call such as add(text='a'), and not {step!r:.60}")
        self.examples(lambda: [steps], check=check)

    def examples(self, traces: Callable[..., Iterable[Trace]], check: Use = "sequential") -> None:
        """Several, from a function that may take the store's `details`."""
        self._examples.append((check, traces))

    def race(self, setup: Trace, *tasks: Trace) -> None:
        self.races.append(Race(setup, tasks))

    def exhaust(self, opening: Trace, alphabet: Trace) -> None:
        """What `exhaustive` starts from and the steps that it enumerates, if not derived ones."""
        self.opening, self.alphabet = opening, alphabet

    def examples_for(self, check: Use) -> list[Callable[..., Iterable[Trace]]]:
        return [traces for wanted, traces in self._examples if wanted == check]

    def forget_examples(self) -> None:
        self.races, self._examples = [], []
        self.exhaust((), ())

    def copy(self, name: str) -> "Contract":
        """What is declared on the copy leaves this one as it is."""
        mistakes.check_contract(name, self.key, self.initial, self.binding)
        twin = copy.copy(self)
        twin.name, twin.operations, twin._home = name, dict(self.operations), _callers_globals()
        twin.races, twin._examples, twin.found_at = list(self.races), list(self._examples), None
        twin.for_calls = None
        return twin

    def origin(self) -> str | None:
        """How to find it again: a built-in's name, `file.py:NAME` or `package.module:NAME`."""
        if self.found_at:
            return self.found_at
        name = next((name for name, value in self._home.items() if value is self), None)
        if name is None or "__file__" not in self._home:
            return None
        file = Path(self._home["__file__"]).absolute()
        if "site-packages" in file.parts or self._home.get("__package__"):
            return f"{self._home['__name__']}:{name}"
        return f"{file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file}:{name}"

    @property
    def store(self) -> "Contract":
        """The contract whose methods the target must have, and a driver must offer."""
        return self.over or self

    @property
    def properties(self) -> list[Property]:
        """With those that the operations name, and those that follow from them."""
        named = [shape.checks for shape in self.key.values()]
        for operation in self.operations.values():
            named += [operation.checks, *(s.checks for s in operation.arguments.values())]
            named += operation.tolerates
        listed = [*self._properties, *filter(None, named)]
        if not any(each.level == "must" for each in self._properties):
            sentence = "Each call answers as the contract's model does."
            listed.insert(
                0, Property("agrees-with-the-model", sentence, f"the model of {self.name}")
            )
        implied = [] if self.coarse else [shared_properties.NO_ALIASING]
        if any(each.divisible_batch for each in self.operations.values()):
            implied += [shared_properties.BATCH_IS_WHOLE, shared_properties.BATCH_IS_CONTIGUOUS]
        if any(map(holds_records, (each.answer_layout for each in self.operations.values()))):
            implied += [shared_properties.ADDED_FIELDS_STAY]
        if not self.strict:
            implied += [shared_properties.OVERLAP_IS_NO_ERROR, shared_properties.SHOWS_IN_ORDER]
        return list(dict.fromkeys([*listed, *self.tolerates, *implied]))

    @property
    def made_by_reads(self) -> set[str]:
        """Such a value, like a cursor, is good for one key, and its name may be given anew."""
        reads = (each for each in self.operations.values() if each.kind == "read")
        return {made.kind for r in reads for n in r.makes if (made := made_of(r.arguments[n]))}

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
        mistakes.check_native(native)
        key = declared.pop("key", list(self.key))
        options = {name: declared.pop(name) for name in _OPTIONS & declared.keys()}
        mistakes.check_options(options | {"key": key})
        mistakes.check_key_option(key, self.key)
        arguments = {name: self.key[name] for name in key}
        # An argument with the name of a part of the key takes its place.
        arguments |= {name.removesuffix("_"): shape_of(shape) for name, shape in declared.items()}
        makes = options.get("makes", ())
        options["makes"] = makes = [makes] if isinstance(makes, str) else list(makes)
        for name in set(makes) - arguments.keys():
            raise ValueError(f'`makes` names an argument: write {name}=Made("{name}") beside it')
        arguments = {n: self._in_its_role(shape, n in makes) for n, shape in arguments.items()}
        if "answers" in options:
            options["answers"] = shape_of(options["answers"])
        elif len(makes) == 1:
            options["answers"] = arguments[makes[0]]

        def declare(model: Callable[..., Any]) -> Operation:
            name = model.__name__
            return self._add(
                Operation(
                    name=name, kind=kind, model=model, native=native, arguments=arguments, **options
                )
            )

        return declare

    def _in_its_role(self, shape: Shape, is_new: bool) -> Shape:
        if not isinstance(shape, Made):
            return shape
        if shape.id in self.key.values():
            return New(shape.id) if is_new else shape.id
        return shape.serial if is_new else shape

    def _add(self, operation: Operation) -> Operation:
        if not mistakes.is_ours(operation.model.__module__) or operation.is_invariant:
            mistakes.check_operation(operation, self.binding, _OPTIONS)
            if operation.name in self.operations:
                raise ValueError(f"{self.name} has an operation {operation.name}: rename this one")
        self.operations[operation.name] = operation
        mistakes.check_properties(self.properties, self.name)
        return operation


def _always_true(state: Any) -> Iterator[bool]:
    yield True


def _callers_globals() -> dict[str, Any]:
    frames = (frame.f_globals for frame, _ in traceback.walk_stack(inspect.currentframe()))
    return next(each for each in frames if not each.get("__name__", "").startswith(__package__))
