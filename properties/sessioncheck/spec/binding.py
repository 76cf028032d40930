"""How a contract's operations reach a real store."""

import contextlib
import functools
import operator
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, Protocol

import attrs

from sessioncheck.core.compare import Json
from sessioncheck.core.steps import Op
from sessioncheck.spec.context import call_by_name, parameters_of

#: A binding's `lacks` names this if no request may be held up until after the next write.
LATE_REQUESTS = "late requests"


@attrs.frozen
class Codec:
    """Turns JSON into the store's own values, and back. Either function may also take `details`."""

    to_native: Callable[..., Any] | None = None
    from_native: Callable[..., Json] | None = None


@attrs.frozen
class Param:
    """A parameter: a constant, or what the function `make` makes of the arguments that it names."""

    name: str
    make: Any

    @property
    def arguments(self) -> list[str]:
        return [key for _, key in parameters_of(self.make)] if callable(self.make) else []

    def value_in(self, op: Op) -> Any:
        return call_by_name(self.make, [], op) if callable(self.make) else self.make


class Method:
    """A call of one method. It is data, so scripts and the stdio protocol follow from it.

    Each parameter is the name of an argument, which is passed if the step has it, or a field of
    one such as `"message.role"`, or a `Param`.
    `returns` turns the result into JSON, and `view` picks from that what the model answers.
    A store need not have an `optional` method. With `of`, it is a function of that module,
    which takes the store first.

    `twin` names the async method that does the same. A store may have either or both, and is
    checked through all that it has. One that `iterates` gives an iterator, which is made a list.
    """

    def __init__(
        self,
        name: str,
        /,
        *positional: str | Param,
        returns: Codec | None = None,
        view: Callable[[Any], Json] | None = None,
        optional: bool = False,
        twin: str | None = None,
        iterates: bool = False,
        of: Any = None,
        **keywords: str | Param,
    ) -> None:
        for source in (name, *positional, *keywords.values()):
            if not isinstance(source, str | Param):
                raise TypeError(
                    f"a Method takes names, and not {source!r:.60}: for a fixed value, write "
                    'Param("name", value)'
                )
        if returns is not None and not isinstance(returns, Codec):
            raise TypeError("write returns=Codec(from_native=function)")
        self.name, self.positional, self.keywords = name, positional, keywords
        self.returns = returns or Codec()
        self.view, self.optional, self.of = view, optional, of
        self.twin, self.iterates = twin, iterates

    @property
    def names(self) -> list[str]:
        return [self.name, self.twin] if self.twin else [self.name]

    @functools.cached_property
    def positional_names(self) -> list[str]:
        return [each if isinstance(each, str) else each.name for each in self.positional]

    @functools.cached_property
    def sources(self) -> dict[str, str | Param]:
        """By the name of the parameter, the positional ones first."""
        return dict(zip(self.positional_names, self.positional, strict=True)) | self.keywords

    @functools.cached_property
    def constants(self) -> list[str]:
        """The parameters that are the same in every call."""
        return [n for n, s in self.sources.items() if isinstance(s, Param) and not s.arguments]

    def parameters(self, op: Op, make: Callable[[Param], Any] | None = None) -> dict[str, Json]:
        found = {}
        for name, source in self.sources.items():
            if isinstance(source, Param):
                found[name] = make(source) if make else source.value_in(op)
            elif source in op:
                found[name] = op[source]
            elif "." in source:
                with contextlib.suppress(KeyError):  # it is optional, and left out
                    found[name] = functools.reduce(operator.getitem, source.split("."), op)
        return found


class Attribute(Method):
    """A read of an attribute or a property. Its `twin` is a method."""


def has(store: Any, name: str) -> bool:
    """Without reading a property, which may be a call to the store's server."""
    return getattr(type(store), name, None) is not None or getattr(store, name, None) is not None


class Symbols(Protocol):
    """Stands between the short ids of a trace and the real ones of one case."""

    def concrete(self, value: Json) -> Json: ...

    def symbolic(self, value: Json) -> Json: ...

    def in_text(self, text: str) -> str: ...


@attrs.frozen(kw_only=True)
class Wire:
    """Offers a contract over stdio, where a call's parameters and result go as JSON."""

    #: The fields of the answer to a request that raised, and the exception for such an answer.
    error_fields: Callable[[Exception], Json] | None = None
    exception: Callable[[Any, Mapping[str, Any]], Exception] | None = None
    #: The optional parameters that are sent as null when they are left out.
    sends_null: Collection[str] = ()
    #: Attributes of the store that its driver's handshake carries, with their defaults.
    attributes: Mapping[str, Json] = attrs.field(factory=dict)


@attrs.frozen(kw_only=True)
class Binding:
    """What is the same for all the native calls of a contract.

    A native call is a `Method`, or a function of the store. Besides the arguments that it names,
    such a function may take `details`, the case's `directory`, and `kept`: a dictionary for what
    the caller keeps from one step to the next. With `adapter`, it can make other steps on its own
    handle, close that, and open `another`.
    """

    #: The parts of the key that the factory takes after the directory, to open one object for each.
    factory_takes: Sequence[str] = ()
    #: The interface is asynchronous, so even its plain methods are called on the event loop.
    is_async: bool = False
    #: What functions call, besides the operations' own methods. A `Method` can name a twin, which
    #: a plain function then reaches under the sync name whenever its step is async.
    methods: Sequence[str | Method] = ()
    #: Whether the error says that the store does not have the method that raised it.
    is_stub: Callable[[Exception], bool] = lambda error: isinstance(error, NotImplementedError)
    #: Operations and arguments that the interface has no word for. `append via` is one's argument.
    leaves_out: Collection[str] = ()
    #: By the name of the parameter.
    codecs: Mapping[str, Codec] = attrs.field(factory=dict)
    #: For each `Payload` that a `Method` passes, alone or in a list, and for what an operation that
    #: `gives_values` returns.
    values: Codec | None = None
    #: The model's name for each class of error, or a function of the error that gives its outcome.
    #: The function may take the `op`, `details`, and whether it is `racing`.
    errors: Mapping[type[Exception], str | Callable[..., Json]] = attrs.field(factory=dict)
    #: Looks at a store that has been written to, and says how it differs from others.
    details: Callable[..., Mapping[str, Json]] | None = None
    #: The same, for the operations, arguments and features that it lacks, each with the reason.
    lacks: Callable[..., Any] | None = None
    #: Makes the object that native calls get out of what the factory returned.
    wrap: Callable[..., Any] | None = None
    #: For an interface in which the object remembers a choice, such as a branch. A step that has
    #: this function's arguments gets an object of its own, on which it is called first.
    select: Callable[..., Any] | None = None
    #: Makes the `Symbols` of a case, from a number that differs between cases.
    symbols: Callable[[int], Symbols] | None = None
    #: Modules of the framework. Importing them takes seconds, which in a call would look like a
    #: hang.
    imports: Sequence[str] = ()
    #: The same, for those that only some operations need.
    optional_imports: Sequence[str] = ()
    #: Says why the installed release of the framework will not do, if it will not.
    unsupported: Callable[[], str | None] | None = None
    wire: Wire | None = None
    #: The folder, below the case's own, that the factory gets.
    subfolder: str = ""
    #: The bytes of disk that one case may need.
    room: int = 48 * 2**20
    #: False if the calls go through a layer that a script cannot set up.
    scripted: bool = True

    def selection_for(self, op: Op) -> Callable[..., Any] | None:
        if self.select is None:
            return None
        wanted = {key for _, key in parameters_of(self.select)[1:]} - {"op"}
        return None if wanted.isdisjoint(op) else self.select
