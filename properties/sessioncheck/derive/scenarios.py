"""The fixed traces of the `sequential` check: each operation at each edge of its arguments."""

import itertools
import json
from collections.abc import Callable, Iterator, Sequence

from sessioncheck.core.steps import Op, Trace, numbered, on, reopen
from sessioncheck.derive.audit import Address
from sessioncheck.derive.draft import Draft, Vocabulary
from sessioncheck.spec import pools
from sessioncheck.spec.batch import POISON
from sessioncheck.spec.binding import Method
from sessioncheck.spec.context import parameters_of
from sessioncheck.spec.ids import Id, New
from sessioncheck.spec.operation import Operation
from sessioncheck.spec.scalars import Json, Text
from sessioncheck.spec.shapes import ListOf, Optional, Payload, Record, Shape

#: More than the usual pool of connections.
_FAILING_CALLS = 40
_MAX_TAKEN_BACK = 16
_MAX_SCRIBBLED = 12


def scenarios(words: Vocabulary) -> Iterator[Trace]:
    """The quickest first. Only the commonest writes get every variant: see `further_scenarios`."""
    common = list(dict.fromkeys([words.create, *words.changes]))
    drafts = itertools.chain(
        _reads(words),
        [_used(_grown(words, 12), len(words.changes))],
        _boundaries(words, common, _variants),
        _boundaries(words, [w for w in words.writes if w not in common], Draft.small),
        _conversations(words, common),
        _repeats(words),
        _forks(words),
        _values(words, common, pools.EXTREMES),
        _values(words, [w for w in words.writes if w not in common], pools.EXTREMES[:2]),
        _odd_texts(words),
        *(kind(words) for kind in (_neighbours, _careless_callers, _failures, _sizes, _turns)),
        _alike_ids(words),
    )
    return (draft.steps for draft in drafts)


def large_scenarios(words: Vocabulary) -> Iterator[Trace]:
    for id in reversed(words.key):
        yield _many_keys(words, id, 1030).steps
    if words.grow.batch:
        draft = Draft(words).fill(0)
        yield _used(draft.add(draft.counted(words.grow, 10_030) | {"each": 1000}), 1).steps
    else:
        yield _used(_grown(words, 1030), 1).steps
    for write in (w for w in words.writes if w.batch and w is not words.grow):
        draft = Draft(words).fill(0)
        yield _used(draft.add(draft.counted(write, 10_030)), 2).steps


def further_scenarios(words: Vocabulary) -> Iterator[Trace]:
    others = [write for write in words.writes if write not in (words.create, *words.changes)]
    drafts = itertools.chain(
        _boundaries(words, others, _variants),
        _conversations(words, others),
        _values(words, others, pools.EXTREMES[2:-1]),
        _pairs(words),
    )
    return (draft.steps for draft in drafts)


def _pairs(words: Vocabulary) -> Iterator[Draft]:
    """Each write after each other, with and without a look in between."""
    for first, second, looks in itertools.product(words.writes, words.writes, (False, True)):
        draft = Draft(words).fill(2)
        draft.add(draft.usual(first))
        if looks:
            draft.audit()
        yield draft.add(on("B", draft.usual(second, draft.addresses[-1]))).read_back()


def _reads(words: Vocabulary) -> Iterator[Draft]:
    """Every count and option of every read, on some, on little and on nothing."""
    for draft in (Draft(words).fill(5), Draft(words).fill(1), Draft(words)):
        yield draft.add(*(op for read in words.reads for op in _variants(draft, read)))


def _boundaries(
    words: Vocabulary, writes: list[Operation], variants: Callable[[Draft, Operation], list[Op]]
) -> Iterator[Draft]:
    """The same for writes, after which the store must work on."""
    for write in writes:
        for start in (Draft(words).fill(3), Draft(words)):
            for op in variants(start, write):
                yield start.copy().add(op).audit().fill(1).read()
        # Until nothing is left, and then from the start.
        draft = Draft(words).fill(2)
        for _ in range(3):
            draft.add(draft.usual(write)).read()
        draft.audit().fill(1).read()
        yield draft.add(draft.usual(write)).read_back()


def _variants(draft: Draft, operation: Operation) -> list[Op]:
    """At its small values, and at the edges of the arguments that hold nothing to be stored."""
    ops = draft.small(operation)
    for name, shape in draft.arguments(operation):
        if not _is_stored(shape):
            known = [op.get(name) for op in ops]
            ops += [op for op in draft.edges(operation, name) if op[name] not in known]
        elif isinstance(shape, ListOf) and not shape.least:
            ops.append(ops[0] | {name: []})
    return ops


