"""The fixed traces of the `sequential` check: each operation at each edge of its arguments."""

import heapq
import itertools
from collections.abc import Iterator, Sequence

from sessioncheck.core.steps import Trace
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
from sessioncheck.derive.scenarios.keys import alike_ids, among_neighbours, ids_like_patterns
from sessioncheck.derive.scenarios.made import new_ids, walks
from sessioncheck.derive.scenarios.sizes import grown, many_keys, round_sizes, used
from sessioncheck.derive.scenarios.users import across_things, as_other_users
from sessioncheck.derive.scenarios.values import (
    careless_callers,
    conversations,
    extreme_values,
    odd_texts,
)
from sessioncheck.spec import pools


def scenarios(words: Vocabulary, examples: Sequence[Iterator[Trace]]) -> Iterator[Trace]:
    """The minimum. Only the commonest writes get every variant: see `further_scenarios`.

    Each list of the contract's own `examples` is one more kind.
    """
    common = list(dict.fromkeys([words.create, *words.changes]))
    rare = [write for write in words.writes if write not in common]
    reads = _steps(every_read(words))
    yield from itertools.islice(reads, 1)
    yield from _steps(ids_like_patterns(words))
    for kind in examples:
        yield from itertools.islice(kind, 1)
    yield from reads
    yield used(grown(words, 12), len(words.changes)).steps
    kinds = [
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
        as_other_users(words),
        across_things(words),
        walks(words),
        new_ids(words),
        boundaries(words, rare, Draft.small),
        extreme_values(words, [w for w in common if w is not words.grow], pools.EXTREMES),
        extreme_values(words, rare, pools.EXTREMES[:2]),
    ]
    yield from _by_turns(words, [*map(_steps, kinds), *examples])


def _steps(drafts: Iterator[Draft]) -> Iterator[Trace]:
    return (draft.steps for draft in drafts)


def _by_turns(words: Vocabulary, kinds: Sequence[Iterator[Trace]]) -> Iterator[Trace]:
    """Each kind gets as many calls as the others, so none waits long."""

    def with_calls_so_far(traces: Iterator[Trace]) -> Iterator[tuple[float, Trace]]:
        calls = 0
        for steps in traces:
            calls += words.model.cost_of(steps)
            yield calls, steps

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
    kinds = [
        boundaries(words, others, variants_of),
        conversations(words, others),
        extreme_values(words, others, pools.EXTREMES[2:-1]),
        pairs_of_writes(words),
        turns(words, returning=False),
        alike_ids(words, backwards=True),
    ]
    return _by_turns(words, list(map(_steps, kinds)))
