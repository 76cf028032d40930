"""Scenarios about the order of calls: boundaries, repeats, forks, failures and handles."""

import itertools
import json
from collections.abc import Callable, Iterator, Sequence

from sessioncheck.core.steps import Op, on, reopen
from sessioncheck.derive.audit import audit
from sessioncheck.derive.draft import Draft, Vocabulary
from sessioncheck.derive.scenarios.arguments import is_stored, variants_of
from sessioncheck.spec import pools
from sessioncheck.spec.batch import POISON
from sessioncheck.spec.ids import New
from sessioncheck.spec.operation import Operation
from sessioncheck.spec.shapes import Optional

#: More than the usual pool of connections.
_FAILING_CALLS = 40
#: Two options are tried together at so many edges of each, since the pairs multiply.
_EDGES_TOGETHER = 3


def every_read(words: Vocabulary) -> Iterator[Draft]:
    """Every count and option of every read, on some, on little and on nothing."""
    for draft in (Draft(words).furnish(5), Draft(words).fill(1), Draft(words)):
        yield draft.add(*(op for read in words.reads for op in variants_of(draft, read)))
    draft = Draft(words).furnish(5)
    if together := [op for read in words.reads for op in _options_together(draft, read)]:
        yield draft.add(*together)


def _options_together(draft: Draft, read: Operation) -> Iterator[Op]:
    """Each two at a few of their edges, and any more at their usual values."""
    usual = draft.usual(read)
    options = {
        name: [op[name] for op in draft.edges(read, name)]
        for name, shape in draft.arguments(read)
        if isinstance(shape, Optional)
    }
    for names in itertools.combinations(options, 2):
        edges = (options[name][:_EDGES_TOGETHER] for name in names)
        yield from (
            usual | dict(zip(names, each, strict=True)) for each in itertools.product(*edges)
        )
    small = {name: op[name] for op in draft.small(read) for name in options if name in op}
    for size in range(3, len(small) + 1):
        yield from (usual | dict(each) for each in itertools.combinations(small.items(), size))


def boundaries(
    words: Vocabulary, writes: list[Operation], variants: Callable[[Draft, Operation], list[Op]]
) -> Iterator[Draft]:
    """The same for writes, after which the store must work on. Each has one before any has two."""
    rounds = itertools.zip_longest(*(_boundaries_of(words, write, variants) for write in writes))
    return filter(None, itertools.chain.from_iterable(rounds))


def _boundaries_of(
    words: Vocabulary, write: Operation, variants: Callable[[Draft, Operation], list[Op]]
) -> Iterator[Draft]:
    # Until nothing is left, and then from the start.
    draft = Draft(words).fill(2)
    for _ in range(3):
        draft.add(draft.usual(write)).read()
    draft.audit().fill(1).read()
    yield draft.add(draft.usual(write)).read_back()
    for start in (Draft(words).furnish(3), Draft(words)):
        for op in variants(start, write):
            yield start.copy().add(op).audit().fill(1).read()


def pairs_of_writes(words: Vocabulary) -> Iterator[Draft]:
    """Each write after each other, with and without a look in between."""
    for first, second, looks in itertools.product(words.writes, words.writes, (False, True)):
        draft = Draft(words).fill(2)
        draft.add(draft.usual(first))
        if looks:
            draft.audit()
        yield draft.add(on("B", draft.usual(second, draft.addresses[-1]))).read_back()


def forks(words: Vocabulary) -> Iterator[Draft]:
    """A write makes one thing out of another. Then each is changed, and the new one forked too."""
    for fork in words.writes:
        if not any(isinstance(shape, New) for shape in fork.arguments.values()):
            continue
        start = Draft(words).furnish(3)
        made = start.add(start.usual(fork)).addresses[-1]
        changes = dict.fromkeys([*words.changes, fork])
        for change, address in itertools.product(changes, (made, words.home)):
            draft = start.copy().fill(1, address)
            for _ in range(3):
                draft.add(draft.usual(change, address))
            yield draft.audit()


