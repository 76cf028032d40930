"""`Pod`."""

import contextlib
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextvars import ContextVar
from typing import ClassVar, NamedTuple
from uuid import UUID

from segmentlog import ids, inputs, system
from segmentlog.entries import Config, Invoke, SystemItemEntry, UserInput
from segmentlog.inputs import Part
from segmentlog.items import Item, is_user_message
from segmentlog.operations import header, timestamp
from segmentlog.pod import context
from segmentlog.pod.compaction import Compactor
from segmentlog.pod.hooks import Hook
from segmentlog.pod.interceptor import Interceptor
from segmentlog.pod.journal import Journal
from segmentlog.pod.outcomes import Outcome, Refused
from segmentlog.pod.protocols import Model, Summariser, Tool
from segmentlog.pod.run import Run, Setup
from segmentlog.pod.toolbox import Toolbox
from segmentlog.state import State
from segmentlog.store import Store

#: The pods that are waiting for the current code to return. Tools' threads inherit it.
_CALLERS: ContextVar[tuple["Pod", ...]] = ContextVar("pods", default=())


class HistoryItem(NamedTuple):
    item: Item
    #: What a user message was typed as. None for other items, and if it was seeded without.
    parts: tuple[Part, ...] | None


class RewindTarget(NamedTuple):
    """An input to go back before. It is good only while the log stays as it was."""

    parts: tuple[Part, ...]
    segment: UUID | None
    keep: int
    entries_count: int