def _neighbours(words: Vocabulary) -> Iterator[Draft]:
    """Each write to one thing, between older and newer ones."""
    for write in words.writes:
        for address in [words.home, *(a for a in words.neighbours() if len(a) > len(words.home))]:
            draft = Draft(words)
            for each in (*words.neighbours(2), words.home, *words.neighbours(3)[:1]):
                draft.fill(2, each)
            yield draft.add(draft.usual(write, address)).audit(thorough=True)


def conversation(draft: Draft, write: Operation, address: Address | None = None) -> list[Op]:
    """A stretch of a real one, a message at a time, if the write takes such values."""
    for _, name, shape in _stored_arguments(draft.vocabulary, [write]):
        element = shape.element if isinstance(shape, ListOf) else shape
        if isinstance(element, Payload):
            typical = element.typical(draft.model.traits.details)
            values = typical if element is shape else [[value] for value in typical]
            return [draft.usual(write, address) | {name: value} for value in values]
    return []


def _conversations(words: Vocabulary, writes: list[Operation]) -> Iterator[Draft]:
    """One through each write that takes it, and then under the other writes."""
    for write in words.writes:
        start = Draft(words) if write is words.create else Draft(words).fill(0)
        whole = singly = conversation(start, write)
        if singly and write.batch:
            field = write.batch[0]
            whole = [singly[0] | {field: [value for op in singly for value in op[field]]}]
        if singly and write is words.grow and write in writes:
            draft = start.copy()
            for op in singly:
                draft.add(op).audit(thorough=True)
            yield draft.add(
                *(op for read in words.reads for op in _variants(draft, read))
            ).read_back()
        elif singly and words.grow in writes:
            draft = start.copy()
            for op in whole:
                draft.add(op | draft.aim(write)).read(draft.addresses[-1])
            yield draft.read_back()
        for other in writes if singly and write is words.grow else ():
            told = start.copy().add(*whole)
            for op in _variants(told, other) if other is not write else [told.usual(write)]:
                yield _taken_back(told.copy().add(op).audit(), other, op)


def _taken_back(draft: Draft, write: Operation, op: Op) -> Draft:
    """Goes on with a write that gives back what it removes, until it gives nothing."""
    for _ in range(_MAX_TAKEN_BACK if not draft.arguments(write) else 0):
        if not isinstance(draft.answer(op), dict):
            break
        draft.add(op).read()
    return draft


def _forks(words: Vocabulary) -> Iterator[Draft]:
    """A write makes one thing out of another. Then each is changed, and the new one forked too."""
    for fork in words.writes:
        if not any(isinstance(shape, New) for shape in fork.arguments.values()):
            continue
        start = Draft(words).fill(3)
        made = start.add(start.usual(fork)).addresses[-1]
        for change, address in itertools.product([*words.changes[:2], fork], (made, words.home)):
            draft = start.copy().fill(1, address)
            for _ in range(3):
                draft.add(draft.usual(change, address))
            yield draft.audit()


def _repeats(words: Vocabulary) -> Iterator[Draft]:
    """The very same write again: at once, later, elsewhere, and after it was removed."""
    start = Draft(words).fill(0)
    op, other = start.usual(words.grow), start.usual(words.grow)
    yield (
        start.copy().add(op, op).read().add(other, on("B", op)).read().add(reopen(), op).read_back()
    )
    if batch := words.grow.batch:
        [one], [two] = op[batch[0]], other[batch[0]]
        yield start.copy().add(op | {batch[0]: [one, two, one, two, two]}).read_back()
    for name in (name for name, shape in words.arguments[words.grow.name] if _is_stored(shape)):
        draft = start.copy()
        for each in filter(words.model.is_possible, start.edges(words.grow, name)):
            if '"all"' in json.dumps(
                each
            ):  # it holds free-form JSON, whose keys may be in any order
                draft.add(each, each | {name: pools.keys_reversed(each[name])})
        yield draft.audit(thorough=True)
    for change in words.changes[1:]:
        draft = start.copy().add(op, other, op)
        yield draft.add(draft.usual(change)).read().fill(0).add(op).read_back()
    for address in words.neighbours():
        draft = start.copy().add(op).fill(0, address)
        yield draft.add(op | draft.aim(words.grow, address)).audit()


