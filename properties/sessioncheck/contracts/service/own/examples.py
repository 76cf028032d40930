"""A few steps for each promise that the frameworks do not make."""

from collections.abc import Iterator

from sessioncheck.contracts.service.examples import (
    CREATE,
    DELETE,
    EVENTS,
    EVERY_SCOPE,
    LIST,
    LIST_ALL,
    ONE,
    OTHER_USER,
    REMEMBER,
    STATE,
    TWO,
    S,
    T,
    search,
)
from sessioncheck.contracts.service.own.arguments import ARGUMENTS, refusal
from sessioncheck.contracts.service.own.contract import service, told
from sessioncheck.contracts.service.own.logs import DAMAGE
from sessioncheck.contracts.service.own.overlap import cut_in
from sessioncheck.contracts.service.steps import At, said, setting
from sessioncheck.spec import Op, Trace, on

STRAYS: Op = {"op": "read_strays"}
SHARING = S.append(setting(9, EVERY_SCOPE))
CALL = {"call": {"id": "call-1", "name": "f", "args": {"a": 1}}}
RESULT = {"result": {"id": "call-1", "name": "f", "response": {"a": 2}}}


def _values() -> Iterator[Trace]:
    with_tools = S.append(said(1) | {"parts": [{"text": "tea"}, CALL, RESULT]})
    yield [CREATE, with_tools, EVENTS]
    yield [CREATE, with_tools, REMEMBER, S.summarise(0), S.op("try_assigning", query="tea")]
    yield [CREATE, S.append(said(1, at=5.25)), TWO, REMEMBER, S.summarise(1), S.op("read_times")]
    asked, answered = (S.append(said(n) | {"parts": [p]}) for n, p in ((1, CALL), (2, RESULT)))
    yield [CREATE, asked, S.summarise(0), answered, EVENTS]


def _answers() -> Iterator[Trace]:
    memory = [ONE, REMEMBER, REMEMBER, S.append(said(3, "more tea")), REMEMBER, search(S)]
    for steps in ([ONE, ONE], memory, [S.summarise(0)], [DELETE, DELETE], [T.create(), LIST]):
        yield [CREATE, *map(told, steps)]


def _erasure() -> Iterator[Trace]:
    for delete in (DELETE, DELETE | {"resume": True}):
        yield [T.create(), CREATE, ONE, delete, STRAYS, CREATE, CREATE, STRAYS]
    for nth in (1, 2):
        yield [T.create(), S.create(EVERY_SCOPE, refuse=nth), STRAYS, LIST, T.op("read_state")]
        yield [CREATE, SHARING | {"refuse": nth}, STATE, EVENTS, TWO, SHARING, STATE, EVENTS]


def _offers() -> Iterator[Trace]:
    """One unfit value for each argument."""
    offers = [
        S.op("offer", argument=name, value="minus one" if refusal(name, "minus one") else "NaN")
        for name in ARGUMENTS
    ]
    yield [CREATE, ONE, *offers, EVENTS, STATE, LIST_ALL, STRAYS]


def _damage() -> Iterator[Trace]:
    """A damaged log is read through a handle that has read it before, and through a new one."""
    for log, ways in DAMAGE.items():
        read = search(S) if log == "memory" else EVENTS
        yield [CREATE, S.op("damage", log=log, how=ways[-1]), read, on("B", read)]
    lost = [OTHER_USER.create(), CREATE, OTHER_USER.op("delete"), {"op": "lose_creations"}]
    yield [*lost, on("B", LIST_ALL), LIST_ALL, SHARING, OTHER_USER.create(), on("B", STATE)]


def _set(at: At, number: int, name: str) -> Op:
    return at.append(setting(number, {name: f"v{number}"}))


def _overlaps() -> Iterator[Trace]:
    """Other calls cut in before each store call that one makes, after its first."""
    both, again = [CREATE, T.create()], SHARING | {"retry": True}
    gist, rival = S.summarise(0, "first"), S.summarise(0, "second")
    # The setup, the call, how many store calls that makes, and the others.
    scripts: list[tuple[Trace, Op, int, Trace]] = [
        ([], S.create({"k": 1, "user:k": 1}), 4, [S.create({"k": 2, "user:k": 2})]),
        ([], CREATE, 4, [T.create()]),
        ([CREATE], DELETE, 4, [DELETE]),
        ([CREATE], DELETE, 4, [DELETE, CREATE]),
        ([CREATE], DELETE, 4, [T.create()]),
        ([CREATE], ONE, 5, [TWO]),
        ([CREATE], ONE, 5, [DELETE, CREATE]),
        ([CREATE], SHARING, 7, [TWO, EVENTS]),
        ([CREATE], SHARING, 7, [again]),
        ([CREATE], SHARING, 7, [DELETE, CREATE]),
        (both, SHARING, 7, [_set(T, 1, "user:k"), STATE]),
        ([CREATE], gist, 5, [rival]),
        ([CREATE, ONE], REMEMBER, 6, [REMEMBER]),
        ([CREATE], EVENTS, 4, [DELETE]),
        # A read that shows the later of two writes, to whatever scope, shows the earlier too.
        (both, STATE, 4, [_set(S, 1, "k"), _set(T, 2, "user:k")]),
        ([CREATE, OTHER_USER.create()], STATE, 4, [_set(S, 1, "k"), _set(OTHER_USER, 2, "app:k")]),
    ]
    for setup, call, store_calls, others in scripts:
        reads = [EVENTS, STATE, search(S), LIST, STRAYS]
        for number in range(2, store_calls + 1):
            yield [*setup, cut_in(call, others, [number] * len(others)), *reads]
    # Each of the others takes the call for dead, just as that is about to commit.
    yield [CREATE, cut_in(SHARING, [ONE, TWO], [6, 14]), EVENTS, STATE]


for _family in (_values, _answers, _erasure, _offers, _damage, _overlaps):
    service.examples(_family)
