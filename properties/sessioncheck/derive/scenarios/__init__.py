"""The fixed traces of the `sequential` check: each operation at each edge of its arguments."""

import heapq
import itertools
import json
from collections.abc import Iterator

from sessioncheck.core.steps import Trace, count_calls, operations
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

#: So many take a store about as long as one plain call does.
_ENTRIES_A_CALL, _CHARACTERS_A_CALL = 10, 5000


def scenarios(words: Vocabulary) -> Iterator[Trace]:
    """Only the commonest writes get every variant: see `further_scenarios`."""
    common = list(dict.fromkeys([words.create, *words.changes]))
    yield from (draft.steps for draft in every_read(words))
    yield used(grown(words, 12), len(words.changes)).steps
    rare = [write for write in words.writes if write not in common]
    yield from _by_turns(
        extreme_values(words, [words.grow], pools.EXTREMES),
        repeated_writes(words),
        round_sizes(words),
        odd_texts(words),
        conversations(words, common),
        boundaries(words, common, variants_of),
        forks(words),
        careless_callers(words),
        alike_ids(words),
        failures(words),
        among_neighbours(words),
        turns(words),
        boundaries(words, rare, Draft.small),
        extreme_values(words, [w for w in common if w is not words.grow], pools.EXTREMES),
        extreme_values(words, rare, pools.EXTREMES[:2]),
    )


def _by_turns(*kinds: Iterator[Draft]) -> Iterator[Trace]:
    """Each kind gets as much work as the others, so none waits long or is left out whole."""

    def with_work_so_far(drafts: Iterator[Draft]) -> Iterator[tuple[float, Trace]]:
        work = 0.0
        for draft in drafts:
            work += _work_in(draft)
            yield work, draft.steps

    merged = heapq.merge(*map(with_work_so_far, kinds), key=lambda each: each[0])
    return (steps for _, steps in merged)


def _work_in(draft: Draft) -> float:
    """Roughly, in calls."""
    entries = sum(map(draft.model.size, operations(draft.steps)))
    characters = len(json.dumps(draft.steps))
    return count_calls(draft.steps) + entries / _ENTRIES_A_CALL + characters / _CHARACTERS_A_CALL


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
