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
from sessioncheck.spec.shapes import ListOf, Payload

_MAX_TAKEN_BACK = 16
_MAX_SCRIBBLED = 12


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
                *(op for read in words.reads for op in variants_of(draft, read))
            ).read_back()
        elif singly and words.grow in writes:
            draft = start.copy()
            for op in whole:
                draft.add(op | draft.aim(write)).read(draft.addresses[-1])
            yield draft.read_back()
        for other in writes if singly and write is words.grow else ():
            told = start.copy().add(*whole)
            for op in variants_of(told, other) if other is not write else [told.usual(write)]:
                yield taken_back(told.copy().add(op).audit(), other, op)


def taken_back(draft: Draft, write: Operation, op: Op) -> Draft:
    """Goes on with a write that gives back what it removes, until it gives nothing."""
    for _ in range(_MAX_TAKEN_BACK if not draft.arguments(write) else 0):
        if not isinstance(draft.answer(op), dict):
            break
        draft.add(op).read()
    return draft


def extreme_values(
    words: Vocabulary, writes: list[Operation], extremes: Sequence[pools.Extreme]
) -> Iterator[Draft]:
    """Every field of everything that is stored at each extreme, and then given back by a write."""
    possible = words.model.is_possible
    for extreme in extremes:
        for write, name, _ in stored_arguments(words, writes):
            if extreme.is_bulky and write is not words.grow:
                continue
            draft = Draft(words).fill(0) if write is not words.create else Draft(words)
            edges = _refusable_apart(draft.edges(write, name, extreme), write, name)
            ops = list(filter(possible, edges))
            for op in [
                *ops,
                *(_with_other_texts(draft, ops, extreme) if write is words.grow else ()),
            ]:
                if write is words.grow:
                    draft.add(op)
                    if words.overwrites:
                        draft.read()
                    continue
                # Each such write may replace what the one before it stored.
                address = (
                    words.sibling(len(draft.steps) % 90 + 1) if write is words.create else None
                )
                draft.add(op | draft.aim(write, address)).read(draft.addresses[-1])
            if extreme.is_bulky:
                yield draft.read()
                continue
            draft.read_back().add(*in_small_pages(draft) if write is words.grow else ())
            for change in words.changes[1:] if write is words.grow else ():
                taken_back(draft, change, draft.usual(change))
            yield draft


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
        draft = Draft(words).fill(0) if operation is not words.create else Draft(words)
        for write, name, _ in stored_arguments(words, words.writes):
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
