"""A few steps for each kind of bug that services have shipped, with only the reads that show it.

Each meets one hazard, so that a store with many bugs shows them all, and each is already small.
"""

from collections.abc import Iterator
from typing import Any

from sessioncheck.contracts.service.steps import At, said, setting
from sessioncheck.contracts.service.values import TOPICS, Event
from sessioncheck.spec import Contract, Op, Trace, on, reopen
from sessioncheck.spec.pools import everything_json

S, T, OTHER_USER, OTHER_APP = At(), At("t"), At(user="u2"), At(app="other")
CREATE, DELETE, REMEMBER = S.create(), S.op("delete"), S.op("store_memory")
EVENTS, STATE, HISTORY = S.op("read_events"), S.op("read_state"), S.op("read_history")
SUMMARY, ASK = S.op("read_summary"), S.op("ask_summary")
LIST, LIST_ALL = S.op("list_sessions"), S.op("list_sessions", user=None)
EVERY_SCOPE = {"k": "a", "user:k": "b", "app:k": "c"}
ONE, TWO, THREE = (S.append(said(n, text)) for n, text in enumerate(TOPICS[:3], 1))


def search(at: At, query: str = "tea", **fields: Any) -> Op:
    return at.op("search_memory", query=query, **fields)


def declare(contract: Contract, event: Event, *, lenient: bool) -> None:
    families = (_order, _state, _lifetime, _objects, _summaries, _memory, _ids, _aliasing, _values)
    for family in families:
        contract.examples(family)
    contract.example(CREATE, S.append(said(1, extra=dict(event.extras))), EVENTS)
    for part in event.native_parts:
        contract.example(CREATE, S.append(said(1) | {"parts": [{"native": part}]}), EVENTS)
    contract.example(CREATE, S.append(said(1, "")), EVENTS)
    contract.example(CREATE, S.op("append_many", count=12, at=1), EVENTS)
    if lenient:  # a runner reads the session once, and passes that object to each append
        message = said(1, "tea {n}") | {"id": "e{n}"}
        contract.example(CREATE, S.append(message, via="x"), check="cost")

    # State is merged into what is there, by each session and by those that share it.
    both = [CREATE, T.create()]
    contract.race([CREATE], [S.append(setting(1, {"a": 1}))], [S.append(setting(2, {"b": 2}))])
    for scope in ("user:", "app:"):
        contract.race(
            both, [S.append(setting(1, {f"{scope}a": 1}))], [T.append(setting(2, {f"{scope}b": 2}))]
        )
    if not lenient:  # not every framework keeps shared state, and that bug is to hide no other
        contract.example(T.create(), CREATE, S.append(setting(1, EVERY_SCOPE)), check="faults")
        contract.example(T.create(), S.create(EVERY_SCOPE), check="faults")
        contract.race([CREATE], [S.append(setting(1, EVERY_SCOPE))], [STATE])
        contract.race(both, [S.append(setting(1, EVERY_SCOPE))], [DELETE])


def _order() -> Iterator[Trace]:
    yield [CREATE, ONE, on("B", TWO), THREE, EVENTS, reopen(), EVENTS]
    # Whichever way a store sorts on ids, one of the first two shows it.
    for numbers, times in (((1, 2), (5, 5)), ((2, 1), (5, 5)), ((1, 2), (5, 4))):
        stamped = (S.append(said(n, at=at)) for n, at in zip(numbers, times, strict=True))
        yield [CREATE, *stamped, EVENTS]
    yield [CREATE, S.append(said(2, at=5.0001)), S.append(said(1, at=5.0002)), EVENTS]
    rising = [S.append(said(n, at=n)) for n in (1, 2, 3)]
    windows: list[Any] = [{"last": 0}, {"last": 2}, {"last": 9}, {"since": 2}, {"since": 4}]
    yield [CREATE, *rising, *(EVENTS | window for window in [*windows, {"since": 2, "last": 1}])]
    first = S.append(setting(1, {"k": 1}))
    yield [CREATE, ONE, ONE | {"retry": True}, EVENTS]
    yield [CREATE, first, S.append(setting(2, {"k": 2})), on("B", first | {"retry": True}), STATE]
    passing = S.append(setting(1, {"temp:k": 1}))
    yield [CREATE, passing, passing | {"retry": True}, EVENTS]
    yield [CREATE, T.create(), ONE, T.append(ONE["event"]), EVENTS, T.op("read_events")]
    yield [CREATE, S.append(said(1, partial=True, state={"k": 1})), EVENTS, STATE]