class Pod:
    """An agent loop over a store. `state` is always the replay of what it has logged.

    With `session`, it goes on from that session's newest segment, or from `segment`.
    `system_prompt` and `config` apply only if there is none. Threads take turns.
    """

    _Journal: ClassVar[type[Journal]] = Journal
    _Interceptor: ClassVar[type[Interceptor]] = Interceptor
    _Toolbox: ClassVar[type[Toolbox]] = Toolbox
    _Compactor: ClassVar[type[Compactor]] = Compactor
    _Run: ClassVar[type[Run]] = Run

    def __init__(
        self,
        store: Store,
        model: Model,
        *,
        session: UUID | None = None,
        segment: UUID | None = None,
        system_prompt: str | None = None,
        config: Config | None = None,
        tools: Mapping[str, Tool] | None = None,
        hooks: Iterable[Hook] = (),
        on_alert: Callable[[Part], object] | None = None,
        summariser: Summariser | None = None,
        threshold: int | None = None,
        retain: int = 8000,
        max_requests: int | None = None,
        new_id: Callable[[], UUID] = ids.new_id,
        clock: Callable[[], int] = lambda: timestamp(None),
    ) -> None:
        _check_counts(threshold=threshold, retain=retain, max_requests=max_requests)
        if session is None and segment is not None:
            raise ValueError("to restore a segment, give its session too")
        seed = State(system_prompt=system_prompt, config=config or Config())
        journal = self._journal = self._Journal(store, session or new_id(), seed, new_id, clock)
        journal.checked(header(journal.session, seed, 0))
        interceptor = self._Interceptor(journal, tuple(hooks), threshold)
        self._setup = Setup(
            journal=journal,
            interceptor=interceptor,
            toolbox=self._Toolbox(journal, interceptor, dict(tools or {})),
            compactor=None if summariser is None else self._Compactor(journal, summariser, retain),
            model=model,
            max_requests=max_requests,
            on_alert=on_alert,
        )
        self._lock = threading.Lock()
        self._run: Run | None = None
        if session is not None:
            self._restore(segment)

    @property
    def session(self) -> UUID:
        return self._journal.session

    @property
    def segment(self) -> UUID | None:
        """None until the first run. Forks and compactions change it."""
        return self._journal.position.segment

    @property
    def state(self) -> State:
        return self._journal.state

    def get_history(self) -> list[HistoryItem]:
        """The history, with each user message's typed parts beside it."""
        state = self.state
        # Aligned from the end: the messages that have no parts were seeded, and so come first.
        typed = reversed(state.user_segments)
        return [
            HistoryItem(item, next(typed, None) if is_user_message(item) else None)
            for item in reversed(state.history)
        ][::-1]

    def submit(self, *parts: Part | str) -> Outcome:
        """Log the input, and run until the model is done or something stops it."""
        typed = tuple(inputs.Text(part) if isinstance(part, str) else part for part in parts)
        self._journal.checked(UserInput(0, typed))
        with self._exclusive():
            return self._perform(typed)

    def resume(self) -> Outcome:
        """Go on with an interrupted run, starting with any tool calls that have no result."""
        with self._exclusive():
            if not (self.state.last_run_interrupted or context.unanswered(self.state.history)):
                raise Refused("there is no interrupted run to resume")
            return self._perform(None)

    def pause(self) -> None:
        """Stop the run under way, if any, before its next request. For any thread or callback."""
        if run := self._run:
            run.pause_wanted = True

    def cancel(self, reason: str = "cancelled") -> None:
        """Stop the run under way, if any, at the model's next event. For any thread or callback."""
        if run := self._run:
            run.cancel_reason = str(reason)

    def notify(self, text: str) -> None:
        """Queue a system message for the next request. For any thread or callback."""
        notification = system.Notification(text, text)
        self._journal.checked(SystemItemEntry(0, notification))
        self._setup.interceptor.notifications.append(notification)

    def compact(self, retain: int | None = None) -> bool:
        """Summarise all but the last `retain` tokens, in a new segment. Says whether it did.

        The pod stays usable while the summariser works, and what arrives meanwhile is kept.
        """
        _check_counts(retain=retain)
        if (compactor := self._setup.compactor) is None:
            raise Refused("the pod has no summariser")
        with self._exclusive():
            dropped = compactor.to_drop(self.state.usage_history, retain)
        if not dropped:
            return False
        summary = compactor.summarise(dropped)
        with self._exclusive():
            return compactor.commit(dropped, summary)

    def rewind_targets(self) -> list[RewindTarget]:
        """The inputs that this segment has logged, oldest first."""
        segment, entries, _ = self._journal.position
        return [
            RewindTarget(entry.segments, segment, index - is_invoked, len(entries))
            for index, entry in enumerate(entries)
            if isinstance(entry, UserInput)
            for is_invoked in [index > 0 and isinstance(entries[index - 1], Invoke)]
        ]

    def rewind(self, target: RewindTarget) -> None:
        """Remove the input and all after it. Raises `Refused` if the log has changed since."""
        with self._exclusive():
            if not (self._is_current(target) and self._journal.truncate(target.keep)):
                raise Refused("the log has changed since the rewind target was listed")

    def _is_current(self, target: RewindTarget) -> bool:
        return target in self.rewind_targets()

    def _restore(self, segment: UUID | None) -> None:
        journal = self._journal
        for candidate in [segment] if segment else journal.store.list_segments(journal.session):
            journal.load(candidate)
            if journal.position.entries:  # a failed first write may leave an empty segment
                return

    def _perform(self, parts: tuple[Part, ...] | None) -> Outcome:
        self._run = self._Run(self._setup)
        try:
            return self._run.perform(parts)
        finally:
            self._run = None

    @contextlib.contextmanager
    def _exclusive(self) -> Iterator[None]:
        if self in _CALLERS.get():
            raise Refused("the pod is running: its callbacks may only pause, cancel or notify")
        with self._lock:
            token = _CALLERS.set((*_CALLERS.get(), self))
            try:
                self._journal.settle()
                yield
            finally:
                _CALLERS.reset(token)


def _check_counts(**counts: int | None) -> None:
    for name, count in counts.items():
        if count is not None and (type(count) is not int or count < 0):
            raise ValueError(f"{name} must be a whole number from 0 up, not {count!r:.40}")
