"""Reopens the store on each disk that a crash could leave: reads, writes, and reads again."""

import contextlib
import functools
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from sessioncheck.core.compare import WAIVED, Difference
from sessioncheck.core.properties import Property
from sessioncheck.core.steps import (
    LOCAL_HANDLES,
    PROCESS_HANDLES,
    RAISED,
    Op,
    Outcome,
    Trace,
    bare,
)
from sessioncheck.engine import reopening
from sessioncheck.engine.contract import CaseDirectory
from sessioncheck.engine.handles import HandleFailed, LocalHandle
from sessioncheck.engine.judge import Judge, Possibility
from sessioncheck.engine.workspace import Workspace
from sessioncheck.world import crashes
from sessioncheck.world.crashes import ROLLED_BACK
from sessioncheck.world.databases import PAGE
from sessioncheck.world.disk import Tree
from sessioncheck.world.interpose import InterposedRecorder
from sessioncheck.world.syscalls.tracing import TracedRecorder

_DAMAGED = "the store is damaged: it never was in a state that gives these answers"
_WHOLE = "the store has fallen back to an earlier state, and is whole"
_MAX_FILES_SHOWN = 4
_DISKS_PER_RECOVERY_CRASHED, _MAX_RECOVERIES_CRASHED, _MAX_SECOND_CRASHES = 6, 8, 16
_MAX_EARLIER_CALLS = 20


class Crashed(NamedTuple):
    tree: Tree
    #: The states in which the store may be found.
    allowed: Sequence[Possibility]
    #: How the disk came about, for a reader.
    notes: Callable[[], list[str]]


class Failure(NamedTuple):
    difference: Difference
    notes: list[str]
    #: Set if it breaks only this weaker property.
    breaks: Property | None = None

    def is_damage(self) -> bool:
        return not self.breaks and self.difference.kind != ROLLED_BACK


def start_recording(
    workspace: Workspace, directory: CaseDirectory
) -> InterposedRecorder | TracedRecorder:
    kind = TracedRecorder if workspace.contract.traits.calls_are_traced else InterposedRecorder
    return kind(str(directory.path), workspace.temporary)


