"""Runs the steps of one case. The model and the ledger of effects outlive the agent's workers."""

import contextlib
import functools
import signal
import threading
import uuid
from concurrent import futures
from typing import Self

from sessioncheck.core.conversations import (
    REPLY,
    STORE,
    STORE_REQUEST,
    Acted,
    Asked,
    Ending,
    Played,
)
from sessioncheck.core.errors import without_passwords
from sessioncheck.core.steps import FREE, Op, handle_of, in_sequence, on
from sessioncheck.faults import turns as turn_faults
from sessioncheck.faults.wire import Watch, Wire
from sessioncheck.provider import Request, ScriptedModel, Trouble, token, tokens_in, user_text
from sessioncheck.runner.agent import host, lines
from sessioncheck.runner.agent.process import AgentProcess, Died
from sessioncheck.runner.agent.turn import Turn
from sessioncheck.runner.store import CaseDirectory
from sessioncheck.targets.target import Target
from sessioncheck.world.tamper import SYSTEM

#: A worker that takes longer while the other is paused may be waiting for that one's lock.
_OVERLAP_SECONDS = 1.0
#: LangChain.js sleeps for up to 8 seconds after a third error, whatever the answer's headers say.
_BACKOFF_SECONDS = 15


class Conversation:
    def __init__(self, target: Target, directory: CaseDirectory, *, sees_files: bool) -> None:
        self.played: list[Played] = []
        self.model = ScriptedModel(target.tools, watch=self._on_request)
        self._target, self._directory, self._sees_files = target, directory, sees_files
        self._wire = Wire(target.server, 0, directory.beat)
        self._processes: dict[str, AgentProcess] = {}
        #: The latest of each worker, the one that began last at the end.
        self._turns: dict[str, Turn] = {}
        self._session_ids: dict[int, str] = {}
        self._digests: set[str] = set()
        self._cleanup = contextlib.ExitStack()

    def __enter__(self) -> Self:
        self._cleanup.enter_context(self.model)
        self._cleanup.callback(self._wire.close)
        return self

    def __exit__(self, *exception: object) -> None:
        with self._cleanup:
            for handle in list(self._processes):
                self._stop(handle)

    def play(self, index: int, step: Op) -> None:
        """Raises `CannotCheck` if the target is no agent."""
        if step["op"] != "concurrently":
            self._play(index, step)
            return
        rest = list(in_sequence([step]))
        first, *others = step["tasks"]
        if step["schedule"] and others and first["handle"] != others[0]["handle"]:
            pair = [on(task["handle"], task["ops"][0]) for task in (first, others[0])]
            pause_at = 0 if step["schedule"] == FREE else step["schedule"][0][0]
            if all("session" in op for op in pair):
                self._overlap(index, pair, pause_at)
                for op in pair:
                    rest.remove(op)
        for op in rest:
            self._play(index, op)

    def process(self, handle: str) -> AgentProcess:
        if handle not in self._processes:
            url = self._wire.url_of(handle)
            setting = host.Setting(self._target, self._directory.path, self.model.url, url)
            on_effect = functools.partial(self._on_effect, handle)
            self._processes[handle] = AgentProcess(setting, on_effect)
            if self._sees_files and self._target.export:  # Node cannot be traced once it runs
                self._processes[handle].ask("start_tracer")
        return self._processes[handle]

    def _play(self, index: int, op: Op) -> None:
        if op["op"] != "restart":
            self._run(self._begin(index, op))
            return
        self.played.append(played := Played(index, op))
        if (handle := handle_of(op)) in self._processes:
            with contextlib.suppress(Died):
                played.error = self._plain(self._processes[handle].ask("close").error)
            played.ending = Ending.RAISED if played.error else Ending.RETURNED
            self._stop(handle)

    def _overlap(self, index: int, pair: list[Op], pause_at: int) -> None:
        """The second runs while the first is paused at one of its requests or effects."""
        for op in pair:  # so that opening takes none of the time of the overlap
            with contextlib.suppress(Died):
                self.process(handle_of(op)).ask("open", self._session_id(op["session"]))
        with futures.ThreadPoolExecutor(thread_name_prefix="sessioncheck") as threads:
            first = self._begin(index, pair[0], pause_at)
            running = [threads.submit(self._run, first)]
            first.has_paused_or_ended.wait()
            second = self._begin(index, pair[1])
            if not first.has_ended.is_set():
                first.played.alongside, second.played.alongside = (
                    op["session"] for op in reversed(pair)
                )
            running.append(threads.submit(self._run, second))
            second.has_ended.wait(_OVERLAP_SECONDS)
            first.may_go_on.set()
        for each in running:
            each.result()

    def _begin(self, index: int, op: Op, pause_at: int | None = None) -> Turn:
        handle = handle_of(op)
        self.played.append(Played(index, op))
        turn = Turn(self.played[-1], self.process(handle), pause_at)
        self._turns = {h: each for h, each in self._turns.items() if h != handle} | {handle: turn}
        return turn

    def _run(self, turn: Turn) -> None:
        played, handle = turn.played, handle_of(turn.played.op)
        fault = played.op.get("fault", {})
        watching: contextlib.AbstractContextManager[Watch | None] = contextlib.nullcontext()
        if self._target.server:
            relayed = turn_faults.for_the_relay(fault)
            watching = self._wire.watching(handle, relayed, turn.process.kill)
        try:
            with watching as watch:
                self._call(turn)
        finally:
            turn.end()
        if watch:
            played.calls += [STORE_REQUEST] * len(watch.calls)
            played.struck = played.struck or watch.note
            if watch.note and fault["error"].startswith("kill") and handle in self._processes:
                self._stop(handle)  # a request from the background, after the reply
        if handle in self._processes and played.ending is Ending.RETURNED:
            played.calls.append(REPLY)
            if fault.get("call") == REPLY:
                played.struck = "once the caller had the reply"
                self._stop(handle)

    def _call(self, turn: Turn) -> None:
        played, op = turn.played, turn.played.op
        text = None
        if op["op"] == "send":
            text = user_text(token(op["message"]), op.get("calls", ()), op.get("length", 0))
        call = (self._session_id(op["session"]), text, "wait" in op)
        traced = turn_faults.for_the_tracer(op.get("fault"))
        try:
            if self._sees_files and (traced or "dry_run" in op):
                answer: host.Answer = turn.process.ask("watched_turn", traced, *call)
            else:
                answer = turn.process.ask("turn", *call)
        except Died:
            self._note_death(turn, self._stop(handle_of(op)))
            return
        if played.ending is not Ending.RETURNED:  # a thread of its own ran into the kill
            self._stop(handle_of(op))
            return
        played.reply, played.error = answer.reply, self._plain(answer.error)
        played.has_waited_for_approval = answer.has_waited_for_approval
        played.calls += [STORE + call.removeprefix(SYSTEM) for call in answer.calls]
        if answer.error:
            played.ending = Ending.RAISED
        if answer.fired:
            played.struck = "in its store"

    def _note_death(self, turn: Turn, status: int) -> None:
        played, fault = turn.played, turn.played.op.get("fault", {})
        if played.ending is not Ending.RETURNED:
            return
        is_aimed_at = fault.get("call", "").startswith(STORE) and fault["error"].startswith("kill")
        if is_aimed_at and status == -signal.SIGKILL:
            played.ending, played.struck = Ending.KILLED, f"in its store, {turn.progress()}"
        else:
            played.ending, played.error = Ending.RAISED, f"the process ended with status {status}"

    def _stop(self, handle: str) -> int:
        return self._processes.pop(handle).stop()

    def _on_request(self, request: Request) -> Trouble | None:
        self._directory.beat()
        asked = lines.asked(request, tuple(self._digests), self._plain)
        if request.own and request.reply and tokens_in(request.reply.text):
            self._digests.add(request.reply.text)
        turn = self._sender_of(asked)
        trouble = turn.on_request(asked) if turn else None
        if turn and trouble and self._target.export:
            name = "sessioncheck backoff"
            threading.Thread(target=self._allow_a_backoff, args=(turn,), name=name).start()
        return trouble

    def _allow_a_backoff(self, turn: Turn) -> None:
        """A client that sleeps before it asks again has not hung."""
        for _ in range(_BACKOFF_SECONDS * 10):
            if turn.has_ended.wait(0.1):
                return
            self._directory.beat()

    def _sender_of(self, request: Asked) -> Turn | None:
        """While two workers run, that whose session has the newest text of the request."""
        turns = list(self._turns.values())
        running = [turn for turn in turns if not turn.has_ended.is_set() and not turn.is_paused]
        sessions = {
            token(p.op["message"]): p.op["session"] for p in self.played if "message" in p.op
        }
        named = [sessions[t] for line in request.lines for t in line.tokens if t in sessions]
        fitting = [turn for turn in running if [turn.played.op["session"]] == named[-1:]]
        return next(reversed(fitting or running or turns), None)

    def _on_effect(self, handle: str, what: str, key: str | None, place: str) -> Exception | None:
        self._directory.beat()
        effect = Acted(self._plain(what), key and self._plain(key), tuple(tokens_in(what)))
        turn = self._turns.get(handle)
        return turn.on_effect(effect, place) if turn else None

    def _session_id(self, session: int) -> str:
        """No other case has it, so cases can share a server. Any column for ids takes a UUID."""
        name = f"{self._directory.path.name}/{session}"
        return self._session_ids.setdefault(session, str(uuid.uuid5(uuid.NAMESPACE_URL, name)))

    def _plain(self, text: str) -> str:
        """Without what tells this case from another, and without passwords."""
        for session, id in list(self._session_ids.items()):
            text = text.replace(id, f"<session {session}>")
        path = self._directory.path
        text = text.replace(str(path), "<directory>").replace(path.name, "<case>")
        return without_passwords(text)