def _state() -> Iterator[Trace]:
    yield [S.create({"user:n": 1}), STATE]
    yield [CREATE, S.append(setting(1, {"app:n": 1})), STATE]
    for value in (True, None, {"a": [1]}):
        yield [CREATE, S.append(setting(1, {"user:n": value})), STATE]
    neighbours = (T, OTHER_USER, OTHER_APP)
    states = [on("B", at.op("read_state")) for at in (S, *neighbours)]
    creates = [at.create() for at in neighbours]
    yield [*creates, CREATE, S.append(setting(1, EVERY_SCOPE)), *states]
    yield [S.create(EVERY_SCOPE), *creates, *states, DELETE, states[1]]
    yield [S.create(EVERY_SCOPE), *(at.op("read_user_state") for at in (S, OTHER_USER, OTHER_APP))]
    yield [S.create(EVERY_SCOPE, show=True), T.create(show=True)]
    before, after = {"a": {"x": 1}, "b": 1, "c": 1, "d": 1}, {"a": {"y": 2}, "b": None, "c": True}
    yield [S.create(before), S.append(setting(1, after)), STATE]
    yield [S.create({"temp:a": 1}), S.append(setting(1, {"temp:b": 1, "k": 1})), STATE, EVENTS]
    yield [CREATE, S.op("set_state", state={"k": 1, "temp:k": 1}), STATE]
    poisoned = S.append(setting(1, {"k": "a", "user:k": "b"}), poison=True)
    yield [CREATE, poisoned, STATE, EVENTS, TWO, EVENTS]


def _values() -> Iterator[Trace]:
    """The second write makes a store merge the values of the first into its state again."""
    numbers = [n for n in (*everything_json()["all"], 2**53, -(2**53)) if repr(n) != "-0.0"]
    states = (
        {f"k{index}": number for index, number in enumerate(numbers)},
        {"k": 2**63, "n": 2**64 - 1},
        {"k": 10**30},
        {"k": -0.0},
        {"k": "a\0b"},
        {"k": '{"a": 1}', "n": "1", "a.b": "null", 'a"b': "\u2028", "": "\U0001f600"},
    )
    for state in states:
        yield [CREATE, S.append(setting(1, state)), S.append(setting(2, {"z": 1})), STATE, EVENTS]


def _lifetime() -> Iterator[Trace]:
    yield [CREATE, ONE, CREATE, EVENTS]
    yield [S.create({"k": 1}), ONE, DELETE, EVENTS, LIST, CREATE, EVENTS, STATE, ONE, EVENTS]
    yield [CREATE, ONE, on("B", DELETE), on("B", CREATE), EVENTS]
    yield [CREATE, OTHER_USER.create(), ONE, OTHER_USER.op("delete"), T.op("delete"), EVENTS]
    yield [T.create(), OTHER_USER.create(), OTHER_APP.create(), CREATE, LIST, on("B", LIST_ALL)]
    yield [CREATE, T.create(), At("a").create(), ONE, LIST | {"in_order": True}]
    yield [S.op("try_generated_ids")]


def _objects() -> Iterator[Trace]:
    """Session objects that the caller keeps, as a runner does for a whole turn."""
    x, held = {"via": "x"}, S.create(as_="x")
    yield [held, ONE | x, TWO | x, EVENTS]
    yield [CREATE, S.hold(), on("B", ONE), TWO | x, EVENTS]
    yield [held, S.append(setting(1, {"a": 1})), S.append(setting(2, {"b": 2}), **x), STATE]
    yield [held, ONE | x, DELETE, CREATE, TWO | x, EVENTS]
    yield [held, DELETE, ONE | x, CREATE, EVENTS]
    yield [CREATE, S.append(said(1, state={"k": 1, "temp:k": 2}), show=True)]
    yield [CREATE, S.append(said(1, at=1), show=True)]
    save = S.op("save", **x)
    yield [held, save, ONE | x, EVENTS]
    yield [held, S.append(said(1, at=1), **x), save, EVENTS]
    yield [held, S.append(setting(1, {"temp:k": 1}), **x), save, STATE]
    yield [held, ONE, save, EVENTS]


