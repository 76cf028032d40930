"""Traces that leave nothing to luck: every extreme value, alike key and round size."""

import itertools
from collections.abc import Callable, Iterator
from random import Random

from sessioncheck.adapters.lists import POISON
from sessioncheck.compare import Json
from sessioncheck.contracts.claude.entries import INTERNAL_NAMES, Entries
from sessioncheck.contracts.claude.small import DELETE, LOAD, MAIN, OTHER, SUBAGENT, append, at
from sessioncheck.contracts.lists.ids import FAMILIES, SEPARATORS
from sessioncheck.contracts.lists.turns import taking_turns
from sessioncheck.generate.values import HUGE_TEXT, LONE_SURROGATE, everything_json, extremes
from sessioncheck.steps import Op, Trace, on, reopen
from sessionspec.lists import Key

_SUMMARIES = {"op": "list_session_summaries", "project": MAIN[0]}
_LISTINGS = [{"op": "list_sessions", "project": MAIN[0]}, _SUMMARIES, at("list_subkeys", MAIN)]
_READ_BACK = [LOAD, *_LISTINGS, on("B", LOAD), reopen(), LOAD, _SUMMARIES]
_SCRIBBLE = {"scribble": True}
_SUBPATHS = ["subagents/a/b", "subagents/c/b", "subagents/a_b", "subagents/b", "b", "b.meta"]
_DATED = [("dc", 1999), ("a", 1998), ("e", 1998), ("b", 2000)]
_TITLES = {"a": "customTitle", "b": "aiTitle", "c": "lastPrompt", "d": "gitBranch"}
_CHANGES: list[Callable[[str], Trace]] = [
    lambda name: [_append({"type": "user", "uuid": name, _TITLES[name]: name})],
    lambda name: [DELETE],
    lambda name: [DELETE, append("a", customTitle=name), append(name, key=SUBAGENT)],
]


def sweeps(random: Random) -> Iterator[Trace]:
    yield from _repeats()
    yield from _lifecycles()
    # Every entry is dated, and no order but that of appending is right.
    dated = [append(*uuids, timestamp=f"{year}-01-01T00:00:00Z") for uuids, year in _DATED]
    yield [*dated, *_READ_BACK]
    yield _many(12, each=1)
    yield _many(1030)
    for values in extremes(random):
        yield [_append(*Entries(values).of_every_kind()), *_READ_BACK]
    odd = [
        {"type": "x", "data": everything_json()},
        {"type": "x"} | dict.fromkeys(INTERNAL_NAMES, 1),
    ]
    odd += [{"type": "x", "text": text} for text in (LONE_SURROGATE, HUGE_TEXT)]
    yield [append("a"), *map(_append, odd), LOAD, reopen(), LOAD]
    nested = append("a", message={"content": [{"type": "text", "text": "hi"}]})
    yield [nested | _SCRIBBLE, LOAD]
    yield [nested, LOAD | _SCRIBBLE, LOAD, reopen(), LOAD | _SCRIBBLE, LOAD]
    yield [nested, _SUMMARIES | _SCRIBBLE, _SUMMARIES]
    poisoned = _append(*append("b")["entries"], {"type": "user"} | POISON, *append("c")["entries"])
    yield [append("a"), poisoned, LOAD, append("b", "c"), *_READ_BACK]
    yield [{"op": "watch_the_clock"}]
    for family, part in itertools.product(FAMILIES, range(3)):
        yield _alike([(*MAIN[:part], name, *MAIN[part + 1 :]) for name in family])
    yield _alike([(*MAIN[:2], subpath) for subpath in _SUBPATHS])
    yield from (_alike(_clashing(separator)) for separator in SEPARATORS)
    yield from taking_turns(_CHANGES, [LOAD, *_LISTINGS])
    for where in ({}, {"session": MAIN[1]}):
        many = {"op": "append_to_many", "project": MAIN[0], "count": 130} | where
        yield [many, *_LISTINGS, DELETE, *_LISTINGS]
    yield _many(130, each=1)


