"""The small programs that are interrupted, raced and enumerated."""

from sessioncheck.contract import Race
from sessioncheck.contracts.service.ops import At, said, setting
from sessioncheck.contracts.service.probes import (
    CREATE,
    DELETE,
    EVENTS,
    ONE,
    OTHER_USER,
    REMEMBER,
    STATE,
    TWO,
    S,
    T,
)
from sessioncheck.steps import Op, Trace
from sessionspec.service.values import Key, World

_EVERY_SCOPE = {"k": "a", "user:k": "b", "app:k": "c"}


def scenes(lenient: bool) -> list[Trace]:
    # Not every framework keeps shared state, and that bug is to hide no other.
    shared = {"k": "a"} if lenient else _EVERY_SCOPE
    return [
        [T.create(), CREATE, S.append(setting(1, shared))],
        [T.create(), S.create(shared)],
        [CREATE, ONE, DELETE],
        [CREATE, ONE, TWO],
        [CREATE, ONE, S.summarise(0)],
        [CREATE, ONE, REMEMBER],
        [S.create(shared)],
        [CREATE, ONE, DELETE, S.create(shared)],
        [CREATE, ONE, REMEMBER, TWO, REMEMBER],
        [CREATE, ONE, S.summarise(0, "first"), TWO, S.summarise(0, "second")],
    ]


def _set(at: At, number: int, name: str) -> Op:
    return at.append(setting(number, {name: f"v{number}"}))


def races(lenient: bool) -> list[Race]:
    """A framework promises nothing about concurrent calls, so only loss and doubling count."""
    both, again = [CREATE, T.create()], S.append(said(1, at=1), retry=True)
    lossy = [
        Race([CREATE], [[ONE], [TWO]]),
        Race([CREATE], [[_set(S, 1, "a")], [_set(S, 2, "b")]]),
        Race(both, [[_set(S, 1, "user:a")], [_set(T, 2, "user:b")]]),
        Race(both, [[_set(S, 1, "app:a")], [_set(T, 2, "app:b")]]),
        Race([], [[CREATE], [T.create()]]),
    ]
    if lenient:
        return lossy
    whole = S.append(setting(1, _EVERY_SCOPE))
    return [
        Race([CREATE], [[_set(S, 1, "user:k")], [_set(S, 2, "user:k")]]),
        Race([CREATE], [[again], [again]]),
        Race([], [[S.create({"k": 1, "user:k": 1})], [S.create({"k": 2, "user:k": 2})]]),
        Race([CREATE], [[whole], [STATE]]),
        Race([CREATE, ONE], [[REMEMBER], [REMEMBER]]),
        Race(both, [[whole], [DELETE]]),
        Race([CREATE, ONE], [[S.summarise(0, "first")], [S.summarise(0, "second")]]),
        *lossy,
        Race([CREATE], [[whole], [TWO]]),
        Race([CREATE, ONE], [[S.summarise(0)], [TWO]]),
        Race([CREATE, ONE], [[DELETE], [EVENTS]]),
        Race(both, [[whole], [EVENTS, T.op("read_state")]]),
        Race([CREATE, ONE], [[DELETE, CREATE], [TWO]]),
        # A read that shows the later of two writes, to whatever scope, shows the earlier too.
        Race(
            [CREATE, OTHER_USER.create()],
            [[STATE], [_set(S, 1, "k"), _set(OTHER_USER, 2, "app:k")]],
        ),
    ]


def alphabet(world: World, lenient: bool) -> list[Op]:
    """Ids and values follow from the state, so that equal states have equal futures."""
    session = world.sessions.get(Key(S.app, S.user, S.session))
    if session is None:
        return [CREATE] if lenient else [CREATE, S.create({"user:k": 0}), ONE, DELETE]
    number = len(session.all_events) + 1
    steps = [S.append(said(number, "tea", state={"k": number})), DELETE, S.summarise(1), REMEMBER]
    if lenient:
        return [*steps, S.append(said(number, "tea"), via="x")]
    retry = S.append(said(1, "tea", state={"k": 1}), retry=True)
    return [*steps, retry, _set(S, number, "user:k"), _set(T, 1, "app:k"), S.summarise(0)]
