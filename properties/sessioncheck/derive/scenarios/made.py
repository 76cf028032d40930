"""Scenarios about what the store makes: new ids, and cursors that lead from page to page."""

from collections.abc import Iterator

from sessioncheck.core.steps import Op, on, reopen
from sessioncheck.derive.draft import Draft, Vocabulary
from sessioncheck.derive.scenarios.arguments import variants_of
from sessioncheck.derive.scenarios.sizes import grown
from sessioncheck.spec.layouts import places_in
from sessioncheck.spec.made import made_of
from sessioncheck.spec.operation import Operation
from sessioncheck.spec.pools import PAST_A_HUNDRED

#: Enough for several pages, and for an order that is left to chance to come out wrong.
_SHORT = 7


def new_ids(words: Vocabulary) -> Iterator[Draft]:
    """Made on each handle, and after the newest or the oldest thing was changed or removed."""
    chosen = words.keys_made_by(words.create)

    def another(draft: Draft, handle: str = "A") -> Draft:
        address = words.home | {id: draft.new_id(id) for id in chosen}
        draft.add(on(handle, draft.usual(words.create, address))).read(address)
        return draft.fill(1, address)

    if not chosen:
        return
    draft = another(another(another(Draft(words).fill(1)), "B"))
    yield another(draft.add(reopen())).audit()
    for change in words.changes[1:]:
        for is_newest in (True, False):
            draft = another(Draft(words).fill(2))
            draft.add(draft.usual(change, draft.addresses[-1] if is_newest else None))
            yield another(another(draft).add(reopen())).audit()


def each_in_turn(words: Vocabulary) -> Iterator[Draft]:
    """Each write that makes something, twice, and all that shows it."""
    draft = Draft(words).fill(2)
    making = [write for write in words.writes if write.makes and write is not words.create]
    for write in making:
        for _ in range(2):
            draft.add(draft.usual(write))
        draft.audit(thorough=True)
    if making:
        yield draft


def walks(words: Vocabulary) -> Iterator[Draft]:
    """From the first page to the last, at each size, and with each change between two pages."""
    for read in words.reads:
        if cursors_of(read):
            yield from _walks_of(words, read)


def cursors_of(read: Operation) -> dict[str, str]:
    """Each argument that takes what the read itself makes, with the argument that names that."""
    made = {kind.kind: name for name in read.makes if (kind := made_of(read.arguments[name]))}
    layouts = read.handed_back.items()
    return {name: made[kind] for name, each in layouts for kind in places_in(each) if kind in made}


def next_page(read: Operation, first: Op) -> Op:
    """It moves the cursor on, so it can be repeated. Past the last page, it makes no call."""
    return first | {name: first[new] for name, new in cursors_of(read).items()}


def in_small_pages(draft: Draft) -> Iterator[Op]:
    """Steps that read all that the draft holds, through each read that has pages."""
    for read in filter(cursors_of, draft.vocabulary.reads):
        for first in short_first_pages(draft, read)[:1]:
            yield from (first, next_page(read, first) | {"repeat": len(draft.steps)})


def short_first_pages(draft: Draft, read: Operation) -> list[Op]:
    """Those that leave more to be read."""
    return list(filter(draft.changes, _first_pages(draft, read)))


def _first_pages(draft: Draft, read: Operation) -> list[Op]:
    usual, every = draft.usual(read), variants_of(draft, read)
    return [op for op in every if all(op.get(n) == usual.get(n) for n in cursors_of(read))]


def _walks_of(words: Vocabulary, read: Operation) -> Iterator[Draft]:
    def walked(draft: Draft, first: Op, pages: int, handle: str = "A") -> Draft:
        return draft.add(first, on(handle, next_page(read, first)) | {"repeat": pages})

    starts = [Draft(words).fill(_SHORT)]
    for write in (each for each in words.writes if each.batch):
        draft = Draft(words).fill(0)
        starts.append(draft.add(draft.counted(write, 4 * _SHORT)))
    for draft in map(Draft.copy, starts):
        for number, first in enumerate(_first_pages(draft, read)):
            walked(draft, first, 4 * _SHORT, "AB"[number % 2])
        yield draft
    start = starts[0]
    short = short_first_pages(start, read)
    for change in words.changes:
        for first, times in zip(short[:2], (1, 3), strict=False):
            draft = start.copy().add(first)
            for _ in range(2):
                draft.add(*(on("B", draft.usual(change)) for _ in range(times)))
                draft.add(draft.usual(words.grow), next_page(read, first))
            yield draft.add(next_page(read, first) | {"repeat": 2 * _SHORT})
    for first in short[:1]:
        yield start.copy().add(first, reopen(), next_page(read, first) | {"repeat": _SHORT})
    draft = grown(words, PAST_A_HUNDRED)
    for first in (draft.usual(read), *short[-1:]):
        walked(draft, first, PAST_A_HUNDRED)
    yield draft
