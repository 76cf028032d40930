"""A few steps for each promise that the frameworks do not make."""

import itertools
import json
from collections.abc import Iterator

from sessioncheck.contracts.service.examples import (
    CREATE,
    DELETE,
    EVENTS,
    HISTORY,
    LIST,
    LIST_ALL,
    ONE,
    OTHER_USER,
    REMEMBER,
    STATE,
    SUMMARY,
    TWO,
    S,
    T,
    search,
)
from sessioncheck.contracts.service.own import ops
from sessioncheck.contracts.service.own.arguments import VALUES
from sessioncheck.contracts.service.own.logs import DAMAGE
from sessioncheck.contracts.service.own.ops import overlap, told
from sessioncheck.contracts.service.steps import At, said, setting
from sessioncheck.core.steps import Op, Trace, on, reopen

_OFFER: Op = {"op": "offer", "session": S.session}
_STRAYS: Op = {"op": "read_strays"}
_TIMES: Op = {"op": "read_times", "session": S.session}
_EVERY_SCOPE = {"k": "a", "user:k": "b", "app:k": "c"}
_SHARING = S.append(setting(9, _EVERY_SCOPE))
_TOOL_PARTS = [
    {"call": {"id": "call-1", "name": "f", "args": {"a": 1}}},
    {"result": {"id": "call-1", "name": "f", "response": {"a": 2}}},
]
_WITH_TOOLS = S.append(said(1) | {"parts": [{"text": "tea"}, *_TOOL_PARTS]})
_SAFE_LEVELS = 120
_PAGE_RECORDS = 64


def examples() -> Iterator[Trace]:
    for family in (_edges, _words, _answers, _pairs, _erasure, _offers, _damage, _overlaps, _pages):
        yield from family()


def _words() -> Iterator[Trace]:
    """Every rule of what a word is."""
    texts = [
        "Green tea, 2 cups",
        "tea_pot",
        "STRASSE \xe9t\xe9",
        "y\u4e00\u8336\u9fffx",
        "\uac00\uac01",
    ]
    queries = [
        *("TEA", "te", "tea green", "tea violin", "2", "pot", "tea-pot", "", "?", "stra\xdfe", "t"),
        *(
            "\xc9T\xc9",
            "\u4e00",
            "\u9fff",
            "\u8336\u4e00",
            "\u8336\u6c34",
            "x",
            "\uac00",
            texts[-1],
        ),
    ]
    appends = (S.append(said(number, text)) for number, text in enumerate(texts, 1))
    yield [CREATE, *appends, REMEMBER, *(search(S, query) for query in queries)]


def _edges() -> Iterator[Trace]:
    yield [ONE, S.summarise(0), REMEMBER, EVENTS, LIST]
    yield [CREATE, _WITH_TOOLS, EVENTS]
    yield [CREATE, ONE, TWO, S.summarise(3), EVENTS, HISTORY, SUMMARY]
    yield [CREATE, S.op("append_many", count=101), EVENTS, REMEMBER, search(S, "more")]
    first, reordered, *different = (
        S.append(setting(1, state), retry=True)
        for state in ({"a": 1, "b": 2}, {"b": 2, "a": 1}, {"a": True, "b": 2}, {"a": 1.0, "b": 2})
    )
    yield [CREATE, first, reordered, *different, EVENTS]
    deep = json.loads("[" * _SAFE_LEVELS + "]" * _SAFE_LEVELS)
    yield [CREATE, S.append(setting(1, {"k": deep})), on("B", STATE), EVENTS]
    stamped = [S.append(said(1, at=5.25)), S.append(said(1, at=7), retry=True)]
    yield [CREATE, *stamped, TWO, REMEMBER, S.summarise(1), _TIMES, on("B", _TIMES)]
    assigning = {"op": "try_assigning", "session": S.session, "query": "tea"}
    yield [CREATE, _WITH_TOOLS, REMEMBER, S.summarise(0), assigning]


def _answers() -> Iterator[Trace]:
    appends = [ONE, ONE, _SHARING, _SHARING, S.append(said(2, partial=True))]
    memory = [REMEMBER, REMEMBER, S.append(said(3, "more tea")), TWO, REMEMBER, search(S)]
    summaries = [S.summarise(1, "first"), S.summarise(0, "second")]
    for steps in (appends, [ONE, *memory], summaries, [DELETE, DELETE]):
        yield [CREATE, *map(told, steps)]
    yield [OTHER_USER.create(), T.create(), CREATE, told(LIST), told(LIST_ALL)]


