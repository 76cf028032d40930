"""Forks the process while its handles are open, as a pre-forking web server does.

Parent and child then take turns, in a session of their own that is gone afterwards.
"""

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from typing import Any

from sessioncheck.contracts.segments import choices
from sessioncheck.contracts.segments.contract import append, delete_session, read_all, segments
from sessioncheck.contracts.segments.properties import SURVIVES_FORK
from sessioncheck.contracts.segments.values import turn_end
from sessioncheck.core.compare import Json
from sessioncheck.core.errors import describe
from sessioncheck.core.traits import Traits
from sessioncheck.spec import ListOf, OneOf, Op, Trace
from sessioncheck.world.processes import Child
from sessionspec.values import Store

_KEY = {"session": "w98", "segment": "w98"}
_TURNS = ("parent appends", "child appends", "parent closes", "child closes")
_HANDLES = ("a new handle", "the parent's handle")
#: A store may need a thread that the child lacks. Such a child has acknowledged nothing.
_CHILD_SECONDS = 1.0


def _fork(store: Any, adapter: Any, op: Op, details: Any, beat: Callable[[], None]) -> Json:
    try:
        acknowledged = _take_turns(adapter, op, beat)
        beat()
        adapter.close()  # or it might answer from memory
        stored = [entry["turn_count"] for entry in adapter.call(read_all(**_KEY))]
        adapter.call(delete_session(session=_KEY["session"]))
    except Exception as error:
        if choices.are_made(details):
            raise
        return {"raised": describe(error)}  # only an answer can be tolerated
    return {"lost or doubled": [n for n in acknowledged if stored.count(n) != 1]}


def _take_turns(adapter: Any, op: Op, beat: Callable[[], None]) -> list[int]:
    """The numbers of the turns whose entry was acknowledged."""
    adapter.call(append(**_KEY, entry=turn_end(0)))
    child = Child(functools.partial(_serve, adapter, op["child_uses"]))
    acknowledged, child_answers = [0], True
    try:
        for number, turn in enumerate(op["turns"], 1):
            beat()
            who, what = turn.split()
            step = append(**_KEY, entry=turn_end(number)) if what == "appends" else None
            is_stored = False
            if who == "parent":
                is_stored = _take_turn(adapter, step)
            elif child_answers:
                answer = _ask(child.pipe, step)
                is_stored, child_answers = bool(answer), answer is not None
            if is_stored:
                acknowledged.append(number)
    finally:
        child.stop()
    return acknowledged


def _serve(inherited: Any, uses: str, pipe: Connection) -> None:
    adapter: Callable[[], Any] = (
        functools.cache(inherited.another) if uses == "a new handle" else lambda: inherited
    )
    while True:
        step, is_stored = pipe.recv(), False
        with contextlib.suppress(Exception):  # a store may refuse to work in a child
            is_stored = _take_turn(adapter(), step)
        pipe.send(is_stored)


def _take_turn(adapter: Any, step: Op | None) -> bool:
    """Says whether an entry was acknowledged. After a close, the next call opens a new handle."""
    if step is None:
        adapter.close()
        return False
    return "ok" in adapter.perform(step)


def _ask(pipe: Connection, step: Op | None) -> bool | None:
    """None if the child has ended or is stuck."""
    with contextlib.suppress(EOFError, OSError):
        pipe.send(step)
        if pipe.poll(_CHILD_SECONDS):
            return bool(pipe.recv())
    return None


def _why_not(traits: Traits) -> str | None:
    if traits.driver is not None:
        return "the store is another program"
    if not traits.processes or traits.awaits:
        return "a forked child could not use the store"
    if not (traits.on_disk or choices.are_made(traits.details)):
        # Whatever a child does to a pool of sockets would be blamed on the parent's later calls.
        return "a forked child might share the store's connections"
    return None


@segments.read(
    _fork,
    key=[],
    child_uses=OneOf(*_HANDLES),
    turns=ListOf(OneOf(*_TURNS)),
    # Only `segmentlog` promises to survive a fork.
    tolerates={SURVIVES_FORK: lambda expected, actual, details: not choices.are_made(details)},
    unless=_why_not,
    overlaps="never",
    audit="never",
    generated=False,
    scripted=False,
)
def fork_process(store: Store) -> Iterator[Json]:
    """The answer has the numbers of the turns whose acknowledged entry is not there once."""
    yield {"lost or doubled": []}


def _every_order() -> Iterator[Trace]:
    """Either side closes, between appends by either."""
    appends, closes = _TURNS[:2], _TURNS[2:]
    for handle, close, then in itertools.product(_HANDLES, closes, appends):
        turns = ["child appends", close, then, *appends]
        yield [fork_process(child_uses=handle, turns=turns)]


# These examples come last, since a plain bug fails them too and a plain trace shows it better.
segments.examples(_every_order)
