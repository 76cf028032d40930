"""The `service` contract: the shared declaration, and the operations that the frameworks lack."""

from collections.abc import Iterator
from typing import Any

import attrs

from sessioncheck.contracts.segments.contract import segments
from sessioncheck.contracts.service import properties
from sessioncheck.contracts.service.operations import declare
from sessioncheck.contracts.service.own import answers, arguments, native
from sessioncheck.contracts.service.own.logs import DAMAGE, NOW
from sessioncheck.contracts.service.own.naming import name_failure
from sessioncheck.contracts.service.situations import situations
from sessioncheck.contracts.service.steps import key_of
from sessioncheck.contracts.service.values import Event
from sessioncheck.spec import Binding, Given, Int, OneOf, Op, Payload, Shape, Text
from sessioncheck.spec.dependent import Undrawn
from sessionspec.service.damage import CORRUPT, with_damage
from sessionspec.service.values import MISSING, World


def _has_no_native_part(event: Any) -> bool:
    if any("native" in part for part in event.get("parts", ())):
        raise ValueError("only a framework's event has native parts")
    return True


service = declare(
    "service",
    properties.SERVICE,
    lambda name: native.perform,
    Binding(
        leaves_out={"save", "set_state", "ask_summary", "last", "since", "in_order"}
        | {"append via", "append show"},
        errors={native.Named: lambda error: error.args[0]},
        wrap=native.Handle,
        scripted=False,
    ),
    Event({"custom_metadata": {"a": [1, 1.0, None]}}, (), _has_no_native_part),
    lenient=False,
    over=segments,
    name_failure=name_failure,
    situations=situations,
)

_FLAG = OneOf(True, False)
_OF_A_USER = ["app", "user"]
_QUESTION: Any = {"generated": False, "audit": "never"}


def _resumable(tell: bool = False) -> Shape:
    if tell:
        raise ValueError("a resumed delete is two calls, so it has nothing to tell")
    return _FLAG


_TELL, _REFUSE = {"tell": Undrawn(_FLAG)}, {"refuse": Undrawn(Int())}
#: The arguments that the shared operations gain.
_GAINED = {
    "create": _REFUSE,
    "append": _TELL | _REFUSE,
    "delete": _TELL | {"resume": Undrawn(Given(_resumable))},
    **dict.fromkeys(("summarise", "store_memory", "list_sessions", "search_memory"), _TELL),
}


def told(op: Op) -> Op:
    """The operation, with what its method returns for an answer."""
    return op | {"tell": True} if "tell" in _GAINED.get(op["op"], ()) else op


@service.read(native.perform, query=Text(), **_QUESTION)
def try_assigning(world: World, op: Op) -> Iterator[Any]:
    """No kind of value lets its fields be assigned."""
    yield [] if key_of(op) in world.sessions else MISSING


@service.read(native.perform, **_QUESTION)
def read_times(world: World, op: Op) -> Iterator[Any]:
    if session := world.sessions.get(key_of(op)):
        items = (*session.history, *session.window)
        yield {"items": list(map(answers.moment, items)), "records": [NOW]}
    else:
        yield MISSING


@service.read(native.perform, key=_OF_A_USER, **_QUESTION)
def read_strays(world: World, op: Op) -> Iterator[Any]:
    yield []


def _is_damage(how: Any, log: str) -> bool:
    if how not in DAMAGE[log]:
        raise ValueError(f"no log {log!r} can be damaged by {how!r:.60}")
    return True


@service.write(
    native.perform,
    log=OneOf(*DAMAGE),
    how=Payload("no object", valid=_is_damage),
    buried=Undrawn(_FLAG),
    generated=False,
)
def damage(world: World, op: Op) -> Iterator[Any]:
    if op["log"] == "session" and key_of(op) not in world.sessions:
        yield MISSING, world
    else:
        yield None, with_damage(world, key_of(op), op["log"])


@service.write(native.perform, key=_OF_A_USER, generated=False)
def lose_creations(world: World, op: Op) -> Iterator[Any]:
    yield None, world


# Each operation so far fails on a damaged log that it needs, and may have gained arguments.
for _name, _operation in service.operations.items():
    _extended = answers.of_a_read if _operation.kind == "read" else answers.of_a_write
    service.operations[_name] = attrs.evolve(
        _operation,
        model=_extended(_operation.model),
        arguments={**_operation.arguments, **_GAINED.get(_name, {})},
    )


@service.read(
    native.perform,
    argument=Payload("Event.id", valid=arguments.is_argument),
    value=Payload("null", valid=arguments.can_be_offered),
    partial_=Undrawn(_FLAG),
    **_QUESTION,
)
def offer(world: World, op: Op, argument: str, value: str) -> Iterator[Any]:
    if refusal := arguments.refusal(argument, value):
        yield refusal
        if world.damaged:  # whether a call looks at its arguments or at its logs first is free
            yield CORRUPT
    elif answers.meets_damage(world, op):
        yield CORRUPT
    else:
        yield None if key_of(op) in world.sessions else MISSING
