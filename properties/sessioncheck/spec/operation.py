"""One operation of a contract: its arguments, its model function, its native call, its property."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import attrs

from sessioncheck.core.compare import Json
from sessioncheck.core.properties import Property
from sessioncheck.core.steps import Op
from sessioncheck.core.traits import Traits
from sessioncheck.spec.batch import Batch
from sessioncheck.spec.binding import Method
from sessioncheck.spec.ids import Id, id_in
from sessioncheck.spec.layouts import Layout, layout_of, made_in, places_in
from sessioncheck.spec.made import Made
from sessioncheck.spec.payload import Payload
from sessioncheck.spec.shapes import ListOf, Shape

Native: TypeAlias = Method | Callable[..., Any]
#: By weaker property: whether an answer, beside the expected one, breaks that and nothing else.
#: The function may also take the `state`, the `op` and the `details`.
Tolerances: TypeAlias = Mapping[Property, Callable[..., bool]]


class BatchArgument(NamedTuple):
    name: str
    shape: Batch


@attrs.frozen(kw_only=True, eq=False, slots=False)
class Operation:
    """Calling it gives a step, for an example. The fields after `is_invariant` are its options."""

    name: str
    kind: Literal["read", "write", "damage"]
    #: Of the state and the arguments. It yields each allowed answer, a write with the next state.
    model: Callable[..., Any]
    native: Native
    #: The parts of the key come first.
    arguments: Mapping[str, Shape]
    #: Its native call is a function that says whether the store is as it should be.
    is_invariant: bool = False
    #: Its answer is a stored value, a list of them, or None: see `Binding.values`.
    gives_values: bool = False
    #: The arguments that the store is not given, since they name what it makes and answers.
    #: A read that makes something yields a next state, as a write does.
    makes: Sequence[str] = ()
    #: The type of its answer. Objects are then read by their fields, and what was made by its name.
    answers: Shape | None = None
    #: The property that a wrong answer breaks if this operation has a part in it.
    checks: Property | None = None
    #: `free`: what a read answers while a write overlaps it, or what other calls see while such a
    #: write is under way, is unspecified. `composite`: it is judged as the store calls that it
    #: makes. `never`: it is not raced.
    overlaps: Literal["atomic", "free", "composite", "never"] = "atomic"
    cancellable: bool = True
    #: Yields each state that an unfinished call may leave. It may take `refused`.
    partial: Callable[..., Any] | None = None
    #: For a call that is several writes, and whose outcome is unknown: yields each state that it
    #: may have reached, with the step that may yet land there.
    in_flight: Callable[..., Any] | None = None
    #: Of the state, the answer and the arguments: the answer without what is left free.
    observe: Callable[..., Json] | None = None
    tolerates: Tolerances = attrs.field(factory=dict)
    #: Whether a read is part of every audit, of a thorough one, or of none.
    audit: Literal["always", "thorough", "never"] = "always"
    #: The arguments that it gets there, from the `details`.
    audit_with: Callable[..., Op] | None = None
    #: It is left out of audits until the trace has this operation.
    after: str | None = None
    #: Of a step: further reads that show its effect. It may take `thorough`.
    shown_by: Callable[..., Iterable[Op]] | None = None
    #: Of a step: the other steps that its arguments hold. An audit reads what those name.
    holds: Callable[[Op], Iterable[Op]] | None = None
    #: A feature that the binding's `lacks` may name.
    needs: str | None = None
    #: Of the store's `Traits`: why it cannot take this operation, if it cannot.
    unless: Callable[[Traits], str | None] | None = None
    #: False if only the checker can make the call, so that a finding with it has no script.
    scripted: bool = True
    #: A read that goes to the store's files behind its back.
    external: bool = False
    #: False if only examples use it.
    generated: bool = True
    #: Yields plainer steps to much the same effect, for the shrinker.
    simpler: Callable[[Op], Any] | None = None

    def __call__(self, **arguments: Json) -> Op:
        """The parts of the key that are left out are those of the first thing in the store."""
        first = {n: shape.name(1) for n, shape in self.arguments.items() if isinstance(shape, Id)}
        given = {name.removesuffix("_"): value for name, value in arguments.items()}
        return {"op": self.name, **first, **given}

    @functools.cached_property
    def ids(self) -> dict[str, Id]:
        """The arguments that name something."""
        return {name: id for name, shape in self.arguments.items() if (id := id_in(shape))}

    @functools.cached_property
    def defaults(self) -> Op:
        return {name: id.default for name, id in self.ids.items() if id.default}

    @functools.cached_property
    def holding_values(self) -> list[str]:
        """The arguments that are a `Payload`, or a list of them."""
        return [
            name
            for name, shape in self.arguments.items()
            if isinstance(shape.element if isinstance(shape, ListOf) else shape, Payload)
        ]

    @functools.cached_property
    def value_parameters(self) -> list[str]:
        """The parameters of its `Method` that get one of those, whole."""
        sources = self.native.sources if isinstance(self.native, Method) else {}
        return [name for name, source in sources.items() if source in self.holding_values]

    @property
    def yields_state(self) -> bool:
        return self.kind != "read" or bool(self.makes)

    @property
    def converts_while_reading(self) -> bool:
        """Whether the stored values in its `answers` have yet to go through `Binding.values`."""
        method = self.native
        return isinstance(method, Method) and not (method.returns.from_native or self.gives_values)

    @functools.cached_property
    def made_kinds(self) -> dict[str, Made]:
        """Those that its arguments and its answer hold."""
        kinds: dict[str, Made] = {}

        def note(shape: Shape) -> None:
            if made := made_in(shape):
                kinds[made.kind] = made

        for shape in filter(None, [*self.arguments.values(), self.answers]):
            layout_of(shape, note)
        return kinds

    @functools.cached_property
    def handed_back(self) -> dict[str, Layout]:
        """The arguments that hold what the store has made earlier."""
        layouts = {n: layout_of(s, _kind) for n, s in self.arguments.items() if n not in self.makes}
        return {name: layout for name, layout in layouts.items() if any(places_in(layout))}

    @functools.cached_property
    def answer_layout(self) -> Layout:
        return self.answers and layout_of(self.answers, _kind)

    @functools.cached_property
    def batch(self) -> BatchArgument | None:
        batches = (BatchArgument(n, s) for n, s in self.arguments.items() if isinstance(s, Batch))
        return next(batches, None)

    @property
    def divisible_batch(self) -> str | None:
        """The name of its batch, if that is not promised to be atomic."""
        return self.batch.name if self.batch and not self.batch.shape.atomic else None


def _kind(shape: Shape) -> str | None:
    made = made_in(shape)
    return made.kind if made else None
