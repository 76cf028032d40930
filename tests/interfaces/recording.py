"""Notes the kinds of call that a store gets, from a framework's runner or from a contract."""

import dataclasses
import enum
import functools
import inspect
import os
from collections import deque
from collections.abc import Mapping
from pathlib import Path

import pydantic

from tests.hunting import at_minimums

#: Names the file of notes, which the checker's workers add to.
_LOG = "RECORDED_CALLS"
_FRAMEWORKS = ("langchain_core.messages", "langgraph", "llama_index.core.base")


def kind_of(value):
    """An application's own classes count by what they are made with."""
    kind = type(value)
    if kind.__module__.startswith(_FRAMEWORKS):
        return str(value) if isinstance(value, enum.Enum) else kind.__name__
    for base in (enum.StrEnum, enum.IntEnum, enum.Enum, pydantic.BaseModel, Exception):
        if isinstance(value, base):
            return base.__name__
    if isinstance(value, Mapping):
        tag = value.get("type")
        return f"{tag} dict" if isinstance(tag, str) else "dict"
    return "dataclass" if dataclasses.is_dataclass(value) else kind.__name__


def kinds_in(value, field=""):
    """The kind of all that it holds, each under the innermost field of a framework's class."""
    kind = kind_of(value)
    yield f"{field}{kind}"
    if isinstance(value, pydantic.BaseModel) and kind != "BaseModel":
        for name, each in value:
            if each not in (None, [], {}):
                yield from kinds_in(each, f"{kind}.{name}: ")
    elif isinstance(value, Mapping | list | tuple | deque):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from kinds_in(each, field)


def recorded(*names, **describers):
    """Makes a class note the calls of these methods. A describer stands in for `kinds_in`."""

    def noting(name, method):
        signature = inspect.signature(method)

        @functools.wraps(method)
        def call(*arguments, **options):
            _, *given = signature.bind(*arguments, **options).arguments.items()
            kinds = {name} | {
                f"{name}({parameter}): {kind}"
                for parameter, value in given
                for kind in describers.get(parameter, kinds_in)(value)
            }
            _note(os.environ[_LOG], kinds)
            return method(*arguments, **options)

        return call

    def change(store):
        for name in names:
            setattr(store, name, noting(name, getattr(store, name)))
        return store

    return change


@functools.cache
def _noted_in(log):
    return set()


def _note(log, kinds):
    if new := kinds - _noted_in(log):
        _noted_in(log).update(new)
        with open(log, "a") as file:
            file.write("".join(f"{kind!a}\n" for kind in new))


def never_sent(converse, factory, contract, tmp_path, monkeypatch, **options):
    """The kinds that `converse(directory)` sends a store, and the contract's minimum does not."""
    by_the_runner, by_the_contract = tmp_path / "runner", tmp_path / "contract"
    monkeypatch.setenv(_LOG, str(by_the_contract))
    report = at_minimums(factory, contract, only=["sequential"], level="implied", **options)
    assert (report.exit_status, report.findings) == (0, []), [f.violation for f in report.findings]
    monkeypatch.setenv(_LOG, str(by_the_runner))
    converse(tmp_path)
    return sorted(_lines(by_the_runner) - _lines(by_the_contract))


def _lines(log):
    return set(Path(log).read_text().splitlines())
