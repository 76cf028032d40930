"""Forks the process while its handles are open, as a pre-forking web server does.

Parent and child then take turns, in a session of their own that is gone afterwards.
"""

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from typing import Any

from sessioncheck.contracts.segments.contract import append, delete_session, read_all, segments
from sessioncheck.contracts.segments.values import turn_end
from sessioncheck.core.compare import Json
from sessioncheck.core.steps import Op, Trace
from sessioncheck.derive.adapter import DeclaredAdapter
from sessioncheck.derive.draft import Vocabulary
from sessioncheck.engine.contract import Adapter, CaseDirectory
from sessioncheck.spec import ListOf, OneOf
from sessioncheck.world.processes import Child
from sessionspec.values import Store

_KEY = {"session": "w98", "segment": "w98"}
_TURNS = ("parent appends", "child appends", "parent closes", "child closes")
_HANDLES = ("a new handle", "the parent's handle")
#: A store may need a thread that the child lacks. Such a child has acknowledged nothing.
_CHILD_SECONDS = 1.0


def _by_the_adapter(store: Any) -> None:
    raise NotImplementedError("only `ForkingAdapter` can open and close handles")


@segments.read(
    _by_the_adapter,
    key=[],
    child_uses=OneOf(*_HANDLES),
    turns=ListOf(OneOf(*_TURNS)),
    overlaps="never",
    audit="never",
    generated=False,
)
def fork_process(store: Store) -> Iterator[Json]:
    """The answer has the numbers of the turns whose acknowledged entry is not there once."""
    yield {"lost or doubled": []}


def every_order() -> Iterator[Trace]:
    """Either side closes, between appends by either."""
    appends, closes = _TURNS[:2], _TURNS[2:]
    for handle, close, then in itertools.product(_HANDLES, closes, appends):
        turns = ["child appends", close, then, *appends]
        yield [fork_process(child_uses=handle, turns=turns)]


class ForkingAdapter(DeclaredAdapter):
    def __init__(self, words: Vocabulary, directory: CaseDirectory) -> None:
        super().__init__(words, directory)
        self._open_another = functools.partial(DeclaredAdapter, words, directory)
        self._beat = directory.beat

    def call(self, op: Op) -> Json:
        return self._fork(op) if op["op"] == fork_process.name else super().call(op)

    def _fork(self, op: Op) -> Json:
        self.call(append(**_KEY, entry=turn_end(0)))
        child = Child(functools.partial(self._serve, op["child_uses"]))
        acknowledged, child_answers = [0], True
        try:
            for number, turn in enumerate(op["turns"], 1):
                self._beat()
                who, what = turn.split()
                step = append(**_KEY, entry=turn_end(number)) if what == "appends" else None
                is_stored = False
                if who == "parent":
                    is_stored = _take_turn(self, step)
                elif child_answers:
                    answer = _ask(child.pipe, step)
                    is_stored, child_answers = bool(answer), answer is not None
                if is_stored:
                    acknowledged.append(number)
        finally:
            child.stop()
        self._beat()
        self.close()  # or it might answer from memory
        stored = [entry["turn_count"] for entry in self.call(read_all(**_KEY))]
        self.call(delete_session(session=_KEY["session"]))
        return {"lost or doubled": [n for n in acknowledged if stored.count(n) != 1]}

    def _serve(self, uses: str, pipe: Connection) -> None:
        handle: Callable[[], Adapter] = (
            functools.cache(self._open_another) if uses == "a new handle" else lambda: self
        )
        while True:
            step, is_stored = pipe.recv(), False
            with contextlib.suppress(Exception):  # a store may refuse to work in a child
                is_stored = _take_turn(handle(), step)
            pipe.send(is_stored)


def _take_turn(handle: Adapter, step: Op | None) -> bool:
    """Says whether an entry was acknowledged. After a close, the next call opens a new handle."""
    if step is None:
        handle.close()
        return False
    return "ok" in handle.perform(step)


def _ask(pipe: Connection, step: Op | None) -> bool | None:
    """None if the child has ended or is stuck."""
    with contextlib.suppress(EOFError, OSError):
        pipe.send(step)
        if pipe.poll(_CHILD_SECONDS):
            return bool(pipe.recv())
    return None
