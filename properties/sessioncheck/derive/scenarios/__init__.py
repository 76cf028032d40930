"""The fixed traces of the `sequential` check: each operation at each edge of its arguments."""

import heapq
import itertools
from collections.abc import Iterable, Iterator

from sessioncheck.core.steps import Trace, count_calls
from sessioncheck.derive.draft import Draft, Vocabulary
from sessioncheck.derive.scenarios.arguments import variants_of
from sessioncheck.derive.scenarios.calls import (
    boundaries,
    every_read,
    failures,
    forks,
    pairs_of_writes,
    repeated_writes,
    turns,
)
from sessioncheck.derive.scenarios.keys import alike_ids, among_neighbours
from sessioncheck.derive.scenarios.sizes import grown, many_keys, round_sizes, used
from sessioncheck.derive.scenarios.values import (
    careless_callers,
    conversations,
    extreme_values,
    odd_texts,
)
from sessioncheck.spec import pools


def scenarios(words: Vocabulary) -> Iterator[Trace]:
    """Only the commonest writes get every variant: see `further_scenarios`."""
    common = list(dict.fromkeys([words.create, *words.changes]))
    yield from (draft.steps for draft in every_read(words))
    yield used(grown(words, 12), len(words.changes)).steps
    yield from _by_turns(
        boundaries(words, common, variants_of),
        boundaries(words, [w for w in words.writes if w not in common], Draft.small),
        conversations(words, common),
        repeated_writes(words),
        forks(words),
        extreme_values(words, common, pools.EXTREMES),
        extreme_values(words, [w for w in words.writes if w not in common], pools.EXTREMES[:2]),
        odd_texts(words),
        *(
            kind(words)
            for kind in (among_neighbours, careless_callers, failures, round_sizes, turns)
        ),
        alike_ids(words),
    )


def _by_turns(*kinds: Iterable[Draft]) -> Iterator[Trace]:
    """Each kind gets as many calls as the others, so none waits long or is left out whole."""

    def with_calls_so_far(drafts: Iterable[Draft]) -> Iterator[tuple[int, Trace]]:
        calls = 0
        for draft in drafts:
            calls += count_calls(draft.steps)
            yield calls, draft.steps

    merged = heapq.merge(*map(with_calls_so_far, kinds), key=lambda each: each[0])
    return (steps for _, steps in merged)


def large_scenarios(words: Vocabulary) -> Iterator[Trace]:
    for id in reversed(words.key):
        yield many_keys(words, id, 1030).steps
    if words.grow.batch:
        draft = Draft(words).fill(0)
        yield used(draft.add(draft.counted(words.grow, 10_030) | {"each": 1000}), 1).steps
    else:
        yield used(grown(words, 1030), 1).steps
    for write in (w for w in words.writes if w.batch and w is not words.grow):
        draft = Draft(words).fill(0)
        yield used(draft.add(draft.counted(write, 10_030)), 2).steps


def further_scenarios(words: Vocabulary) -> Iterator[Trace]:
    others = [write for write in words.writes if write not in (words.create, *words.changes)]
    drafts = itertools.chain(
        boundaries(words, others, variants_of),
        conversations(words, others),
        extreme_values(words, others, pools.EXTREMES[2:-1]),
        pairs_of_writes(words),
    )
    return (draft.steps for draft in drafts)
