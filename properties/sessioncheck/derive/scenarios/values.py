"""Scenarios about what is stored: real conversations, extreme values and careless callers."""

from collections.abc import Iterator, Sequence

from sessioncheck.core.steps import Op, reopen
from sessioncheck.derive.audit import Address
from sessioncheck.derive.draft import Draft, Vocabulary
from sessioncheck.derive.scenarios.arguments import (
    can_scribble,
    is_stored,
    stored_arguments,
    variants_of,
)
from sessioncheck.derive.scenarios.made import in_small_pages
from sessioncheck.derive.scenarios.sizes import used
from sessioncheck.spec import pools
from sessioncheck.spec.operation import Operation
from sessioncheck.spec.payload import Payload
from sessioncheck.spec.shapes import ListOf

#: These keep a scenario short: the values that it removes one by one, those that its caller
#: changes afterwards, and the things that it makes.
_MAX_TAKEN_BACK, _MAX_SCRIBBLED, _MAX_SIBLINGS = 16, 12, 90


def conversation(draft: Draft, write: Operation, address: Address | None = None) -> list[Op]:
    """A stretch of a real one, a message at a time, if the write takes such values."""
    for _, name, shape in stored_arguments(draft.vocabulary, [write]):
        element = shape.element if isinstance(shape, ListOf) else shape
        if isinstance(element, Payload):
            typical = element.typical(draft.model.traits.details)
            values = typical if element is shape else [[value] for value in typical]
            return [draft.usual(write, address) | {name: value} for value in values]
    return []


def conversations(words: Vocabulary, writes: list[Operation]) -> Iterator[Draft]:
    """One through each write that takes it, and then under the other writes."""
    for write in words.writes:
        start = _ready_for(words, write)
        whole = singly = conversation(start, write)
        if not singly:
            continue
        if write.batch:
            field = write.batch.name
            whole = [singly[0] | {field: [value for op in singly for value in op[field]]}]
        if words.grow in writes:
            draft = start.copy()
            if write is words.grow:
                for op in singly:
                    draft.add(op).audit(thorough=True)
                draft.add(*(op for read in words.reads for op in variants_of(draft, read)))
            else:
                for op in whole:
                    draft.add(op | draft.aim(write)).read(draft.addresses[-1])
            yield draft.read_back()
        if write is words.grow:
            for other in writes:
                told = start.copy().add(*whole)
                for op in [told.usual(write)] if other is write else variants_of(told, other):
                    yield taken_back(told.copy().add(op).audit(), other, op)


def taken_back(draft: Draft, write: Operation, op: Op) -> Draft:
    """Goes on with a write that gives back what it removes, until it gives nothing."""
    if draft.arguments(write):
        return draft
    for _ in range(_MAX_TAKEN_BACK):
        if not isinstance(draft.answer(op), dict):
            break
        draft.add(op).read()
    return draft


def extreme_values(
    words: Vocabulary, writes: list[Operation], extremes: Sequence[pools.Extreme]
) -> Iterator[Draft]:
    """Every field of everything that is stored at each extreme."""
    for extreme in extremes:
        for write, name, _ in stored_arguments(words, writes):
            if write is words.grow:
                yield _added_at(extreme, _ready_for(words, write), name)
            elif not extreme.is_bulky:
                yield _written_at(extreme, _ready_for(words, write), write, name)


def _added_at(extreme: pools.Extreme, draft: Draft, name: str) -> Draft:
    """The values pile up. Then they are read, and given back by the writes that remove them."""
    words = draft.vocabulary
    ops = _edges_at(extreme, draft, words.grow, name)
    for op in [*ops, *_with_other_texts(draft, ops, extreme)]:
        draft.add(op)
        if words.overwrites:
            draft.read()
    if extreme.is_bulky:
        return draft.read()
    draft.read_back().add(*in_small_pages(draft))
    for change in words.changes[1:]:
        taken_back(draft, change, draft.usual(change))
    return draft


def _written_at(extreme: pools.Extreme, draft: Draft, write: Operation, name: str) -> Draft:
    """Each is read at once, since such a write may replace what the one before it stored."""
    words = draft.vocabulary
    for op in _edges_at(extreme, draft, write, name):
        address = None
        if write is words.create:
            address = words.sibling(len(draft.steps) % _MAX_SIBLINGS + 1)
        draft.add(op | draft.aim(write, address)).read(draft.addresses[-1])
    return draft.read_back()


def _edges_at(extreme: pools.Extreme, draft: Draft, write: Operation, name: str) -> list[Op]:
    edges = _refusable_apart(draft.edges(write, name, extreme), write, name)
    return list(filter(draft.model.is_possible, edges))


def _ready_for(words: Vocabulary, operation: Operation) -> Draft:
    """With an empty thing for it to work on, unless it makes that itself."""
    return Draft(words) if operation is words.create else Draft(words).fill(0)


def _with_other_texts(draft: Draft, ops: list[Op], extreme: pools.Extreme) -> list[Op]:
    """A value with few fields has room for only some of the extreme's texts."""
    used = [text for text in extreme.texts if _occurrences(text, ops)]
    others = (with_text(draft, text) for text in extreme.texts if used and text not in used)
    return list(filter(None, others))


def odd_texts(words: Vocabulary) -> Iterator[Draft]:
    for text in pools.ODD_TEXTS:
        draft = Draft(words).fill(1)
        if odd := with_text(draft, text):
            yield used(draft.add(odd), 2)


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
        for op in draft.edges(grow, name, pools.Extreme([text])) if is_stored(shape) else ():
            values = [[value] for value in op[name]] if isinstance(shape, ListOf) else [op[name]]
            for value in (value for value in values if _occurrences(text, value) == 1):
                return op | {name: value} if draft.model.is_possible(op | {name: value}) else None
    return None


def _occurrences(text: str, value: object) -> int:
    if isinstance(value, dict | list):
        inner = value.values() if isinstance(value, dict) else value
        return sum(_occurrences(text, each) for each in inner)
    return value == text


def careless_callers(words: Vocabulary) -> Iterator[Draft]:
    """A caller changes what it has passed in or been given."""
    for operation in filter(can_scribble, (*words.writes, *words.reads)):
        draft = _ready_for(words, operation)
        for write, name, _ in stored_arguments(words, words.writes):
            if write is operation or (write is words.grow and operation is not words.create):
                careless = {"scribble": True} if write is operation else {}
                draft.add(*(op | careless for op in draft.edges(write, name)[-_MAX_SCRIBBLED:]))
        if operation.kind == "read" or not draft.arguments(operation):
            for op in draft.small(operation):
                draft.add(op | {"scribble": True}, op).add(reopen(), op | {"scribble": True}, op)
        yield draft.audit()