def _values(
    words: Vocabulary, writes: list[Operation], extremes: Sequence[pools.Extreme]
) -> Iterator[Draft]:
    """Every field of everything that is stored at each extreme, and then given back by a write."""
    possible = words.model.is_possible
    for extreme in extremes:
        for write, name, _ in _stored_arguments(words, writes):
            if extreme.is_bulky and write is not words.grow:
                continue
            draft = Draft(words).fill(0) if write is not words.create else Draft(words)
            for op in filter(
                possible, _refusable_apart(draft.edges(write, name, extreme), write, name)
            ):
                if write is words.grow:
                    draft.add(op)
                    continue
                # Each such write may replace what the one before it stored.
                address = (
                    words.sibling(len(draft.steps) % 90 + 1) if write is words.create else None
                )
                draft.add(op | draft.aim(write, address)).read(draft.addresses[-1])
            if extreme.is_bulky:
                yield draft.read()
                continue
            draft.read_back()
            for change in words.changes[1:] if write is words.grow else ():
                _taken_back(draft, change, draft.usual(change))
            yield draft


def _odd_texts(words: Vocabulary) -> Iterator[Draft]:
    for text in pools.ODD_TEXTS:
        draft = Draft(words).fill(1)
        if odd := with_text(draft, text):
            yield _used(draft.add(odd), 2)


def _refusable_apart(ops: list[Op], write: Operation, name: str) -> Iterator[Op]:
    """A store that refuses one value of a list must still be shown the others."""
    shape = write.arguments[name]
    for op in ops:
        if not isinstance(shape, ListOf) or not shape.is_refusable(op[name]):
            yield op
            continue
        for refusable in (False, True):
            yield op | {name: [v for v in op[name] if shape.element.is_refusable(v) == refusable]}


def with_text(draft: Draft, text: str) -> Op | None:
    """The usual write with that text in it, or else the first of its edges that has the text."""
    grow = draft.vocabulary.grow
    for name, shape in draft.arguments(grow):
        for op in draft.edges(grow, name, pools.Extreme([text])) if _is_stored(shape) else ():
            values = [[value] for value in op[name]] if isinstance(shape, ListOf) else [op[name]]
            for value in (value for value in values if _occurrences(text, value) == 1):
                return op | {name: value} if draft.model.is_possible(op | {name: value}) else None
    return None


def _occurrences(text: str, value: object) -> int:
    if isinstance(value, dict | list):
        inner = value.values() if isinstance(value, dict) else value
        return sum(_occurrences(text, each) for each in inner)
    return value == text


def _careless_callers(words: Vocabulary) -> Iterator[Draft]:
    """A caller changes what it has passed in or been given."""
    for operation in filter(can_scribble, (*words.writes, *words.reads)):
        draft = Draft(words).fill(0) if operation is not words.create else Draft(words)
        for write, name, _ in _stored_arguments(words, words.writes):
            if write is operation or (write is words.grow and operation is not words.create):
                careless = {"scribble": True} if write is operation else {}
                draft.add(*(op | careless for op in draft.edges(write, name)[-_MAX_SCRIBBLED:]))
        for op in (
            draft.small(operation)
            if operation.kind == "read" or not draft.arguments(operation)
            else ()
        ):
            draft.add(op | {"scribble": True}, op).add(reopen(), op | {"scribble": True}, op)
        yield draft.audit()


def can_scribble(operation: Operation) -> bool:
    native = operation.native
    if isinstance(native, Method):
        return native.of is None
    return ("scribble", "scribble") in parameters_of(native)


def _failures(words: Vocabulary) -> Iterator[Draft]:
    """A batch that fails halfway, and dozens of each call that fails, on one handle."""
    start = Draft(words).fill(1)
    failing = []
    for operation in (*words.writes, *words.reads):
        ops = [*_variants(start, operation), start.usual(operation, words.sibling(2))]
        failing += list(filter(start.fails, ops))[:1]
    for write in words.writes:
        if write.batch and not write.batch[1].atomic:
            field = write.batch[0]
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


def _sizes(words: Vocabulary) -> Iterator[Draft]:
    """Just past 100 and 1,000 of everything."""
    for write in (write for write in words.writes if write.batch):
        draft = Draft(words).fill(0)
        yield _used(draft.add(draft.counted(write, 1030)), len(words.changes))
    draft = _grown(words, 130)
    yield _used(draft.add(numbered(draft.steps[-1], 0) | {"repeat": 1}), 3)
    for id in reversed(words.key):
        yield _many_keys(words, id, 130)


