"""A pod's live state and its writes. The state changes only by replaying what has been stored."""

import contextlib
from collections.abc import Callable
from typing import NamedTuple, TypeAlias
from uuid import UUID

from segmentlog.codec.encode import from_json
from segmentlog.entries import Entry, Invoke, Origin, RunCompleted
from segmentlog.errors import Conflict, Corrupt, InvalidEntry, NotFound
from segmentlog.ids import id_after
from segmentlog.operations import dialect_of, header
from segmentlog.state import State, replay
from segmentlog.store import Store

#: Runs once a write is known to be stored, which may be after the store has reported a failure.
Then: TypeAlias = Callable[[], object]


def _nothing() -> None:
    pass


class Unstorable(InvalidEntry):
    """The pod was handed a value that the format cannot hold."""


class Position(NamedTuple):
    """A segment, the entries that the pod has counted in it, and their replay."""

    segment: UUID | None = None
    entries: tuple[Entry, ...] = ()
    state: State = State()


class Journal:
    def __init__(
        self,
        store: Store,
        session: UUID,
        seed: State,
        new_id: Callable[[], UUID],
        clock: Callable[[], int],
    ) -> None:
        self.store = store
        self.session = session
        self.clock = clock
        self.position = Position()
        #: The start of the run under way, which any new segment repeats.
        self.running: Invoke | None = None
        self._seed = seed
        self._new_id = new_id
        self._dialect = dialect_of(store)
        self._in_doubt: tuple[Position, Then] | None = None

    @property
    def state(self) -> State:
        return self.position.state

    def load(self, segment: UUID) -> None:
        self.position = self.at(segment, tuple(self.store.read_all(self.session, segment)))

    def at(self, segment: UUID | None, entries: tuple[Entry, ...]) -> Position:
        return Position(segment, entries, replay(entries, dialect=self._dialect))

    def checked(self, entry: Entry) -> Entry:
        """The entry as it would read back."""
        try:
            return from_json(entry, dialect=self._dialect)
        except InvalidEntry as error:
            raise Unstorable(*error.args) from None

    def append(self, entry: Entry, then: Then = _nothing) -> None:
        """Add the entry or, if another writer has changed the log, fork and add it there."""
        entry = self.checked(entry)
        segment, entries, state = self.position
        if segment is None or not entries:
            return self._start((self._header(self._seed), entry), then)
        after = replay([entry], start=state, dialect=self._dialect)
        try:
            self._commit(
                Position(segment, (*entries, entry), after),
                lambda: self.store.append(
                    self.session, segment, entry, expected_count=len(entries)
                ),
                then,
            )
        except (Conflict, NotFound):
            self.fork(state, entry, then=then)

    def truncate(self, count: int, then: Then = _nothing) -> bool:
        """Keep the first entries. False if another writer has changed the log."""
        segment, entries, _ = self.position
        if segment is None:
            return False
        try:
            self._commit(
                self.at(segment, entries[:count]),
                lambda: self.store.truncate(
                    self.session, segment, count, expected_count=len(entries)
                ),
                then,
            )
        except (Conflict, NotFound):
            return False
        except Corrupt:
            # That is also a store's answer to a log which is now shorter than `count`.
            if self.store.read_entry_count(self.session, segment) == len(entries):
                raise
            self._in_doubt = None  # nothing was cut, and that log may never be readable again
            return False
        return True

    def roll_back(self, mark: Position, then: Then) -> None:
        """Return to an earlier position, by a fork if the log is no longer ours alone."""
        self.running = None
        if mark.segment != self.position.segment or not self.truncate(len(mark.entries), then):
            self.fork(mark.state, then=then)

    def fork(self, state: State, *entries: Entry, then: Then = _nothing) -> None:
        start = self._header(state, forked_from=self._origin(state))
        self._start((start, *self.unfinished_run(state), *entries), then)

    def compact(self, state: State) -> None:
        start = self._header(state, compacted_from=self._origin(state))
        self._start((start, *self.unfinished_run(state)), _nothing)

    def unfinished_run(self, state: State) -> list[Entry]:
        """A header cannot say that a run is under way or interrupted, so an entry follows it."""
        if self.running is not None:
            return [self.running]
        return [RunCompleted(self.clock(), True, "paused")] if state.last_run_interrupted else []

    def settle(self) -> None:
        """Read the log to learn whether a failed write was stored. If this raises, call again."""
        if self._in_doubt is None:
            return
        target, then = self._in_doubt
        stored = False
        if target.segment is not None:
            with contextlib.suppress(NotFound):
                stored = tuple(self.store.read_all(self.session, target.segment)) == target.entries
        self._in_doubt = None
        if stored:
            self.adopt(target, then)

    def adopt(self, target: Position, then: Then) -> None:
        self.position = target
        then()

    def _start(self, entries: tuple[Entry, ...], then: Then) -> None:
        segment, current = self._new_id(), self.position.segment
        if current is not None and segment <= current:
            segment = id_after(current)  # a restore takes the greatest id for the newest
        self._commit(
            self.at(segment, entries),
            lambda: self.store.create_segment(self.session, segment, list(entries)),
            then,
        )

    def _commit(self, target: Position, write: Callable[[], None], then: Then) -> None:
        try:
            write()
        except (Conflict, NotFound):
            raise
        except BaseException:
            self.failed(target, then)
            raise
        self.adopt(target, then)

    def failed(self, target: Position, then: Then) -> None:
        self._in_doubt = (target, then)
        with contextlib.suppress(Exception):  # the caller is about to hear of the first failure
            self.settle()

    def _header(self, state: State, **origin: Origin | None) -> Entry:
        return self.checked(header(self.session, state, self.clock(), **origin))

    def _origin(self, state: State) -> Origin | None:
        segment = self.position.segment
        return None if segment is None else Origin(segment, state.turn_count)
