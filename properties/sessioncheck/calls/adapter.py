"""Makes a declared contract's native calls, on one handle."""

import contextlib
import functools
import inspect
import threading
import time
import weakref
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import attrs

from sessioncheck.calls.conversion import converted
from sessioncheck.calls.making import OutcomeReader, Unmade, with_made_values
from sessioncheck.calls.routing import Routed
from sessioncheck.calls.scribbling import scribble
from sessioncheck.core.compare import Json, copied, same
from sessioncheck.core.errors import DriverError, describe, explain
from sessioncheck.core.linearizability import Call
from sessioncheck.core.records import History
from sessioncheck.core.steps import (
    BUSY,
    RAISED,
    REFUSED,
    UNKNOWN,
    UNMADE,
    Op,
    Outcome,
    bare,
)
from sessioncheck.derive.draft import Draft, Vocabulary
from sessioncheck.derive.model import ONE_THREAD
from sessioncheck.derive.twins import ABSENT
from sessioncheck.runner.store import CaseDirectory
from sessioncheck.spec.batch import as_data, is_poisoned
from sessioncheck.spec.binding import Codec, Method
from sessioncheck.spec.context import call_by_name
from sessioncheck.spec.mistakes import is_ours
from sessioncheck.targets.errors import is_unknown, kind_of
from sessioncheck.targets.opening import open_store
from sessioncheck.targets.proxies import Awaitable, Blocking
from sessioncheck.targets.stdio.overlap import Gathering
from sessioncheck.targets.target import Target
from sessioncheck.world import tamper
from sessioncheck.world.awaits import resolve

CHANGED_ARGUMENTS = "the store changed the objects that it was given"
#: Each object may hold a connection, and a server has only so many.
_MAX_OPEN_OBJECTS = 8

_open_handles: "weakref.WeakSet[Adapter]" = weakref.WeakSet()