def _grown(words: Vocabulary, count: int) -> Draft:
    draft = Draft(words).fill(0)
    return draft.add(draft.usual(words.grow, template=True) | {"repeat": count})


def _used(draft: Draft, changes: int) -> Draft:
    """Reads all and parts of it, and then changes it."""
    words = draft.vocabulary
    draft.audit(thorough=True)
    draft.add(
        *(
            op
            for op in _variants(draft, words.reads[0])
            if len(op) > len(draft.usual(words.reads[0]))
        )
    )
    for change in words.changes[:changes]:
        draft.add(draft.usual(change)).read(draft.addresses[-1], "B")
    return draft


def _many_keys(words: Vocabulary, id: Id, count: int) -> Draft:
    draft, many = Draft(words), words.home | words.many(id)
    draft.add(draft.usual(words.create, many, template=True) | {"repeat": count})
    last = {each: numbered(name, count - 1) for each, name in many.items()}
    draft.fill(1, last).audit(thorough=True)
    for change in words.changes[1:]:
        draft.add(draft.usual(change))
    return draft.audit() if id not in words.home else draft


def _turns(words: Vocabulary) -> Iterator[Draft]:
    """Handles A, B and A again each make a change, which shows what one remembers for too long."""
    changes: list[Sequence[Operation]] = [[change] for change in words.changes[:3]]
    # This one may leave the length as it was, which is all that a cache may look at.
    changes += [[change, words.grow] for change in words.changes[1:2]]
    for first, second, looks in itertools.product(changes, changes, (True, False)):
        draft = Draft(words)
        for number, third in enumerate(changes, 1):
            address = words.sibling(number)
            draft.fill(1, address)
            for handle, change in zip("ABA", (first, second, third), strict=True):
                for write in change:
                    if write is words.grow:
                        draft.fill(0, address)
                    draft.add(on(handle, draft.usual(write, address)))
                if looks:
                    draft.add(*words.model.audit(draft.steps[-1:], thorough=False))
            if not looks:
                draft.read(address)
            draft.read(address, "B")
        yield draft


def _alike_ids(words: Vocabulary) -> Iterator[Draft]:
    for id in words.key:
        yield from (_kept_apart(words, [{id: name} for name in names]) for names in id.alike)
    for left, right in itertools.pairwise(words.key):
        for mark in left.separators:
            joined = [{left: f"a{mark}b", right: "c"}, {left: "a", right: f"b{mark}c"}]
            if right not in words.home:  # with nothing after it, the first id may pass for both
                joined = [{left: f"a{mark}b"}, {left: "a", right: "b"}]
            yield _kept_apart(words, joined)


def _kept_apart(words: Vocabulary, ids: list[Address]) -> Draft:
    """Each is read before and after those like it are changed, from both ends of the list."""
    addresses = [words.home | each for each in ids]
    # Removing by prefix or by pattern may show only on what is below a neighbour.
    below = {id: id.name(1) for id in words.key if id not in words.home and id not in ids[-1]}
    draft = Draft(words)
    for order in (addresses, addresses[::-1]):
        for address in addresses:
            draft.fill(1, address)
            if below:
                draft.fill(1, address | below)
        if order is addresses:
            draft.audit()
        for address in order:
            draft.read(address)
            if below:
                draft.read(address | below)
            draft.add(*(draft.usual(change, address) for change in words.changes[1:3]))
    if not ids[-1].keys() <= words.home.keys():  # they are all below one thing, and may go with it
        for address in addresses:
            draft.fill(1, address)
        draft.add(*(draft.usual(change) for change in words.changes[1:3])).audit()
    return draft


def _stored_arguments(
    words: Vocabulary, writes: list[Operation]
) -> Iterator[tuple[Operation, str, Shape]]:
    for write in writes:
        for name, shape in words.arguments[write.name]:
            if _is_stored(shape):
                yield write, name, shape.shape if isinstance(shape, Optional) else shape


def _is_stored(shape: Shape) -> bool:
    """Whether it is data for the store to keep, as against a count or an option."""
    if isinstance(shape, Optional):
        return _is_stored(shape.shape)
    return isinstance(shape, Payload | ListOf | Record | Text | Json)