def _summaries() -> Iterator[Trace]:
    x, first, second = {"via": "x"}, S.summarise(1, "first"), S.summarise(1, "second")
    yield [CREATE, ONE, TWO, first, EVENTS, HISTORY, SUMMARY]
    yield [CREATE, ONE, S.summarise(0), TWO, THREE, second, on("B", HISTORY), SUMMARY, EVENTS]
    yield [CREATE, ONE, S.summarise(0), ASK, reopen(), ASK]
    yield [CREATE, ONE, S.summarise(0), DELETE, CREATE, ASK]
    yield [CREATE, ONE, S.summarise(0), DELETE, CREATE, SUMMARY, HISTORY]
    for at in (T, OTHER_USER):
        yield [CREATE, at.create(), ONE, S.summarise(0), at.op("read_summary")]
    yield [CREATE, ONE, S.summarise(0), ONE | {"retry": True}, EVENTS]
    yield [CREATE, ONE, S.hold(), on("B", TWO), S.summarise(0, **x), EVENTS, HISTORY]
    yield [CREATE, ONE, TWO, S.hold(), S.summarise(0, "second"), first | x, SUMMARY]
    yield [CREATE, ONE, S.hold(), DELETE, CREATE, S.summarise(0, **x), HISTORY]
    yield [CREATE, ONE, S.hold(), S.summarise(0, **x), EVENTS, HISTORY]
    yield [CREATE, ONE, S.hold(), S.summarise(0, **x), TWO | x, EVENTS]
    yield [S.create({"k": 1}), S.append(said(1, state={"n": 1})), S.summarise(0), STATE]
    call = said(2) | {"parts": [{"call": {"id": "c", "name": "f", "args": {}}}]}
    result = said(3) | {"parts": [{"result": {"id": "c", "name": "f", "response": {}}}]}
    yield [CREATE, ONE, S.append(call), S.append(result), S.summarise(1), EVENTS]


def _memory() -> Iterator[Trace]:
    others = [search(OTHER_USER), search(OTHER_APP)]
    yield [CREATE, ONE, REMEMBER, search(S), *others, REMEMBER, search(S)]
    yield [CREATE, ONE, REMEMBER, TWO, REMEMBER, search(S), search(S, "kyoto"), DELETE, search(S)]
    yield [CREATE, ONE, TWO, REMEMBER, search(S, limit=1), search(S, "kyoto", limit=1)]
    again = [T.create(), T.append(said(1, "more tea")), T.op("store_memory")]
    yield [CREATE, ONE, REMEMBER, *again, search(S), search(S, limit=1)]
    yield [CREATE, ONE, S.append(said(2, "tea")), REMEMBER, search(S), search(S, limit=1)]


def _ids() -> Iterator[Trace]:
    """In each pair, a careless store takes the second for the first."""
    separated = [(At("c", user=f"a{mark}b"), At(f"b{mark}c", user="a")) for mark in ":/"]
    separated += [(At(user="c", app=f"a{mark}b"), At(user=f"b{mark}c", app="a")) for mark in "/:"]
    for first, second in (*separated, *((At(user="ab"), At(user=f"a{mark}")) for mark in "*%")):
        yield [first.create(), second.op("read_events"), second.op("list_sessions")]
        yield [
            first.create(),
            first.append(said(1, "tea")),
            first.op("store_memory"),
            search(second),
        ]
    first, second = separated[-1]
    yield [first.create({"user:k": "a"}), second._replace(session="t").create(show=True)]


def _aliasing() -> Iterator[Trace]:
    careless = {"scribble": True}
    yield [S.create({"k": [1]}) | careless, STATE]
    yield [CREATE, S.append(setting(1, {"k": [1]})) | careless, STATE, EVENTS]
    yield [CREATE, S.append(setting(1, {"k": [1]})), EVENTS | careless, EVENTS]
    yield [S.create({"k": [1]}), STATE | careless, STATE]
    yield [S.create({"user:k": [1]}), STATE | careless, STATE]
