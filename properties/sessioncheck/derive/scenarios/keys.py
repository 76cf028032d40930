"""Scenarios that show whether keys are kept apart."""

import itertools
import re
from collections.abc import Iterator

from sessioncheck.derive.audit import Address, audit
from sessioncheck.derive.draft import Draft, Vocabulary
from sessioncheck.spec.context import Context
from sessioncheck.spec.ids import Id
from sessioncheck.spec.operation import Operation

#: Each comes before those that it matches as a prefix, as a pattern, or without regard to case.
_PATTERNS = ("a%", "a*", "a_c", "a", "abc", "A", "a:b", "a/b")


def among_neighbours(words: Vocabulary) -> Iterator[Draft]:
    """Each write to one thing, between older and newer ones."""
    for write in words.writes:
        for address in [words.home, *(a for a in words.neighbours() if len(a) > len(words.home))]:
            draft = Draft(words)
            for each in (*words.neighbours(2), words.home, *words.neighbours(3)[:1]):
                draft.furnish(2, each)
            made = [op for op in draft.steps if op["op"] == words.grow.name]
            draft.add(draft.usual(write, address)).audit(thorough=True)
            # What hung on the things that it removed must not come back with them.
            yield draft.add(*made).audit() if words.attachments else draft


def ids_like_patterns(words: Vocabulary) -> Iterator[Draft]:
    """The commonest ways in which ids are confused, in one trace for each part of the key."""
    for id in reversed(words.key):
        names = [name for name in _PATTERNS if id.accepts(name, Context({}))]
        if names and id.alike:
            yield _kept_apart(words, [{id: name} for name in names])


def alike_ids(words: Vocabulary, *, backwards: bool = False) -> Iterator[Draft]:
    """Each id has one family before any has two. An id comes before those that it may match."""
    step = -1 if backwards else 1
    for families in itertools.zip_longest(*(id.alike for id in reversed(words.key))):
        for id, names in zip(reversed(words.key), families, strict=True):
            if names:
                yield _kept_apart(
                    words, [{id: name} for name in sorted(names, key=_breadth)][::step]
                )
    for change in words.changes[3:] if words.home and not backwards else ():
        yield _changed_apart(words, list(words.home)[-1], change)
    for left, right in itertools.pairwise(words.key):
        for mark in left.separators:
            joined = [{left: "a", right: f"b{mark}c"}, {left: f"a{mark}b", right: "c"}]
            if right not in words.home:  # with nothing after it, the first id may pass for both
                joined = [{left: "a", right: "b"}, {left: f"a{mark}b"}]
            yield _kept_apart(words, joined[::step])


def _breadth(name: str) -> tuple[int, bool]:
    """Prefixes sort before the ids that they start, and patterns before those that they match."""
    return len(re.sub(r"[][*%]", "", name)), re.search(r"[_?\[]", name) is None


def _kept_apart(words: Vocabulary, ids: list[Address]) -> Draft:
    """All are written to. Then each is read, after those before it have been changed."""
    addresses = [words.home | each for each in ids]
    # Removing by prefix or by pattern may show only on what is below a neighbour.
    below = {id: id.name(1) for id in words.key if id not in words.home and id not in ids[-1]}
    draft = Draft(words)
    for address in addresses:
        draft.furnish(1, address)
        if below:
            draft.furnish(1, address | below)
    # The plainest read of each comes below.
    draft.steps += [op for op in audit(words.model, draft.steps) if op["op"] != words.reads[0].name]
    for address in addresses:
        draft.read(address)
        if below:
            draft.read(address | below)
        draft.add(*(draft.usual(change, address) for change in words.changes[1:3]))
    if not all(each.keys() <= words.home.keys() for each in ids):  # they may go with what is above
        for address in addresses:
            draft.fill(1, address)
        draft.add(*(draft.usual(change) for change in words.changes[1:3])).audit()
    return draft


def _changed_apart(words: Vocabulary, id: Id, change: Operation) -> Draft:
    """A rarer write on each of the ids that a prefix or a pattern would confuse."""
    addresses = [words.home | {id: name} for name in _PATTERNS if id.accepts(name, Context({}))]
    draft = Draft(words)
    for address in addresses:
        draft.furnish(2, address)
    for address in addresses:
        draft.read(address).add(draft.usual(change, address)).read(draft.addresses[-1])
    return draft