class Recoveries:
    """Those from one crash, which came at some moment of the last of the `calls`."""

    def __init__(
        self,
        workspace: Workspace,
        directory: CaseDirectory,
        calls: Trace,
        crash: str,
        midway: Sequence[Possibility],
    ) -> None:
        """`midway` are the states that the store may have been through in the last step."""
        #: The first of each kind. A store that loses a commit must not hide that it also breaks.
        self.failures: dict[tuple[Property | None, str], Failure] = {}
        #: How many disks of each sort have been tried.
        self.situations: Counter[str] = Counter()
        self._workspace = workspace
        self._contract = contract = workspace.contract
        self._directory = directory
        self._calls = calls
        self._crash = crash
        self._midway = midway
        writes = contract.follow_up(bare(calls[-1]))
        self._reads = contract.audit(calls, thorough=False)
        self._script = [*self._reads, *writes, *contract.audit(writes, thorough=False)]

    def run(self, disks: list[Crashed]) -> None:
        """Tries each disk, and then some that a second crash leaves, until one is damaged."""
        sound = []
        for crashed in disks:
            self.situations[f"crash state: {self._crash}"] += 1
            if (failure := self._try(crashed)) is None:
                sound.append(crashed)
            elif failure.is_damage():
                return
        for crashed in self._crashed_again(sound, {crashed.tree for crashed in disks}):
            self.situations[f"crash state: {self._crash} during recovery"] += 1
            if (failure := self._try(crashed)) and failure.is_damage():
                return

    def _try(self, crashed: Crashed) -> Failure | None:
        notes = self._announce(crashed)
        verdict = _Verdict(self._judge(crashed.allowed), lambda: self._judge(self._earlier))
        outcomes = reopening.outcomes(self._workspace, self._directory, crashed.tree, self._script)
        done = ["reopen"]
        try:
            with contextlib.closing(outcomes):
                for outcome, op in zip(outcomes, self._script, strict=True):
                    if not verdict.accept(op, outcome, done):
                        break
                    if not self._contract.is_read(op):
                        done.append(op["op"])
            failure = verdict.failure
        except HandleFailed as error:
            actual = {"error": RAISED, "exception": str(error)}
            found = Difference("", {"ok": None}, actual, "will not open")
            failure = Failure(found, ["then: reopen", _DAMAGED])
        if failure:
            failure = failure._replace(notes=notes + failure.notes)
            self.failures.setdefault((failure.breaks, failure.difference.kind), failure)
        return failure

    def _crashed_again(self, disks: list[Crashed], seen: set[Tree]) -> list[Crashed]:
        """An even sample of what a crash can leave while the store is opened and read on these."""
        again: dict[Tree, Crashed] = {}
        count = min(len(disks) // _DISKS_PER_RECOVERY_CRASHED + 1, _MAX_RECOVERIES_CRASHED)
        # The first and the last disk are the least likely to need any repair.
        for first in crashes.spread(disks, count + 2)[1:-1]:
            for tree in self._left_by_a_recovery(first):
                if tree not in seen:
                    notes = functools.partial(_second_notes, first, tree)
                    again.setdefault(tree, Crashed(tree, first.allowed, notes))
        return crashes.spread(list(again.values()), _MAX_SECOND_CRASHES)

    def _left_by_a_recovery(self, first: Crashed) -> list[Tree]:
        self._announce(first)
        with (
            reopening.copy_of(self._workspace, self._directory, first.tree) as copy,
            contextlib.closing(start_recording(self._workspace, copy)) as recorder,
        ):
            start = len(recorder.so_far().changes)
            with contextlib.closing(LocalHandle(self._contract, copy)) as handle:
                for op in self._reads:
                    handle.perform(op)
                changes, unaccounted = recorder.so_far().changes, recorder.unaccounted()
        if unaccounted or len(changes) == start:
            return []
        return [tree for _, tree in crashes.MODELS[self._crash](changes, start)]

    def _announce(self, crashed: Crashed) -> list[str]:
        notes = crashed.notes()
        self._workspace.heartbeat.start_round()
        self._workspace.heartbeat.note(notes)
        return notes

    def _judge(self, states: Sequence[Possibility]) -> Judge:
        judge = Judge(self._contract, states)
        judge.reopen(*LOCAL_HANDLES, *PROCESS_HANDLES)
        return judge

    @functools.cached_property
    def _earlier(self) -> list[Possibility]:
        """The states that the store has been through."""
        contract, state = self._contract, self._contract.initial()
        passed = []
        for call in (call for call in self._calls if not contract.is_read(call)):
            passed.append(Judge(contract, [Possibility(state)]).if_interrupted(call))
            state = contract.after(state, [call])
        kept = [*passed[:1], *passed[1:][-_MAX_EARLIER_CALLS:], self._midway]
        return [each for states in kept for each in states if not each.breaks]


class _Verdict:
    """Follows one recovery. If the allowed states do not explain it, an earlier state may."""

    def __init__(self, judge: Judge, of_earlier_states: Callable[[], Judge]) -> None:
        self.failure: Failure | None = None
        self._judge = judge
        self._of_earlier_states = of_earlier_states
        self._has_fallen_back = False
        self._answered: list[tuple[Op, Outcome]] = []

    def accept(self, op: Op, outcome: Outcome, before: list[str]) -> bool:
        """Returns whether there is more to learn."""
        self._answered.append((op, outcome))
        objection = self._judge.accept(op, outcome, faulted=False)
        if not objection or objection.difference.kind == WAIVED:
            return True
        then = f"then: {', '.join([*before, op['op']])}"
        if objection.breaks:
            self.failure = self.failure or Failure(objection.difference, [then], objection.breaks)
            return True
        if not self._has_fallen_back:
            self._has_fallen_back, self._judge = True, self._of_earlier_states()
            objections = [self._judge.accept(*each, faulted=False) for each in self._answered]
            if all(not o or o.breaks or o.difference.kind == WAIVED for o in objections):
                found = objection.difference._replace(kind=ROLLED_BACK)
                self.failure = Failure(found, [then, _WHOLE])
                return True
        self.failure = Failure(objection.difference, [then, _DAMAGED])
        return False


def _second_notes(first: Crashed, tree: Tree) -> list[str]:
    again = "a second crash comes while the store recovers, and leaves:"
    return [*first.notes(), again, *contrast(tree, first.tree, "the first crash")]


def contrast(tree: Tree, other: Tree, cause: str) -> list[str]:
    """For a reader, how the disk differs from the `other` one, which `cause` leaves."""
    lines = list(_differences(dict(tree), dict(other), cause)) or ["every change made"]
    return [f"  {line}" for line in lines[:_MAX_FILES_SHOWN]]


def _differences(
    left: dict[str, bytes | None], other: dict[str, bytes | None], cause: str
) -> Iterator[str]:
    for path in sorted(left.keys() | other.keys()):
        content, usual = left.get(path) or b"", other.get(path) or b""
        if path not in left:
            if os.path.dirname(path) in ("", *left):
                yield f"{path} missing"
        elif path not in other:
            yield f"{path} still there"
        elif len(content) == len(usual) and len(content) > PAGE and content != usual:
            starts = range(0, len(content), PAGE)
            count = sum(content[at : at + PAGE] != usual[at : at + PAGE] for at in starts)
            yield f"{path} with {count} of its {len(starts)} pages not as {cause} leaves them"
        elif content != usual:
            nuls = len(content) - len(content.rstrip(b"\0"))
            ending = f", the last {nuls} of them NULs" if nuls else ""
            yield f"{path} with {len(content)} bytes{ending}, where {cause} leaves {len(usual)}"
