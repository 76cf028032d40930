"""Decides whether a history of overlapping calls is linearizable against any model.

The search is Wing and Gong's, with Lowe's memo of (calls done, state) pairs. Calls with
different keys are independent, so each key is searched on its own.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Generator, Hashable, Iterable, Sequence
from typing import Generic, Literal, NamedTuple, TypeVar

import attrs

In = TypeVar("In")
Out = TypeVar("Out")
State = TypeVar("State", bound=Hashable)

#: The search of one key gives way to that of the next after so many nodes.
_NODES_PER_TURN = 256


class Call(NamedTuple, Generic[In, Out]):
    """Calls overlap unless one ends strictly before the other starts."""

    op: In
    outcome: Out
    start: int
    end: int
    #: Calls that share this are the parts of one, and take effect in the order of the history.
    chain: Hashable = None
    #: Something struck it, so it may fail, having done any part of its work.
    is_struck: bool = False


def overlaps(call: Call[In, Out], others: Iterable[Call[In, Out]]) -> bool:
    """A call does not overlap itself, or an edited copy of itself."""
    rivals = (o for o in others if (o.start, o.end) != (call.start, call.end))
    return any(o.start <= call.end and call.start <= o.end for o in rivals)


@attrs.frozen
class Verdict(Generic[In, Out, State]):
    status: Literal["linearizable", "not linearizable", "undecided"]
    #: If it is not: the call at which the longest valid order ends, and the state there.
    stuck: tuple[Call[In, Out], State] | None = None


def check(
    history: Iterable[Call[In, Out]],
    initial: Sequence[State],
    step: Callable[[State, Call[In, Out]], Iterable[State]],
    key: Callable[[In], Hashable] = lambda op: None,
    *,
    max_nodes: int,
) -> Verdict[In, Out, State]:
    """`step` gives the states that a call can lead to, and none if its outcome is impossible."""
    nodes = 0
    by_key = defaultdict(list)
    for call in history:
        by_key[key(call.op)].append(call)
    # The keys take turns, so that one that is hard to decide cannot hide one that plainly fails.
    searches = deque(_search(calls, initial, step) for calls in by_key.values())
    while searches:
        try:
            next(searches[0])
        except StopIteration as finished:
            if finished.value is not None:
                return Verdict("not linearizable", finished.value)
            searches.popleft()
        else:
            nodes += _NODES_PER_TURN
            if nodes > max_nodes:
                return Verdict("undecided")
            searches.rotate(-1)
    return Verdict("linearizable")


def end_states(
    history: Iterable[Call[In, Out]],
    initial: Sequence[State],
    step: Callable[[State, Call[In, Out]], Iterable[State]],
) -> list[State]:
    """Every state in which a valid order ends.

    All orders are tried, so the history must be short.
    """
    ends: list[State] = []
    for _ in _search(list(history), initial, step, ends):
        pass
    return ends


def _search(
    calls: list[Call[In, Out]],
    initial: Sequence[State],
    step: Callable[[State, Call[In, Out]], Iterable[State]],
    ends: list[State] | None = None,
) -> Generator[None, None, tuple[Call[In, Out], State] | None]:
    calls = sorted(calls, key=lambda call: call.start)
    everything = (1 << len(calls)) - 1
    stack = [(0, state) for state in initial]
    seen = set(stack)
    candidates: dict[int, list[int]] = {}
    deepest, stuck = -1, None
    nodes = 0
    while stack:
        done, state = stack.pop()
        if done == everything:
            if ends is None:
                return None
            ends.append(state)
        if done not in candidates:
            candidates[done] = _may_go_next(calls, done)
        for index in candidates[done]:
            successors = [(done | 1 << index, after) for after in step(state, calls[index])]
            if not successors and done.bit_count() >= deepest:
                deepest, stuck = done.bit_count(), (calls[index], state)
            for node in successors:
                if node not in seen:
                    seen.add(node)
                    stack.append(node)
        nodes += 1
        if nodes % _NODES_PER_TURN == 0:
            yield
    return stuck


def _may_go_next(calls: list[Call[In, Out]], done: int) -> list[int]:
    """The calls that no other pending call precedes. The first to end is last, so tried first."""
    found, first_end = [], float("inf")
    chains: set[Hashable] = set()
    first_pending = (~done & (done + 1)).bit_length() - 1  # the lowest bit that is not set
    for index in range(first_pending, len(calls)):
        if calls[index].start > first_end:
            break
        if not done >> index & 1 and calls[index].chain not in chains:
            found.append(index)
            if calls[index].chain is not None:
                chains.add(calls[index].chain)
            first_end = min(first_end, calls[index].end)
    return sorted(found, key=lambda index: -calls[index].end)
