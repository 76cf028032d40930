"""Fixed traces about the service itself, which no store has a say in. The model judges them."""

import itertools
import json

import pytest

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
from sessioncheck.contracts.service.own.arguments import ARGUMENTS, VALUES, is_in_event, refusal
from sessioncheck.contracts.service.own.contract import told
from sessioncheck.contracts.service.own.examples import CALL, RESULT, SHARING, STRAYS
from sessioncheck.contracts.service.own.logs import DAMAGE
from sessioncheck.contracts.service.own.overlap import cut_in
from sessioncheck.contracts.service.steps import At, said, setting
from sessioncheck.spec import on, reopen
from tests.hunting import bound, violated

TIMES = S.op("read_times")
SAFE_LEVELS = 120
PAGE_RECORDS = 64


def words():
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


def edges():
    yield [ONE, S.summarise(0), REMEMBER, EVENTS, LIST]
    yield [CREATE, ONE, TWO, S.summarise(3), EVENTS, HISTORY, SUMMARY]
    yield [CREATE, S.op("append_many", count=101), EVENTS, REMEMBER, search(S, "more")]
    first, reordered, *different = (
        S.append(setting(1, state), retry=True)
        for state in ({"a": 1, "b": 2}, {"b": 2, "a": 1}, {"a": True, "b": 2}, {"a": 1.0, "b": 2})
    )
    yield [CREATE, first, reordered, *different, EVENTS]
    deep = json.loads("[" * SAFE_LEVELS + "]" * SAFE_LEVELS)
    yield [CREATE, S.append(setting(1, {"k": deep})), on("B", STATE), EVENTS]
    stamped = [S.append(said(1, at=5.25)), S.append(said(1, at=7), retry=True)]
    yield [CREATE, *stamped, TWO, REMEMBER, S.summarise(1), TIMES, on("B", TIMES)]


def answers():
    appends = [ONE, ONE, SHARING, SHARING, S.append(said(2, partial=True))]
    memory = [REMEMBER, REMEMBER, S.append(said(3, "more tea")), TWO, REMEMBER, search(S)]
    summaries = [S.summarise(1, "first"), S.summarise(0, "second")]
    for steps in (appends, [ONE, *memory], summaries, [DELETE, DELETE]):
        yield [CREATE, *map(told, steps)]
    yield [OTHER_USER.create(), T.create(), CREATE, told(LIST), told(LIST_ALL)]


def pairs():
    """Each way for tool calls, results and text to follow a call, cut at every place in turn."""
    other = [
        {kind: body | {"id": "call-2"}} for part in (CALL, RESULT) for kind, body in part.items()
    ]
    kinds = [[RESULT], [{"text": "tea"}], [other[0]], [RESULT, other[0]], [other[1]], [CALL]]
    for later in itertools.product(kinds[:4], kinds[:2] + kinds[4:]):
        parts = enumerate([[{"text": "hi"}], [CALL], *later], 1)
        appends = [S.append(said(number) | {"parts": each}) for number, each in parts]
        yield [CREATE, *appends, *(op for keep in (2, 1, 0) for op in (S.summarise(keep), EVENTS))]
    asked, answered = (S.append(said(n) | {"parts": [p]}) for n, p in enumerate((CALL, RESULT), 1))
    yield [CREATE, asked, S.hold(), answered, S.summarise(0, via="x"), EVENTS]


def pages():
    """Two handles take an app's log past the end of its first page, and meet there."""
    fill = [At(f"s{number}").create() for number in range(PAGE_RECORDS - 1)]
    reads = [on(handle, read) for handle in "BA" for read in (LIST, STATE, EVENTS)]
    yield [CREATE, on("B", LIST), *fill, SHARING, on("B", DELETE), CREATE, reopen(), *reads]
    for number in (4, 5):  # before and after the page is sealed
        yield [CREATE, *fill, cut_in(T.create(), [DELETE, T.create()], [number] * 2), *reads]


def offers():
    """Every odd value for every argument. In a partial event, no store has a say in it."""
    for in_event, arguments in itertools.groupby(ARGUMENTS, is_in_event):
        steps = []
        for argument, value in itertools.product(arguments, VALUES):
            offer = S.op("offer", argument=argument, value=value)
            if refusal(argument, value):
                steps.append(offer)
            if in_event:
                steps.append(offer | {"partial": True})
        yield [CREATE, ONE, *steps, EVENTS, STATE, LIST_ALL, search(S), STRAYS]


def damage():
    """Through a handle that has read the log before, and through one that has not."""
    for log, ways in DAMAGE.items():
        read = search(S) if log == "memory" else EVENTS
        harm = {"op": "damage", "session": S.session, "log": log}
        for how, buried in zip(ways, itertools.cycle((False, True))):
            yield [CREATE, harm | {"how": how, "buried": buried}, read, on("B", read)]
        reads = [EVENTS, T.op("read_events"), LIST, search(S)]
        writes = [TWO, SHARING, S.summarise(0), REMEMBER, DELETE, CREATE]
        setup = [CREATE, T.create(), ONE, REMEMBER, harm | {"how": "a wrong field"}]
        yield [*setup, reopen(), *reads, *writes, *reads]


@pytest.fixture(scope="module")
def contract():
    return bound("fs", "service")


@pytest.mark.parametrize("family", [words, edges, answers, pairs, pages, offers, damage])
def test_the_service_answers_as_the_model_does(contract, family):
    for steps in family():
        assert violated(contract, steps) == [], steps
