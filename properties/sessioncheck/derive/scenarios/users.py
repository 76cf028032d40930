"""Scenarios in which each call is made on what belongs to another user, or to another thing."""

from collections.abc import Iterator

from sessioncheck.core.steps import Op, on
from sessioncheck.derive.draft import Draft, Vocabulary
from sessioncheck.derive.scenarios.made import cursors_of, next_page, short_first_pages
from sessioncheck.spec import users
from sessioncheck.spec.layouts import places_in
from sessioncheck.spec.made import MadeId
from sessioncheck.spec.operation import Operation


def as_other_users(words: Vocabulary) -> Iterator[Draft]:
    """The other has a thing of their own, so a check that they own something is not enough."""
    every = [each for each in (*words.reads, *words.writes) if _user_arguments(words, each)]
    if not every:
        return
    for other in (users.OTHER, *users.ALIKE):
        starts = [Draft(words).furnish(3)]
        if other == users.OTHER:
            starts.append(Draft(words).fill(0))
        for start in starts:
            theirs = start.copy().fill(1, words.sibling(2)).steps[len(start.steps) :]
            draft = start.add(*(_as(words, other, op) for op in theirs)).audit()
            for operation in every:
                draft.add(*_tries(draft, operation, other))
                if operation.kind == "write" and other == users.OTHER:
                    draft.read()
            reads = draft.copy().audit().steps[len(draft.steps) :]
            yield draft.add(*(on("B", _as(words, other, op)) for op in reads), *reads)


def across_things(words: Vocabulary) -> Iterator[Draft]:
    """A call names one thing, perhaps another user's own, and an id that was made in another."""
    of_the_key = {id.made.kind for id in words.key if isinstance(id, MadeId)}
    for operation in (*words.reads, *words.writes):
        kinds = {kind for each in operation.handed_back.values() for kind in places_in(each)}
        if words.key and kinds - words.model.made_by_reads - of_the_key:
            start = Draft(words).furnish(2)
            aimed = [op | start.aim(operation, words.sibling(2)) for op in start.small(operation)]
            ops = [*start.copy().fill(1, words.sibling(2)).steps[len(start.steps) :], *aimed]
            yield start.add(*(_as(words, users.OTHER, op) for op in ops)).audit()


def _tries(draft: Draft, operation: Operation, user: str) -> Iterator[Op]:
    """A read in pages is also tried with a cursor that the first user was given."""
    words = draft.vocabulary
    yield _as(words, user, draft.usual(operation))
    if cursors_of(operation):
        for first in short_first_pages(draft, operation)[:1]:
            yield from (first, _as(words, user, next_page(operation, first)))


def _user_arguments(words: Vocabulary, operation: Operation) -> list[str]:
    return [name for name, s in words.arguments[operation.name] if isinstance(s, users.User)]


def _as(words: Vocabulary, user: str, op: Op) -> Op:
    return op | dict.fromkeys(_user_arguments(words, words.model.operation(op)), user)
