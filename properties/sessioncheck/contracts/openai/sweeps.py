"""Traces that leave nothing to luck: every extreme value, limit, id and round size."""

from collections.abc import Callable, Iterator, Sequence
from random import Random

from sessioncheck.adapters.lists import POISON
from sessioncheck.contracts.lists.ids import FAMILIES
from sessioncheck.contracts.lists.turns import taking_turns
from sessioncheck.contracts.openai.items import item, of_every_kind
from sessioncheck.contracts.openai.small import CLEAR, GET, POP, add, call, message
from sessioncheck.generate.values import HUGE_TEXT, LONE_SURROGATE, everything_json, extremes
from sessioncheck.steps import Op, Trace, on, reopen

_READ_BACK = [GET, on("B", GET), reopen(), GET]
_SCRIBBLE = {"scribble": True}
_CHANGES: list[Callable[[str], Trace]] = [
    lambda name: [add(name)],
    lambda name: [POP],
    lambda name: [CLEAR],
    lambda name: [POP, add(name)],
]


def sweeps(random: Random, *, has_branches: bool) -> Iterator[Trace]:
    yield [add("a", "b", "a", "c", "c"), *_limits(range(1, 12)), *[POP, GET] * 6, *_limits([1])]
    yield [add("a", "b"), *_limits([0]), add(), add("b"), add("b"), add("a", "b"), *_READ_BACK]
    yield [
        POP,
        CLEAR,
        add("a"),
        GET,
        CLEAR,
        GET,
        POP,
        add("a", "b"),
        *_READ_BACK,
        CLEAR,
        *_READ_BACK,
    ]
    yield from _branches() if has_branches else ()
    yield _many(12, each=1)
    yield _many(1030)
    for values in extremes(random):
        items = list(of_every_kind(values))
        yield [
            call("add_items", items=items),
            *_READ_BACK,
            *_limits([1, 2, 3]),
            *[POP] * len(items),
        ]
    nested = [item(next(extremes(random)), "input")]
    yield [call("add_items", items=nested) | _SCRIBBLE, GET, POP]
    yield [call("add_items", items=nested), GET | _SCRIBBLE, GET, reopen(), GET | _SCRIBBLE, GET]
    yield [
        call("add_items", items=nested * 2),
        POP | _SCRIBBLE,
        GET,
        GET | _SCRIBBLE | {"limit": 1},
        GET,
    ]
    failing = call("add_items", items=[message("b"), message("c") | POISON, message("d")])
    yield [add("a"), failing, GET, add("e"), *_READ_BACK]
    yield from map(_alike, FAMILIES)
    yield from taking_turns(_CHANGES, [GET])
    odd = [
        message("a") | {"provider_data": everything_json()},
        *map(message, (LONE_SURROGATE, HUGE_TEXT)),
    ]
    yield [add("a"), *(call("add_items", items=[one]) for one in odd), *_READ_BACK, POP, POP, POP]
    yield _many(130, each=1)


def heavy_sweeps() -> Iterator[Trace]:
    yield [call("add_items", count=10_030, each=1000), GET, *_limits([3])]


def _limits(limits: Sequence[int]) -> list[Op]:
    return [call("get_items", limit=limit) for limit in limits]


def _many(count: int, **how: int) -> list[Op]:
    reads = [GET, *_limits([count - 1, count + 1, 3])]
    return [call("add_items", count=count, **how), *reads, POP, add("a"), on("B", GET), CLEAR, GET]


def _alike(names: Sequence[str]) -> list[Op]:
    """Each id is read before and after those like it are cleared, from both ends of the list."""
    at = [{"session": name} for name in names]
    fill = [add(f"{text}{n}") | where for n, where in enumerate(at) for text in "ab"]
    empty = [op | where for where in at for op in (GET, POP, CLEAR)]
    return [*fill, *empty, *fill, *(op | where for where in at[::-1] for op in (GET, CLEAR))]


def _branches() -> Iterator[Trace]:
    turns = [message("a"), {"role": "assistant", "content": "b"}, message("c")]
    side, main = {"branch": "side"}, {"branch": "main"}
    create = call("create_branch", turn=2, name="side", items=[message("d")]) | main
    reads = [GET, GET | side, call("list_branches") | main]
    start = [call("add_items", items=turns), create]
    for change in ([POP], [POP | side] * 2, [POP] * 2, [call("delete_branch") | side], [CLEAR]):
        yield [*start, *reads, *change, *reads, add("e"), *reads]
    yield [start[0], POP, add("e"), create, *reads]
    yield [*start, create, *reads]
    nested = create | side | {"turn": 3, "name": "nested"}
    yield [*start, add("e") | side, nested, GET | {"branch": "nested"}, *reads]
