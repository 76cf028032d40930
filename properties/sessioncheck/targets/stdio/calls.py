"""Both ends of a contract's methods over stdio, which follow from its `Method`s."""

import contextlib
import functools
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from sessioncheck.core.compare import Json
from sessioncheck.core.errors import CannotCheck, DriverError
from sessioncheck.core.steps import UNKNOWN
from sessioncheck.spec.batch import as_data
from sessioncheck.spec.binding import Codec, Method, Wire, has
from sessioncheck.spec.context import call_by_name
from sessioncheck.spec.contract import Contract
from sessioncheck.targets.errors import RemoteError, is_unknown, kind_of
from sessioncheck.targets.opening import open_store
from sessioncheck.targets.proxies import Blocking, collected
from sessioncheck.targets.stdio.link import Link
from sessioncheck.targets.target import Target
from sessioncheck.world.awaits import call_on_the_loop, resolve


class RemoteStore:
    """Has the methods that the driver offers, with the native signatures."""

    def __init__(self, contract: Contract, link: Link, handshake: Json, *key: str) -> None:
        self._contract, self._link, self._handshake = contract, link, handshake
        self._wire = contract.binding.wire or Wire()
        self._key = dict(zip(contract.binding.factory_takes, key, strict=True))
        self._details = {n: handshake.get(n, usual) for n, usual in self._wire.attributes.items()}
        #: Sent with each call.
        self._extras: Json = {}
        vars(self).update(self._details, close=link.close, request=link.ask)
        self.runs_in_node = handshake.get("language") == "javascript"
        for name, method in contract.methods.items():
            if name in (*handshake["methods"], *link.methods) and method.of is None:
                setattr(self, name, functools.partial(self.ask, name))

    def sibling(self, *key: str) -> "RemoteStore":
        """The object for another key, in the same process."""
        return RemoteStore(self._contract, self._link, self._handshake, *key)

    def scribbling(self) -> "RemoteStore":
        """The same object, for a caller that changes all it has given and got after each call."""
        careless = self.sibling(*self._key.values())
        careless._extras = {"scribble": True}
        return careless

    def ask(self, name: str, /, *arguments: Any, **options: Any) -> Any:
        method, codecs = self._contract.methods[name], self._contract.binding.codecs
        given = dict(zip(method.positional_names, arguments, strict=False)) | options
        params = self._key | {n: None for n in method.keywords if n in self._wire.sends_null}
        for field, value in given.items():
            if value is not None:
                params[field] = _convert(
                    codecs.get(field, Codec()).from_native, value, self._details
                )
            elif field in method.positional_names:
                params[field] = None
        try:
            result = self._link.ask(name, **params, **self._extras)
        except RemoteError as error:
            raise (self._wire.exception(error, given) if self._wire.exception else error) from None
        try:
            return _convert(method.returns.to_native, result, self._details)
        except (ValueError, TypeError, AttributeError) as error:
            raise DriverError(f"the driver's result of {name} is malformed: {error}") from None


class RemoteFunctions:
    """The driver's own where it offers them, and otherwise those of the contract's module."""

    def __init__(self, contract: Contract, handshake: Json) -> None:
        self._methods = contract.methods
        self._offered = handshake["methods"]

    def __getattr__(self, name: str) -> Any:
        if name in self._methods and name in self._offered:
            return lambda store, *arguments, **options: store.ask(name, *arguments, **options)
        return getattr(next(m.of for m in self._methods.values() if m.of is not None), name)


class ServedStore:
    def __init__(
        self, contract: Contract, target: Target, directory: Path, cleanup: contextlib.ExitStack
    ) -> None:
        self._contract = contract
        self._wire = contract.binding.wire or Wire()
        self._object = functools.cache(
            functools.partial(open_store, contract, target, cleanup, directory)
        )
        self._first = self._object(*["s1"] * len(contract.binding.factory_takes))
        self._details = {
            n: getattr(self._first, n, usual) for n, usual in self._wire.attributes.items()
        }

    def capabilities(self) -> Json:
        methods = self._contract.methods.items()
        offered = [n for n, m in methods if m.of is not None or (m.optional and self._has(m))]
        return {"methods": offered, **self._details}

    def call(self, name: str, params: Json) -> Json:
        binding = self._contract.binding
        if (method := self._contract.methods.get(name)) is None:
            raise CannotCheck(f"unknown method {name!r:.60}")
        store = self._object(*(params[field] for field in binding.factory_takes))
        options = {
            field: _convert(binding.codecs.get(field, Codec()).to_native, value, self._details)
            for field, value in params.items()
            if field not in binding.factory_takes and value is not None
        }
        arguments = [options.pop(name, None) for name in method.positional_names if name in params]
        if method.of is not None:
            blocking = Blocking(store, self._contract.methods)
            result = getattr(method.of, name)(blocking, *arguments, **options)
        else:
            result = self._either_twin(store, method, arguments, options)
        return _convert(method.returns.from_native or as_data, result, self._details)

    def _either_twin(self, store: Any, method: Method, arguments: Any, options: Any) -> Any:
        """A driver has each method once, so the async one serves where the other is missing."""
        binding = self._contract.binding
        for name in method.names:
            try:
                if name == method.twin or binding.is_async:
                    result = call_on_the_loop(getattr(store, name), *arguments, **options)
                else:
                    result = resolve(getattr(store, name)(*arguments, **options))
                if hasattr(result, "__aiter__"):
                    return resolve(collected(result))
                return list(result) if method.iterates else result
            except Exception as error:
                is_absent = binding.is_stub(error) or not has(store, name)
                if not is_absent or not has(store, method.names[-1]) or name == method.names[-1]:
                    raise

    def error(self, error: Exception) -> Json:
        """The fields of the error's answer, besides its message."""
        if is_unknown(error):
            return {"kind": UNKNOWN}
        own = self._wire.error_fields and self._wire.error_fields(error)
        return own or {"kind": kind_of(error)}

    def _has(self, method: Method) -> bool:
        """Whether the store has the method, and more than the protocol's stub for it."""
        given = method.parameters(dict.fromkeys(self._contract.key, "unused"))
        if method in self._contract.binding.methods:  # no operation says what to pass it
            given = dict.fromkeys([*method.positional_names, *method.keywords], "")
        try:
            self.call(method.name, given)
        except Exception as error:
            is_stub = isinstance(error, NotImplementedError)
            return not is_stub and any(has(self._first, name) for name in method.names)
        return True


def _convert(convert: Callable[..., Any] | None, value: Any, details: Mapping[str, Json]) -> Any:
    return call_by_name(convert, [value], {"details": details}) if convert else value