def repeated_writes(words: Vocabulary) -> Iterator[Draft]:
    """The very same write again: at once, later, elsewhere, and after it was removed."""
    start = Draft(words).fill(0)
    op, other = start.usual(words.grow), start.usual(words.grow)
    yield (
        start.copy().add(op, op).read().add(other, on("B", op)).read().add(reopen(), op).read_back()
    )
    if batch := words.grow.batch:
        [one], [two] = op[batch.name], other[batch.name]
        yield start.copy().add(op | {batch.name: [one, two, one, two, two]}).read_back()
    for name in (name for name, shape in words.arguments[words.grow.name] if is_stored(shape)):
        draft = start.copy()
        for each in filter(words.model.is_possible, start.edges(words.grow, name)):
            # That key is of `everything_json`, which is free-form, so its keys may be in any order.
            if '"all"' in json.dumps(each):
                draft.add(each, each | {name: pools.keys_reversed(each[name])})
        yield draft.audit(thorough=True)
    for change in words.changes[1:]:
        draft = start.copy().add(op, other, op)
        yield draft.add(draft.usual(change)).read().fill(0).add(op).read_back()
    for address in words.neighbours():
        draft = start.copy().add(op).fill(0, address)
        again = op | draft.aim(words.grow, address)
        yield draft.copy().add(again).audit()
        # What is below a thing may go with it, and must then be forgotten as wholly.
        for change in words.changes[1:3] if len(address) > len(words.home) else ():
            yield draft.copy().add(again, draft.usual(change), again).audit()


def failures(words: Vocabulary) -> Iterator[Draft]:
    """A batch that fails halfway, and dozens of each call that fails, on one handle."""
    start = Draft(words).fill(1)
    failing = []
    for operation in (*words.writes, *words.reads):
        ops = [*variants_of(start, operation), start.usual(operation, words.sibling(2))]
        failing += list(filter(start.fails, ops))[:1]
    for write in words.writes:
        if field := write.divisible_batch:
            first, middle, last = (start.usual(write)[field][0] for _ in range(3))
            if isinstance(middle, dict):
                op = start.usual(write)
                draft = start.copy().add(op | {field: [first, middle | POISON, last]}).read()
                yield draft.fill(1).read_back()
                # A store may also take such a value or leave it out, so each call is looked at.
                draft = start.copy()
                for _ in range(_FAILING_CALLS):
                    draft.add(op | {field: [draft.usual(write)[field][0] | POISON]}).read()
                yield draft.fill(1).read()
    for op in failing:
        yield start.copy().add(op | {"repeat": _FAILING_CALLS}).fill(1).audit()


def alternating_handles(words: Vocabulary, *, returning: bool = True) -> Iterator[Draft]:
    """Handles A, B and A again each make a change, which shows what one remembers for too long.

    If A is `returning`, its second change is like its first. Otherwise it is each of the others.
    """
    changes: list[Sequence[Operation]] = [[change] for change in words.changes[:3]]
    # This one may leave the length as it was, which is all that a cache may look at.
    changes += [[change, words.grow] for change in words.changes[1:2]]
    for first, second, looks in itertools.product(changes, changes, (True, False)):
        draft = Draft(words)
        thirds = [first] if returning else [change for change in changes if change is not first]
        for number, third in enumerate(thirds, 1):
            address = words.sibling(number)
            draft.fill(1, address)
            for handle, change in zip("ABA", (first, second, third), strict=True):
                for write in change:
                    if write is words.grow:
                        draft.fill(0, address)
                    draft.add(on(handle, draft.usual(write, address)))
                if looks:
                    draft.add(*audit(words.model, draft.steps[-1:], thorough=False))
            if not looks:
                draft.read(address)
            draft.read(address, "B")
        yield draft