def heavy_sweeps() -> Iterator[Trace]:
    yield [at("append", MAIN, count=10_030, each=1000), LOAD]
    yield [{"op": "append_to_many", "project": MAIN[0], "count": 1030}, _LISTINGS[0]]


def _append(*entries: Json, key: Key = MAIN) -> Op:
    return at("append", key, entries=list(entries))


def _repeats() -> Iterator[Trace]:
    mode = {"type": "mode"}
    yield [_append(mode, mode), _append(mode), append("b", "a", "B", "ab", "a "), *_READ_BACK]
    # Each on a key of its own, so that one way of repeating cannot hide another.
    first = append("a", "b")
    yield [first, append("b", "c"), LOAD, append("a", edited=True), LOAD, append("d", "d"), LOAD]
    yield [first, on("B", append("b", "c")), LOAD, append("c"), LOAD, reopen(), first, LOAD]
    yield [at("append", MAIN, count=300), at("append", MAIN, count=1), LOAD]
    others = (OTHER, SUBAGENT, ("p2", *MAIN[1:]))
    yield [first, *(op for key in others for op in (append("a", key=key), at("load", key))), LOAD]


def _lifecycles() -> Iterator[Trace]:
    nested = (*MAIN[:2], f"{SUBAGENT[2]}/workflows/run-1")
    keys = [MAIN, SUBAGENT, nested, (*MAIN[:2], f"{SUBAGENT[2]}0")]
    fill = [append(f"u{n}", key=key, customTitle=f"title {n}") for n, key in enumerate(keys)]
    reads = [*(at("load", key) for key in keys), *_LISTINGS]
    changes = [[], fill, [_append()], [at("delete", SUBAGENT)], [DELETE], fill[::-1], [reopen()]]
    yield [op for change in changes for op in (*change, *reads)]
    yield [fill[1], *reads, DELETE, *reads, fill[0], DELETE, append("a", aiTitle="new"), *reads]
    yield [fill[1], append("b", key=SUBAGENT), *reads]
    tagged = [_append({"type": "tag", "tag": tag}) for tag in ("old", "")]
    later = append("b", timestamp="1999-01-01T00:00:00Z", cwd="/b", message={"content": "second"})
    first = append("a", timestamp="1999-06-01T00:00:00Z", cwd="/a", message={"content": "first"})
    yield [op for change in (first, *tagged, reopen(), later) for op in (change, _SUMMARIES, LOAD)]


def _many(count: int, **how: int) -> list[Op]:
    return [at("append", MAIN, count=count, **how), LOAD, append("a"), on("B", LOAD), DELETE, LOAD]


def _clashing(separator: str) -> list[Key]:
    ab, bc = f"a{separator}b", f"b{separator}c"
    return [(ab, "c", ""), ("a", bc, ""), ("a", "b", "c"), ("a", "b", "")]


def _alike(keys: list[Key]) -> list[Op]:
    """Each key is read before and after those like it are deleted, from both ends of the list."""
    keys = list(dict.fromkeys(keys))
    fill = [_append({"type": "user", "n": n}, key=key) for n, key in enumerate(keys)]
    sessions = dict.fromkeys((*key[:2], "") for key in keys)
    listings = [
        *({"op": "list_sessions", "project": p} for p in dict.fromkeys(key[0] for key in keys)),
        _SUMMARIES,
        *(at("list_subkeys", key) for key in sessions),
    ]
    # Deleting by prefix or by pattern shows only on a neighbour's subkeys.
    below = [(*key[:2], SUBAGENT[2]) for key in keys if not key[2]]
    fill += [_append({"type": "user", "n": -n}, key=key) for n, key in enumerate(below)]

    def emptying(order: list[Key]) -> list[Op]:
        return [
            op
            for key in order
            for op in (at("load", key), at("load", (*key[:2], SUBAGENT[2])), at("delete", key))
        ]

    return [*fill, *listings, *emptying(keys), *fill, *emptying(keys[::-1])]
