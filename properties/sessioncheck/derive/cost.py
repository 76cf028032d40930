"""The traces of `cost`: a contract's append, and its read of the newest item."""

import json
from collections.abc import Iterator

from sessioncheck.core.compare import Json
from sessioncheck.core.costs import SIZES
from sessioncheck.core.steps import NUMBER, Op, Trace, numbered
from sessioncheck.derive.audit import addresses_of
from sessioncheck.derive.cases import Cases
from sessioncheck.derive.draft import Draft, Vocabulary
from sessioncheck.derive.scenarios.arguments import is_stored
from sessioncheck.derive.scenarios.values import with_text
from sessioncheck.spec.scalars import Count
from sessioncheck.spec.shapes import without_optional

#: An item gets the length of a short message. Tiny ones would vanish beside a database's pages.
_PADDING = " and so on" * 20
_ITEMS_TO_TELL_READS_APART = 12


def traces(cases: Cases) -> list[Trace]:
    """Examples take the place of the derived one. Each ends in the append to repeat."""
    words = cases.words
    examples = list(cases.examples("cost"))
    if not examples and not words.overwrites and not cases.model.declared.coarse:
        draft = Draft(words).fill(0)
        examples = [[*draft.steps, draft.usual(words.grow, template=True)]]
    return [[*setup, _measured(words, setup, append)] for *setup, append in examples]


def _measured(words: Vocabulary, setup: Trace, append: Op) -> Op:
    longer = (op for op in _with_a_longer_text(words, append) if _adds_each_time(words, setup, op))
    append = next(longer, append)
    cost: Op = {"turns": True}
    if read := _read_of_the_newest(words, setup, append):
        cost["read"] = read
    if batch := words.model.operation(append).batch:
        cost["batch"] = batch.name
    return append | {"repeat": SIZES[-1], "cost": cost}


def _with_a_longer_text(words: Vocabulary, append: Op) -> Iterator[Op]:
    for name, shape in reversed(words.arguments[append["op"]]):
        if is_stored(shape):
            yield from (append | {name: value} for value in _padded(append.get(name)))
    if other := with_text(Draft(words).fill(0), "t{n}" + _PADDING):  # the usual item has no text
        yield other


def _adds_each_time(words: Vocabulary, setup: Trace, append: Op) -> bool:
    first, second = numbered(append, 0), numbered(append, 1)
    if not words.model.is_possible(first) or words.model.is_refusable(first):
        return False
    return Draft(words).add(*setup, first).changes(second)


def _padded(value: Json) -> Iterator[Json]:
    """With each of its numbered texts made longer in turn. Ids tend to come first, so go last."""
    if isinstance(value, str) and NUMBER.search(value):
        yield value + _PADDING
    elif isinstance(value, list) and value:
        yield from ([*value[:-1], last] for last in _padded(value[-1]))
    elif isinstance(value, dict):
        for name in reversed(value):
            yield from (value | {name: field} for field in _padded(value[name]))


def _read_of_the_newest(words: Vocabulary, setup: Trace, append: Op) -> Op | None:
    """One to which the model answers with the last item's text, and with no other's."""
    model, count = words.model, _ITEMS_TO_TELL_READS_APART
    draft = Draft(words).add(*setup, append | {"repeat": count})
    for read in words.reads:
        if read.external or not model.operation(append).ids.keys() <= read.ids.keys():
            continue
        usual = draft.usual(read, addresses_of(model, append)[-1])
        limits = [
            name
            for name, shape in draft.arguments(read)
            if isinstance(without_optional(shape), Count)
        ]
        for op in filter(model.is_possible, [*(usual | {name: 1} for name in limits), usual]):
            answer = json.dumps(draft.answer(op))
            if answer.count(_PADDING) == 1 and f"{count - 1}{_PADDING}" in answer:
                return op
    return None
