"""How a pod writes: it counts on the log being its own, and forks when it is not."""

from collections.abc import Iterator, Sequence

from attrs import evolve

from sessionspec.operations import header
from sessionspec.pod.values import (
    DAMAGED,
    NOW,
    SCRIPTED_ERROR,
    SESSION,
    SYSTEM_PROMPT,
    Change,
    Pod,
    View,
    World,
    entry,
    segment_name,
)
from sessionspec.replay import EMPTY, Dialect
from sessionspec.values import Entry, Json

Logs = tuple[tuple[Entry, ...], ...]


class Raised(Exception):
    """The operation ends with the script's exception, which is described so."""


class Writer:
    """One pod and the logs, in the course of one operation."""

    def __init__(self, world: World, name: str, mishaps: Sequence[Json], dialect: Dialect) -> None:
        self.logs, self.pod = world.logs, world.pods.get(name, Pod())
        self.dialect = dialect
        self.running: Json = None
        self.writes = 0
        self._others, self._name, self._mishaps = world.without(name).pods, name, mishaps
        #: Each moment at which the store is called, with the write if it is the pod's.
        self._moments: list[tuple[Logs, Pod, Change | None, Logs | None]] = []

    @property
    def live(self) -> Json:
        return self.pod.view.live

    def world(self) -> World:
        return World(self.logs, {**self._others, self._name: self.pod})

    def set(self, **fields: Json) -> None:
        self.pod = evolve(self.pod, **fields)

    def append(self, data: Json, *, delivers: int = 0) -> None:
        view = self.pod.view
        if view.segment is None:
            seed = EMPTY | {"system_prompt": SYSTEM_PROMPT}
            return self._start([header(SESSION, seed, NOW), data], delivers=delivers)
        added = (Entry(data),)
        change = Change(view.plus(added, self.dialect), delivers)
        if not self._write(change, keep=len(view.entries), add=added):
            self.descend("forked_from", view.live, data, delivers=delivers)

    def truncate(self, count: int, returns: tuple[str, ...] = ()) -> bool:
        return self._write(Change(self.pod.view.first(count, self.dialect), 0, returns), keep=count)

    def descend(self, how: str, live: Json, *entries: Json, **effects: Json) -> None:
        """A fork or a compaction. A run that is under way, or was interrupted, still is."""
        source = segment_name(self.pod.view.segment or 0)
        origin = {"segment_id": source, "at_turn_index": live["turn_count"]}
        run = []
        if self.running:
            run.append(self.running)
        elif live["last_run_interrupted"]:
            run.append(entry("run_completed", interrupted=True, result="paused"))
        self._start([header(SESSION, live, NOW, **{how: origin}), *run, *entries], **effects)

    def settle(self) -> None:
        self.pod = _settled(self.pod, self.logs)

    def interfere(self, script: Json) -> None:
        """Another writer cuts entries off the pod's segment, though never all, and adds some."""
        if (at := self.pod.view.segment) is not None:
            self.note_moment()
            log = self.logs[at]
            self.logs = _with(self.logs, at, log[: max(len(log) - script.get("drop", 0), 1)])
            for data in script.get("append", ()):
                self.note_moment()
                self.logs = _with(self.logs, at, (*self.logs[at], Entry(data)))

    def note_moment(self) -> None:
        self._moments.append((self.logs, self.pod, None, None))

    def cut_short(self) -> Iterator[World]:
        """What is left if any one call of the store so far had failed. Nothing follows that."""
        for before, pod, change, after in self._moments:
            yield World(before, {**self._others, self._name: pod})
            for logs in (before, after or before) if change else ():
                doubting = evolve(pod, in_doubt=change)
                for left in (doubting, _settled(doubting, logs)):
                    yield World(logs, {**self._others, self._name: left})

    def _start(self, entries: list[Json], **effects: Json) -> None:
        view = View(len(self.logs)).plus(map(Entry, entries), self.dialect)
        self._write(Change(view, **effects), add=view.entries)

    def _write(self, change: Change, *, keep: int = 0, add: tuple[Entry, ...] = ()) -> bool:
        """False on a conflict. Only counts are compared, so not every change is noticed."""
        self.writes += 1
        mishap: Json = next((m for m in self._mishaps if m["write"] == self.writes), {})
        if "drop" in mishap or "append" in mishap:
            self.interfere(mishap)
        at = change.view.segment or 0
        after: Logs | None = None
        refusal = None if "fails" in mishap else mishap.get("refusal")
        if at == len(self.logs):
            after, refusal = (*self.logs, add), None
        elif len(self.logs[at]) == len(self.pod.view.entries) and refusal != "not_found":
            after = _with(self.logs, at, self.logs[at][:keep] + add)
        self._moments.append((self.logs, self.pod, change, after))
        if "fails" in mishap or (after and refusal == "corrupt"):
            self.logs = after if after and mishap.get("fails") == "after" else self.logs
            self.set(in_doubt=change)
            if not mishap.get("unread"):
                self.settle()
            raise Raised(DAMAGED if refusal else SCRIPTED_ERROR)
        if after:
            self.logs, self.pod = after, _changed(self.pod, change)
        return after is not None


def _settled(pod: Pod, logs: Logs) -> Pod:
    """After a failed write the pod reads the log, and takes the write as done if it is there."""
    if (change := pod.in_doubt) is None:
        return pod
    at, pod = change.view.segment or 0, evolve(pod, in_doubt=None)
    return _changed(pod, change) if logs[at : at + 1] == (change.view.entries,) else pod


def _changed(pod: Pod, change: Change) -> Pod:
    queue = change.returns + pod.notifications[change.delivers :]
    return evolve(pod, view=change.view, notifications=queue)


def _with(logs: Logs, at: int, log: tuple[Entry, ...]) -> Logs:
    return (*logs[:at], log, *logs[at + 1 :])
