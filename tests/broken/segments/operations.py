"""Replay, forks and `save_` calls with one bug each, over a correct store."""

import functools

from msgspec.structs import replace

import segmentlog
from segmentlog import Head, ToolResult, UnknownTurn, inputs, replay
from segmentlog import entries as log
from segmentlog.operations import header
from tests.broken.catalogue import broken

operation = functools.partial(broken, part="operations")

#: The real operations, as a class in which a subclass can replace one.
Operations = type("Operations", (), {n: getattr(segmentlog, n) for n in segmentlog.__all__})


class Misreading(Operations):
    """Replays what `misread` makes of each entry."""

    @classmethod
    def restore(cls, store, session, segment):
        return replay(map(cls.misread, store.read_all(session, segment)))


class Edited:
    """The store, as an operation sees it when `edit` comes between it and the entries."""

    def __init__(self, store, edit):
        self._store = store
        self._edit = edit

    def read_all(self, session, segment):
        return self._edit(self._store.read_all(session, segment))

    def __getattr__(self, name):
        return getattr(self._store, name)


@operation("replay-run-outcome")
class RestoresADeadRunAsFinished(Operations):
    """Only the end of a run sets the interrupted flag, so a run that died looks finished."""

    @staticmethod
    def restore(store, session, segment):
        entries = store.read_all(session, segment)
        ended = replay(entry for entry in entries if not isinstance(entry, log.Invoke))
        return replace(replay(entries), last_run_interrupted=ended.last_run_interrupted)


@operation("replay-system-item")
class ReplaysTheMessageOfANotification(Misreading):
    """Shows a notification's raw message, where the model saw its body."""

    @staticmethod
    def misread(entry):
        if isinstance(entry, log.SystemItemEntry) and hasattr(entry.item, "message"):
            return replace(entry, item=replace(entry.item, body=entry.item.message))
        return entry


@operation("replay-typed-input")
class ForgetsPastes(Misreading):
    """Restores pasted text as if it had been typed."""

    @staticmethod
    def misread(entry):
        if not isinstance(entry, log.UserInput):
            return entry
        parts = [inputs.Text(p.content) if type(p) is inputs.Paste else p for p in entry.segments]
        return replace(entry, segments=tuple(parts))


@operation("replay-effects")
class NeverLowersTheTurnCount(Operations):
    """Restores the highest turn count, where the last one holds."""

    @staticmethod
    def restore(store, session, segment):
        entries = store.read_all(session, segment)
        counts = (entry.turn_count for entry in entries if isinstance(entry, log.TurnEnd))
        return replace(replay(entries), turn_count=max(counts, default=0))


@operation("create-header")
class CreatesWithoutTheConfig(Operations):
    """Starts every session with the default settings."""

    @staticmethod
    def create(store, state, **new):
        return segmentlog.create(store, replace(state, config=segmentlog.Config()), **new)


@operation("fork-fresh")
class ForksWithoutTypedInput(Operations):
    """Carries the history into a new session, but not the typed parts of its messages."""

    @staticmethod
    def fork(store, state, **new):
        return segmentlog.fork(store, replace(state, user_segments=()), **new)


@operation("fork-at-turn")
class ForksWithoutTheSeed(Operations):
    """Loses the history in the header: a compaction's summary, or what was given at creation."""

    @staticmethod
    def fork_at(store, *where, **new):
        def unseeded(entries):
            return [replace(e, history=()) if type(e) is log.SegmentStart else e for e in entries]

        return segmentlog.fork_at(Edited(store, unseeded), *where, **new)


@operation("fork-at-turn")
class ForksAtTheLastEqualTurn(Operations):
    """Where a turn count repeats, takes the last entry that has it."""

    @staticmethod
    def fork_at(store, session, segment, turn, **new):
        def only_the_last(entries):
            ends = [e for e in entries if isinstance(e, log.TurnEnd) and e.turn_count == turn]
            return [e for e in entries if not (turn and any(e is end for end in ends[:-1]))]

        return segmentlog.fork_at(Edited(store, only_the_last), session, segment, turn, **new)


@operation("fork-unknown-turn")
class ForksAtTheEndInstead(Operations):
    """A turn that does not exist stands for the whole log."""

    @staticmethod
    def fork_at(store, session, segment, turn, **new):
        try:
            return segmentlog.fork_at(store, session, segment, turn, **new)
        except UnknownTurn:
            padded = Edited(store, lambda entries: [*entries, log.TurnEnd(0, turn)])
            return segmentlog.fork_at(padded, session, segment, turn, **new)


@operation("fork-keeps-source")
class EmptiesTheCompactedSource(Operations):
    """Frees the space of the old segment, which forks and rewinds still need."""

    @staticmethod
    def create_compacted_segment(store, session, segment, state, **new):
        head = segmentlog.create_compacted_segment(store, session, segment, state, **new)
        if store.exists(session, segment):
            store.truncate(session, segment, 0)
        return head


@operation("head-or-fork")
class ForksOnAHigherCountOnly(Operations):
    """Does not notice that somebody has rewound the log."""

    @staticmethod
    def ensure_head_or_fork(store, head, state, **new):
        if store.read_entry_count(head.session, head.segment) <= head.tally:
            return head
        return segmentlog.ensure_head_or_fork(store, head, state, **new)


@operation("compaction")
class CompactsInMemoryOnly(Operations):
    """Moves the writer to a new segment, and never writes its header."""

    @staticmethod
    def create_compacted_segment(store, session, segment, state, *, new_segment, ts):
        return Head(session, new_segment, 1)


@operation("compaction")
class RecordsACompactionAsAFork(Operations):
    """Sets `forked_from` in place of `compacted_from`."""

    @staticmethod
    def create_compacted_segment(store, session, segment, state, *, new_segment, ts):
        start = header(session, state, ts, forked_from=log.Origin(segment, state.turn_count))
        store.create_segment(session, new_segment, [start])
        return Head(session, new_segment, 1)


@operation("compaction")
class KeepsTheOldestTypedInput(Operations):
    """Gives the retained messages the typed parts of the first inputs, and not of the last."""

    @staticmethod
    def create_compacted_segment(store, session, segment, state, **new):
        retained = sum(getattr(item, "role", "") == "user" for item in state.history)
        state = replace(state, user_segments=state.user_segments[:retained])
        return segmentlog.create_compacted_segment(store, session, segment, state, **new)


@operation("save-delta")
class SavesToolResultsLast(Operations):
    """Writes the model's items first, and then the results."""

    @staticmethod
    def save_delta(store, session, segment, items, **options):
        items = sorted(items, key=lambda item: isinstance(item, ToolResult))
        return segmentlog.save_delta(store, session, segment, items, **options)


@operation("save-entry")
class SwapsCacheTokens(Operations):
    """Passes the tokens read from the cache and those written to it in the wrong order."""

    @staticmethod
    def save_usage(store, session, segment, usage, **options):
        read, written = usage.cache_read_tokens, usage.cache_write_tokens
        swapped = replace(usage, cache_read_tokens=written, cache_write_tokens=read)
        segmentlog.save_usage(store, session, segment, swapped, **options)


@operation("new-segment-is-newest", tags=["minimum"])
class TrustsItsClock(Operations):
    """Gives a compacted segment an id from this machine's clock, so the old one may resume."""

    def create_compacted_segment(*arguments, new_segment=None, **options):
        new_segment = new_segment or segmentlog.new_id()
        return segmentlog.create_compacted_segment(*arguments, new_segment=new_segment, **options)
