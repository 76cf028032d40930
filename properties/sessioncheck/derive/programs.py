"""The short traces that are interrupted, raced and enumerated: operations at their small values."""

import itertools
from collections.abc import Iterator, Sequence

from sessioncheck.core.steps import Op, Trace, on, reopen
from sessioncheck.derive.audit import Address
from sessioncheck.derive.draft import Draft, Vocabulary
from sessioncheck.derive.scenarios.values import with_text
from sessioncheck.spec import pools
from sessioncheck.spec.contract import Race
from sessioncheck.spec.operation import Operation


def short_scenarios(words: Vocabulary) -> Iterator[Trace]:
    """Each ends in the step that a fault is to strike."""
    two, grow = Draft(words).fill(2), words.grow
    yield [*two.steps, two.small(grow)[-1]]
    yield [Draft(words).usual(words.create)]
    yield from ([*two.steps, two.usual(change)] for change in words.changes[1:])
    yield [*two.steps, two.usual(words.reads[0])]
    yield from (two.copy().fill(1, address).steps for address in words.neighbours())
    if long := with_text(two, pools.LONG.texts[0]):
        yield [*two.steps, long]
    yield [*two.steps, on("B", two.usual(grow))]
    for change in words.changes[1:]:
        draft = two.copy()
        yield draft.add(draft.usual(change)).fill(1).steps
    one, empty = Draft(words).fill(1), Draft(words)
    both = two.copy().fill(1, words.neighbours()[0]) if words.key else two
    for write in words.writes:
        yield from ([*two.steps, op] for op in two.small(write))
        for start in (empty, one, both):
            if start.changes(op := start.usual(write)):
                yield [*start.steps, op]
    yield from ([*two.steps, two.usual(read)] for read in words.reads[1:] if not read.external)


def races(words: Vocabulary) -> Iterator[Race]:
    """Pairs of calls on one thing, on two, and on two new ones; then pairs of two calls."""
    two, grow = Draft(words).fill(2), words.grow
    changes = [each for each in words.changes if each.overlaps != "never"]
    reads = [each for each in words.reads if each.overlaps != "never" and not each.external]
    second = changes[1] if len(changes) > 1 else grow
    last, other_last = (len(two.small(each)) - 1 for each in (grow, second))
    calls = [(grow, 0), (second, 0), (grow, last), *((read, 0) for read in reads[:1])]
    calls += [(read, len(two.small(read)) - 1) for read in reads[:1]]
    calls += [(second, other_last), *((each, 0) for each in (*changes[2:], *reads[1:]))]
    calls = list(dict.fromkeys(calls))
    pairs = sorted(itertools.combinations_with_replacement(range(len(calls)), 2), key=_rank)
    on_one = (
        _race(two, [calls[a], calls[b]])
        for a, b in pairs
        if "write" in (calls[a][0].kind, calls[b][0].kind)
    )
    creates, same = [(words.create, 0)] * 2, two.usual(grow)
    new_keys = (
        _race(two, creates, pair)
        for pair in zip(words.neighbours(2)[::-1], words.neighbours(3)[::-1], strict=True)
    )
    yield from itertools.islice(on_one, 3)
    yield _race(Draft(words), creates)
    yield from itertools.islice(new_keys, 1)
    for read in reads[:1]:
        yield _race(two, [(grow, 0), (read, len(two.small(read)) - 1)])
    yield from itertools.islice(on_one, 1)
    yield from _guarded_races(two, changes[1:])
    yield from itertools.islice(on_one, 2)
    for read in reads[:1]:  # of one's own write, while another is under way
        yield Race(two.steps, [[two.usual(grow)], [two.usual(grow), two.usual(read)]])
    yield from new_keys
    yield Race(two.steps, [[same], [same]])
    yield from itertools.islice(on_one, 7)
    if grow.batch:
        yield Race(two.steps, [[two.counted(grow, pools.PAST_A_HUNDRED)], [two.usual(grow)]])
    for address in words.neighbours():
        both = two.copy().fill(1, address)
        yield from (_race(both, [(grow, 0), (c, 0)], [address, words.home]) for c in changes)
    yield from on_one
    if long := with_text(two, pools.LONG.texts[0]):
        yield Race(two.steps, [[long], [two.usual(grow)]])
    for start in (Draft(words), Draft(words).fill(1)):
        yield from (_race(start, [(words.create, 0), call]) for call in calls[1:])
        yield from (_race(start, [call, call]) for call in calls[1:] if call[0].kind == "write")
    commonest = [*changes[:2], *reads[:1]]
    # A change in two steps can undo a write that came between them. It takes another call to tell.
    for change, task in itertools.product(changes[2:], itertools.permutations(commonest, 2)):
        if grow in task:
            yield Race(two.steps, [[two.usual(change)], [two.usual(each) for each in task]])
    tasks = itertools.product(commonest, repeat=2)
    for pair in itertools.combinations_with_replacement(tasks, 2):
        if any(each.kind == "write" for task in pair for each in task):
            yield Race(two.steps, [[two.usual(each) for each in task] for task in pair])


def _rank(pair: tuple[int, int]) -> int:
    """The commonest calls first. A call shows the most against the very commonest, or itself."""
    first, second = pair
    return second if first in (0, second) else second + 2


def _guarded_races(start: Draft, changes: Sequence[Operation]) -> Iterator[Race]:
    """A write with a condition, against one that makes the condition false."""
    grow = start.usual(start.vocabulary.grow)
    grown = start.copy().add(grow)
    for change in changes:
        guarded = [op for op in start.small(change) if start.changes(op) and grown.fails(op)]
        yield from (Race(start.steps, [[grow], [op]]) for op in guarded[:1])


def first_uses(words: Vocabulary) -> Iterator[Race]:
    """On a new store, two first writes: to one thing and to two. Then a first read and a write."""
    new, creates = Draft(words), [(words.create, 0)] * 2
    yield _race(new, creates)
    for address in words.neighbours()[:1]:
        yield _race(new, creates, [words.home, address])
    yield _race(new, [(words.create, 0), (words.reads[0], 0)])


def _race(
    start: Draft, calls: Sequence[tuple[Operation, int]], addresses: Sequence[Address] = ()
) -> Race:
    """Each call is an operation, and which of its small steps."""
    draft, tasks = start.copy(), []
    for (operation, variant), address in itertools.zip_longest(calls, addresses):
        tasks.append([draft.small(operation, address)[variant]])
        draft.note(tasks[-1][0])
    return Race(start.steps, tasks)


def alphabet(draft: Draft) -> list[Op]:
    """Mostly on the thing that was made last, so that forks nest."""
    words = draft.vocabulary
    newest = max(
        (a for a in draft.addresses if a.keys() >= words.home.keys()), key=lambda a: [*a.values()]
    )
    made = [] if words.create is words.grow else [words.create]
    others = [draft.usual(each, newest) for each in (*words.changes[1:], *made, *words.damage[:1])]
    read = words.reads[0]
    again = [op for op in draft.steps if op["op"] == words.grow.name][-1:]
    return [
        draft.usual(words.grow, newest),
        *again,
        on("B", draft.small(words.grow, newest)[-1]),
        *(on("AB"[index % 2], op) for index, op in enumerate(others)),
        *(on("B", draft.usual(change)) for change in words.changes[1:2]),
        draft.usual(read, newest),
        on("B", draft.small(read, newest)[-1]),
        reopen(),
    ]
