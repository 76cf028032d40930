"""The steps of a conversation with an agent. Its model is an unbroken run of the same agent."""

from collections.abc import Iterator

from sessioncheck.core import agent_properties
from sessioncheck.spec import Contract, Int, ListOf, Method, OneOf, Optional, Text

_SESSION = Int(1, 9)

CONTRACT = Contract(
    "agent",
    initial=None,
    properties=agent_properties.ALL,
    strict=True,
    coarse=True,
    converses=True,
)


@CONTRACT.write(
    Method("send"),
    session=_SESSION,
    message=Int(1, 9999),
    calls=Optional(ListOf(ListOf(Text(), least=1), least=1)),
    length=Optional(Int(0, 1_000_000)),
    wait=Optional(OneOf(True)),
)
def send(state: None) -> Iterator[tuple[None, None]]:
    """The user's text with that number, which has the model make these rounds of `calls`.

    Whatever asks for an approval gets it, unless the step is to `wait`.
    """
    yield None, state


@CONTRACT.write(Method("resume", optional=True), session=_SESSION)
def resume(state: None) -> Iterator[tuple[None, None]]:
    yield None, state


@CONTRACT.write(Method("close", optional=True))
def restart(state: None) -> Iterator[tuple[None, None]]:
    """The worker closes its agents and ends. Its next step is in a new process."""
    yield None, state