class Adapter:
    """One opening of the store. Several threads may use it at once."""

    def __init__(self, words: Vocabulary, target: Target, directory: CaseDirectory) -> None:
        self._words, self._model, self._case_directory = words, words.model, directory
        self._target, self._binding = target, words.model.declared.binding
        self._directory = attrs.evolve(directory, path=directory.path / self._binding.subfolder)
        self._symbols = self._binding.symbols and self._binding.symbols(directory.nonce)
        # An attribute, since the directories of a crash's recoveries push it out of the cache.
        self._kept = _kept_in(self._directory.path)
        #: The open stores, by what the factory took and perhaps by thread. The first stays open.
        self._objects: dict[tuple[Any, ...], tuple[Any, contextlib.ExitStack]] = {}
        #: Whether another handle has written since this one was opened.
        self._may_be_stale = False
        self._first = self._model.limits.with_uuids(Draft(words).aim(words.create))
        self._details = self._model.traits.details
        #: Only on the first look: the methods that have turned out to be absent.
        self._stubs: set[str] | None = None if ABSENT in self._details else set()
        self.store = self._object(self._first)
        self._details = self._details or self._own_details()  # on the first look, none are known
        _open_handles.add(self)

    def close(self) -> None:
        _open_handles.discard(self)
        with contextlib.ExitStack() as every:
            while self._objects:
                every.push(self._objects.popitem()[1][1])

    def another(self) -> "Adapter":
        """A second handle on the same data."""
        return Adapter(self._words, self._target, self._case_directory)

    def prepare(self, op: Op) -> None:
        with contextlib.suppress(Exception):  # the call itself will raise it again
            self._object(op)

    def call(self, op: Op) -> Json:
        return self._call(op, None)["ok"]

    def perform(self, op: Op) -> Outcome:
        try:
            return self._call(op, None)
        except Exception as error:
            return self.outcome_of(error, op)

    def outcome_of(self, error: Exception, op: Op) -> Outcome:
        if isinstance(error, Unmade):
            return UNMADE
        if is_unknown(error):
            return {"error": UNKNOWN, "exception": explain(error)}
        is_busy = isinstance(error, BlockingIOError) or vars(error).get("kind") == BUSY
        kind = BUSY if is_busy else RAISED
        return self._named_error(error, op) or {"error": kind, "exception": explain(error)}

    def _named_error(self, error: Exception, op: Op, *, racing: bool = False) -> Outcome | None:
        """The outcome of an error that the contract names."""
        if isinstance(error, DriverError):
            return None
        model = self._model
        if (tampering := tamper.current()) and tampering.fired and not model.declared.strict:
            return None  # such a store has no way to tell a failing disk from other trouble
        offered = {"op": self._concrete(op), "details": self._details, "racing": racing}
        offered["refusable"] = is_refusable = model.is_refusable(bare(op))
        for kind, named in self._binding.errors.items():
            if isinstance(error, kind):
                outcome = (
                    {"error": named}
                    if isinstance(named, str)
                    else call_by_name(named, [error], offered)
                )
                if outcome:
                    return dict(outcome)
        if model.declared.strict:
            return REFUSED if isinstance(error, ValueError) and is_refusable else None
        cause = kind_of(error)
        if is_refusable or (cause == "conflict" and self._may_be_stale and not model.is_read(op)):
            return REFUSED
        return {"error": BUSY, "exception": describe(error)} if cause != "failed" else None

    def record(self, op: Op) -> History:
        history: History = []

        def note(name: str, arguments: Any, options: Any, result: Any, start: int) -> None:
            inner = self._as_op(name, arguments, options)
            if isinstance(result, Exception):
                outcome = self.outcome_of(result, inner)
            else:
                outcome = self._outcome(inner, result)
            history.append(Call(inner, outcome, start, time.monotonic_ns()))

        if self._model.overlaps(op) == "composite":
            with contextlib.suppress(Exception):  # whatever the store raised is in the history
                self._call(op, note)
            return history
        start = time.monotonic_ns()
        try:
            outcome = self._call(op, None)
        except Exception as error:
            outcome = self.outcome_of(error, op)
            if "exception" in outcome and outcome["error"] != UNKNOWN:
                racing = self._named_error(error, op, racing=True) or outcome
                # Only the whole history shows whether another call has really overlapped it.
                outcome = outcome if racing == outcome else racing | {"if_alone": outcome}
        return [Call(op, outcome, start, time.monotonic_ns())]

    def _call(self, op: Op, note: Callable[..., None] | None) -> Outcome:
        operation = self._model.operation(op)
        if operation.kind != "read":
            for other in list(_open_handles):
                other._may_be_stale |= other is not self
        # The store gets objects of its own, and may change them.
        given = copied(operation.defaults | self._concrete(op))
        given = with_made_values(given, self._model, self._directory.names)
        if (select := self._binding.selection_for(op)) is None:
            return self._call_on(self._object(op), op, given, note)
        with contextlib.ExitStack() as cleanup:
            store = self._open(op, cleanup)
            self._function(select, store, given)
            return self._call_on(store, op, given, note)

    def _call_on(self, store: Any, op: Op, given: Op, note: Callable[..., None] | None) -> Outcome:
        operation = self._model.operation(op)
        native, store = operation.native, self._routed(store, op)
        if isinstance(native, Method):
            return self._method(native, store, op, given, note)
        if operation.is_invariant:
            return {"ok": self._invariant(native, store, given)}
        result = self._function(native, store, given, note)
        if is_ours(native.__module__):
            return {"ok": self._symbolic(as_data(result))}
        outcome = self._outcome(op, result)
        if op.get("scribble"):
            self._scribble(
                [result, *(given[name] for name in operation.arguments if name in given)]
            )
        return outcome

    def _scribble(self, held: list[Any]) -> None:
        scribble(held, self._directory.names.values.values())

    def _invariant(self, function: Callable[..., Any], store: Any, given: Op) -> Json:
        try:
            return self._function(function, store, given) is not False
        except AssertionError as failure:
            return describe(failure)

    def _method(
        self, method: Method, store: Any, op: Op, given: Op, note: Callable[..., None] | None
    ) -> Outcome:
        data = method.parameters(given)
        values = {name: self._to_native(name, value) for name, value in data.items()}
        coded = set(self._binding.codecs)
        if (codec := self._binding.values) and codec.to_native:
            for name in self._model.operation(op).value_parameters:
                values[name] = converted(codec.to_native, values[name])
                coded.add(name)
        # A store may fill in an object of its own kind, but must leave plain data alone.
        plain = [n for n in values if op.get("scribble") and n not in coded and _is_plain(data[n])]
        before = as_data([values[name] for name in plain])
        keywords = dict(values)
        positional = [keywords.pop(name) for name in method.positional_names if name in keywords]
        self._directory.beat()
        if method.of is not None:
            # A driver's own functions hide the store calls that a concurrent history is made of.
            functions = self._target.parts.get("operations", method.of)
            functions = method.of if note and self._target.handshake else functions
            result = getattr(functions, method.name)(
                self._blocking(store, note), *positional, **keywords
            )
        else:
            result = getattr(store, method.name)(*positional, **keywords)
        outcome = self._outcome(op, result)
        if not op.get("scribble"):
            return outcome
        is_intact = same(before, as_data([values[name] for name in plain]))
        self._scribble([result, *(values[n] for n in values if n not in method.constants)])
        return outcome if is_intact else {"ok": CHANGED_ARGUMENTS}

    def _function(
        self,
        function: Callable[..., Any],
        store: Any,
        given: Op,
        note: Callable[..., None] | None = None,
    ) -> Any:
        offered = self._offered() | given | {"op": bare(given)}
        if inspect.iscoroutinefunction(function):
            store = Gathering(store) if self._model.traits.overlaps else store
            return resolve(
                call_by_name(function, [Awaitable(store, self._directory.beat)], offered)
            )
        return call_by_name(function, [self._blocking(store, note)], offered)

    def _routed(self, store: Any, op: Op) -> Any:
        """A driver's methods are plain already. Other native calls await for themselves."""
        native = self._model.operation(op).native
        is_method = isinstance(native, Method) and native.of is None
        may_choose = self._model.twinned and not inspect.iscoroutinefunction(native)
        if self._model.traits.overlaps and op.get("scribble"):
            return store.scribbling()
        if self._target.handshake or not (is_method or may_choose):
            return store
        stubs = self._stubs if self._model.twinned else None
        return Routed(store, self._binding, self._model.methods, op, self._model.absent, stubs)

    def _own_details(self) -> Mapping[str, Json]:
        details = self._binding.details
        return self._function(details, self.store, {}) if details else {}

    def _offered(self) -> dict[str, Any]:
        """What a binding's functions may ask for by name."""
        return {
            "adapter": self,
            "details": self._details,
            "directory": self._directory.path,
            "kept": self._kept,
            "beat": self._directory.beat,
            "parts": self._target.parts,
            "target": self._target,
            "lacks": self._model.lacks,
            "symbols": self._symbols,
        }

    def _blocking(self, store: Any, note: Callable[..., None] | None) -> Blocking:
        methods = self._model.required_methods
        if not self._model.declared.store.binding.wrap:
            methods = methods + _coroutines_of(self.store.__class__)
        return Blocking(store, methods, self._directory.beat, note)

    def _outcome(self, op: Op, result: Any) -> Outcome:
        operation, convert = (
            self._model.operation(op),
            (self._binding.values or Codec()).from_native,
        )
        # A write that the model has no answer for may pass on the id of a new row, say.
        if op["op"] not in self._words.answering:
            return {"ok": None}
        method = operation.native if isinstance(operation.native, Method) else None
        if method and method.returns.from_native:
            result = call_by_name(method.returns.from_native, [result], {"details": self._details})
        elif method and convert and operation.gives_values:
            result = as_data(converted(convert, result))
        elif not operation.answers:
            result = as_data(result)
        if method and method.view:
            result = method.view(result)
        if not operation.answers:
            return {"ok": self._symbolic(result)}
        convert = convert if operation.converts_while_reading else None
        return OutcomeReader(op, self._model, self._directory.names, convert).outcome(result)

    def _to_native(self, name: str, value: Json) -> Any:
        codec = self._binding.codecs.get(name)
        if codec and codec.to_native:
            return call_by_name(codec.to_native, [value], {"details": self._details})
        if isinstance(value, list):
            return [v | {"unserialisable": object()} if is_poisoned(v) else v for v in value]
        return value

    def _as_op(self, name: str, arguments: Any, options: Mapping[str, Any]) -> Op:
        """The step that would have made this call of a method."""
        method, operations = self._model.methods[name], self._model.declared.operations
        operation = next(each for each in operations.values() if each.native is method)
        values = dict(zip(method.positional_names, arguments, strict=False)) | dict(options)
        op = {"op": operation.name}
        for field, value in values.items():
            codec = self._binding.codecs.get(field)
            if value is not None:
                op[field] = codec.from_native(value) if codec and codec.from_native else value
        return dict(self._symbolic(op))

    def _object(self, op: Op) -> Any:
        op = self._model.limits.with_uuids(op)
        taken = tuple(op.get(name) or self._first[name] for name in self._binding.factory_takes)
        thread = threading.get_ident() if ONE_THREAD in self._details else None
        if (key := (*taken, thread)) not in self._objects:
            if len(self._objects) >= _MAX_OPEN_OBJECTS and not self._target.volatile:
                self._objects.pop(list(self._objects)[1])[1].close()
            with contextlib.ExitStack() as cleanup:
                if self._objects and thread:  # another thread will close it, and may be refused
                    cleanup.enter_context(contextlib.suppress(Exception))
                # A driver that has only one handle holds them all in that.
                if self._objects and self._target.handshake and not self._model.traits.overlaps:
                    store = self.store.sibling(*taken)
                else:
                    store = self._open(op, cleanup)
                self._objects[key] = store, cleanup.pop_all()
        return self._objects[key][0]

    def _open(self, op: Op, cleanup: contextlib.ExitStack) -> Any:
        taken = [op[name] for name in self._binding.factory_takes]
        store = open_store(
            self._model.declared.store,
            self._target,
            cleanup,
            self._directory.path,
            *taken,
            url=self._directory.url,
        )
        return (
            call_by_name(self._binding.wrap, [store], self._offered())
            if self._binding.wrap
            else store
        )

    def _concrete(self, op: Op) -> Op:
        op = self._model.limits.with_uuids(op)  # a trace's own are already, but not a first look's
        return dict(self._symbols.concrete(op)) if self._symbols else op

    def _symbolic(self, answer: Json) -> Json:
        return self._symbols.symbolic(answer) if self._symbols else answer


def _is_plain(value: Any) -> bool:
    return same(as_data(value), value)


@functools.cache
def _coroutines_of(kind: type) -> list[str]:
    return [name for name in dir(kind) if inspect.iscoroutinefunction(getattr(kind, name, None))]


@functools.lru_cache(maxsize=8)
def _kept_in(directory: Path) -> dict[Any, Any]:
    """What the program that uses the store keeps, whichever handle it goes through."""
    return {}
