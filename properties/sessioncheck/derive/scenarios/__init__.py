"""The fixed traces of the `sequential` check: each operation at each edge of its arguments."""

import heapq
import itertools
from collections.abc import Iterator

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
    rare = [write for write in words.writes if write not in common]
    # The kinds that have the most to try get a greater share.
    yield from _by_turns(
        (4, extreme_values(words, [words.grow], pools.EXTREMES)),
        (2, repeated_writes(words)),
        (1, round_sizes(words)),
        (1, odd_texts(words)),
        (2, conversations(words, common)),
        (4, boundaries(words, common, variants_of)),
        (1, forks(words)),
        (1, careless_callers(words)),
        (3, alike_ids(words)),
        (1, failures(words)),
        (1, among_neighbours(words)),
        (2, turns(words)),
        (3, boundaries(words, rare, Draft.small)),
        (1, extreme_values(words, [w for w in common if w is not words.grow], pools.EXTREMES)),
        (1, extreme_values(words, rare, pools.EXTREMES[:2])),
    )


def _by_turns(*kinds: tuple[int, Iterator[Draft]]) -> Iterator[Trace]:
    """Each kind gets calls in proportion to its share, so none waits long or is left out whole."""
    waiting = [(0.0, index) for index in range(len(kinds))]
    while waiting:
        had, index = heapq.heappop(waiting)
        share, drafts = kinds[index]
        if draft := next(drafts, None):
            yield draft.steps
            heapq.heappush(waiting, (had + count_calls(draft.steps) / share, index))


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
