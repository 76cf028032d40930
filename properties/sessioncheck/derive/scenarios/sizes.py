"""Scenarios with many values or many keys."""

from collections.abc import Iterator

from sessioncheck.core.steps import numbered
from sessioncheck.derive.draft import Draft, Vocabulary
from sessioncheck.derive.scenarios.arguments import variants_of
from sessioncheck.spec.ids import Id
from sessioncheck.spec.pools import PAST_A_HUNDRED, PAST_A_THOUSAND


def round_sizes(words: Vocabulary) -> Iterator[Draft]:
    """Just past 100 and 1,000 of everything."""
    for write in (write for write in words.writes if write.batch):
        draft = Draft(words).fill(0)
        yield used(draft.add(draft.counted(write, PAST_A_THOUSAND)), len(words.changes))
    draft = grown(words, PAST_A_HUNDRED)
    yield used(draft.add(numbered(draft.steps[-1], 0) | {"repeat": 1}), 3)
    for id in reversed(words.key):
        yield many_keys(words, id, PAST_A_HUNDRED)


def grown(words: Vocabulary, count: int) -> Draft:
    draft = Draft(words).fill(0)
    return draft.add(draft.usual(words.grow, template=True) | {"repeat": count})


def used(draft: Draft, changes: int) -> Draft:
    """Reads all and parts of it, and then changes it."""
    words = draft.vocabulary
    draft.audit(thorough=True)
    read = words.reads[0]
    draft.add(*(op for op in variants_of(draft, read) if len(op) > len(draft.usual(read))))
    for change in words.changes[:changes]:
        draft.add(draft.usual(change)).read(draft.addresses[-1], "B")
    return draft


def many_keys(words: Vocabulary, id: Id, count: int) -> Draft:
    draft, many = Draft(words), words.home | words.many(id)
    draft.add(draft.usual(words.create, many, template=True) | {"repeat": count})
    last = {each: numbered(name, count - 1) for each, name in many.items()}
    draft.fill(1, last).audit(thorough=True)
    for change in words.changes[1:]:
        draft.add(draft.usual(change))
    return draft.audit() if id not in words.home else draft
