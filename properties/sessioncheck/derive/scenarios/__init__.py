"""The fixed traces of the `sequential` check: each operation at each edge of its arguments."""

import itertools
from collections.abc import Iterator, Sequence

from sessioncheck.core.steps import Trace
from sessioncheck.core.streams import interleaved
from sessioncheck.derive.draft import Draft, Vocabulary
from sessioncheck.derive.scenarios.arguments import variants_of
from sessioncheck.derive.scenarios.calls import (
    alternating_handles,
    boundaries,
    every_read,
    failures,
    forks,
    pairs_of_writes,
    repeated_writes,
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
from sessioncheck.spec.pools import PAST_A_THOUSAND, PAST_TEN, PAST_TEN_THOUSAND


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
    yield used(grown(words, PAST_TEN), len(words.changes)).steps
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
        alternating_handles(words),
        as_other_users(words),
        across_things(words),
        walks(words),
        new_ids(words),
        boundaries(words, rare, Draft.small),
        extreme_values(words, [w for w in common if w is not words.grow], pools.EXTREMES),
        extreme_values(words, rare, pools.EXTREMES[:2]),
    ]
    yield from _in_equal_shares(words, [*map(_steps, kinds), *examples])


def _steps(drafts: Iterator[Draft]) -> Iterator[Trace]:
    return (draft.steps for draft in drafts)


def _in_equal_shares(words: Vocabulary, kinds: Sequence[Iterator[Trace]]) -> Iterator[Trace]:
    return interleaved([(1, kind) for kind in kinds], words.model.cost_of)


def large_scenarios(words: Vocabulary) -> Iterator[Trace]:
    for id in reversed(words.key):
        yield many_keys(words, id, PAST_A_THOUSAND).steps
    if words.grow.batch:
        draft = Draft(words).fill(0)
        draft.add(draft.counted(words.grow, PAST_TEN_THOUSAND) | {"each": 1000})
        yield used(draft, 1).steps
    else:
        yield used(grown(words, PAST_A_THOUSAND), 1).steps
    for write in (w for w in words.writes if w.batch and w is not words.grow):
        draft = Draft(words).fill(0)
        yield used(draft.add(draft.counted(write, PAST_TEN_THOUSAND)), 2).steps


def further_scenarios(words: Vocabulary) -> Iterator[Trace]:
    others = [write for write in words.writes if write not in (words.create, *words.changes)]
    kinds = [
        boundaries(words, others, variants_of),
        conversations(words, others),
        extreme_values(words, others, pools.EXTREMES[2:-1]),
        pairs_of_writes(words),
        alternating_handles(words, returning=False),
        alike_ids(words, backwards=True),
    ]
    return _in_equal_shares(words, list(map(_steps, kinds)))