def _pairs() -> Iterator[Trace]:
    """Each way for tool calls, results and text to follow a call, cut at every place in turn."""
    call, result = _TOOL_PARTS
    other = [{kind: body | {"id": "call-2"}} for part in _TOOL_PARTS for kind, body in part.items()]
    kinds = [[result], [{"text": "tea"}], [other[0]], [result, other[0]], [other[1]], [call]]
    for later in itertools.product(kinds[:4], kinds[:2] + kinds[4:]):
        parts = enumerate([[{"text": "hi"}], [call], *later], 1)
        appends = [S.append(said(number) | {"parts": each}) for number, each in parts]
        yield [CREATE, *appends, *(op for keep in (2, 1, 0) for op in (S.summarise(keep), EVENTS))]
    asked, answered = (S.append(said(n) | {"parts": [p]}) for n, p in enumerate(_TOOL_PARTS, 1))
    yield [CREATE, asked, S.summarise(0), answered, EVENTS]
    yield [CREATE, asked, S.hold(), answered, S.summarise(0, via="x"), EVENTS]


def _pages() -> Iterator[Trace]:
    """Two handles take an app's log past the end of its first page, and meet there."""
    fill = [At(f"s{number}").create() for number in range(_PAGE_RECORDS - 1)]
    reads = [on(handle, read) for handle in "BA" for read in (LIST, STATE, EVENTS)]
    yield [CREATE, on("B", LIST), *fill, _SHARING, on("B", DELETE), CREATE, reopen(), *reads]
    for number in (4, 5):  # before and after the page is sealed
        yield [CREATE, *fill, overlap(T.create(), [DELETE, T.create()], [number] * 2), *reads]


def _erasure() -> Iterator[Trace]:
    for delete in (DELETE, DELETE | {"resume": True}):
        yield [T.create(), CREATE, ONE, delete, _STRAYS, CREATE, CREATE, _STRAYS]
    for nth in (1, 2):
        yield [T.create(), S.create(_EVERY_SCOPE, refuse=nth), _STRAYS, LIST, T.op("read_state")]
        yield [CREATE, _SHARING | {"refuse": nth}, STATE, EVENTS, TWO, _SHARING, STATE, EVENTS]


def _offers() -> Iterator[Trace]:
    """Every odd value for every argument. In a partial event, no store has a say in it."""
    for _, arguments in itertools.groupby(ops.ARGUMENTS, ops.is_in_event):
        offers: list[Op] = []
        for argument, value in itertools.product(arguments, VALUES):
            offer = _OFFER | {"argument": argument, "value": value}
            offers += [offer] * bool(ops.refusal(offer))
            offers += [offer | {"partial": True}] * ops.is_in_event(argument)
        yield [CREATE, ONE, *offers, EVENTS, STATE, LIST_ALL, search(S), _STRAYS]


def _damage() -> Iterator[Trace]:
    """Through a handle that has read the log before, and through one that has not."""
    for log, ways in DAMAGE.items():
        read = search(S) if log == "memory" else EVENTS
        harm = {"op": "damage", "session": S.session, "log": log}
        for how, buried in zip(ways, itertools.cycle((False, True))):
            yield [CREATE, harm | {"how": how, "buried": buried}, read, on("B", read)]
        reads = [EVENTS, T.op("read_events"), LIST, search(S)]
        writes = [TWO, _SHARING, S.summarise(0), REMEMBER, DELETE, CREATE]
        setup = [CREATE, T.create(), ONE, REMEMBER, harm | {"how": "a wrong field"}]
        yield [*setup, reopen(), *reads, *writes, *reads]
    lost = [OTHER_USER.create(), CREATE, OTHER_USER.op("delete"), {"op": "lose_creations"}]
    yield [*lost, on("B", LIST_ALL), LIST_ALL, _SHARING, OTHER_USER.create(), on("B", STATE)]


def _set(at: At, number: int, name: str) -> Op:
    return at.append(setting(number, {name: f"v{number}"}))


def _overlaps() -> Iterator[Trace]:
    """Other calls cut in before each store call that one makes, after its first."""
    both, again = [CREATE, T.create()], _SHARING | {"retry": True}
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
        ([CREATE], _SHARING, 7, [TWO, EVENTS]),
        ([CREATE], _SHARING, 7, [again]),
        ([CREATE], _SHARING, 7, [DELETE, CREATE]),
        (both, _SHARING, 7, [_set(T, 1, "user:k"), STATE]),
        ([CREATE], gist, 5, [rival]),
        ([CREATE, ONE], REMEMBER, 6, [REMEMBER]),
        ([CREATE], EVENTS, 4, [DELETE]),
        # A read that shows the later of two writes, to whatever scope, shows the earlier too.
        (both, STATE, 4, [_set(S, 1, "k"), _set(T, 2, "user:k")]),
        ([CREATE, OTHER_USER.create()], STATE, 4, [_set(S, 1, "k"), _set(OTHER_USER, 2, "app:k")]),
    ]
    for setup, call, store_calls, others in scripts:
        reads = [EVENTS, STATE, search(S), LIST, _STRAYS]
        for number in range(2, store_calls + 1):
            yield [*setup, overlap(call, others, [number] * len(others)), *reads]
    # Each of these takes the call for dead, just as that is about to commit.
    yield [CREATE, overlap(_SHARING, [ONE, TWO], [6, 14]), EVENTS, STATE]
