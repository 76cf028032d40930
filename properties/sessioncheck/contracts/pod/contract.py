"""The declaration. The model is in `sessionspec.pod`."""

from collections.abc import Iterator
from typing import Any

from sessioncheck.contracts.pod import arguments, model, native, properties, scenarios, short
from sessioncheck.contracts.pod.situations import situations
from sessioncheck.contracts.segments.contract import segments
from sessioncheck.spec import Contract, Op
from sessionspec.pod.values import World
from sessionspec.replay import DIALECTS

CONTRACT = pod = Contract(
    "pod",
    over=segments,
    coarse=True,
    initial=World(),
    resends=True,
    shared=True,
    closed=World.without,
    properties=properties.PROPERTIES,
    name_failure=properties.name_failure,
    situations=situations,
    model_invariants=model.broken_invariants,
    dialects=[{"dialect": name} for name in DIALECTS],
    binding=native.BINDING,
    promises=["processes", "faults", "kill", "power-cut"],
    strict=True,
)


def _declare(name: str, fields: dict[str, Any]) -> None:
    """The model and the driver each have one function for all steps."""

    def step(world: World, op: Op, handle: str, details: model.Details) -> Iterator[Any]:
        done = model.perform(world, op, handle, details)
        yield done.seen, done.world

    step.__name__ = name
    simpler = arguments.with_an_earlier_mishap
    pod.write(native.perform, partial=model.cut_short, simpler=simpler, **fields)(step)


for _name, _fields in arguments.STEPS.items():
    _declare(_name, _fields)


@pod.read(native.perform)
def read_logs(world: World) -> Iterator[Any]:
    """Live state needs no read of its own: every other step's outcome shows it."""
    yield [[line.data for line in log] for log in world.logs]


pod.examples(scenarios.required)
pod.examples(scenarios.further, check="further")
pod.examples(short.scenarios, check="faults")
pod.exhaust(short.OPENING, short.ALPHABET)
