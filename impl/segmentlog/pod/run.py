"""One run: from an input, or from where the last run stopped, until the model is done."""

from collections.abc import Callable, Iterator

from attrs import define, frozen
from msgspec.structs import astuple

from segmentlog import entries as log
from segmentlog import inputs, system
from segmentlog.inputs import Part
from segmentlog.items import Message, Reasoning, ToolCall, ToolResult
from segmentlog.pod import context
from segmentlog.pod.compaction import Compactor
from segmentlog.pod.interceptor import Interceptor
from segmentlog.pod.journal import Journal, Position, Unstorable
from segmentlog.pod.outcomes import Outcome, Stop, application_code, describe
from segmentlog.pod.protocols import Model, Request, Tokens
from segmentlog.pod.toolbox import Toolbox
from segmentlog.state import Usage

_NO_RESULT = "[Interrupted before a result was recorded]"
_INTERRUPTED = "[The previous run was interrupted]"


@frozen
class Setup:
    """What every run of a pod works with."""

    journal: Journal
    interceptor: Interceptor
    toolbox: Toolbox
    compactor: Compactor | None
    model: Model
    max_requests: int | None
    on_alert: Callable[[Part], object] | None


@define
class _Tally:
    """What the log learns only when the run ends."""

    turn_count: int
    usage: list[Usage]


class Run:
    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.journal = setup.journal
        self.interceptor = setup.interceptor
        self.pause_wanted = False
        self.cancel_reason: str | None = None
        #: Where a rollback returns to. None once there is something that it would lose.
        self.mark: Position | None = None
        self._tally = _Tally(self.journal.state.turn_count, [])
        self._requests = 0
        self._just_compacted = False

    def perform(self, parts: tuple[Part, ...] | None) -> Outcome:
        try:
            outcome = self._end(self._converse(parts))
        except Exception as error:
            self.interceptor.aborted(describe(error))
            raise
        finally:
            self.journal.running = None
        if outcome.reason is not None:
            self.interceptor.aborted(outcome.reason)
        return outcome

    def _converse(self, parts: tuple[Part, ...] | None) -> Outcome:
        try:
            if parts is None:
                self._begin("wakeup")
            else:
                self.close_interrupted_run()
                self._begin("user_send")
                self.take_input(parts)
            while self._exchange():
                pass
            self.interceptor.turn_ended()
        except Stop as stop:
            return stop.outcome
        except Unstorable as error:
            return Outcome("errored", describe(error), error)
        return Outcome("finished")

    def close_interrupted_run(self) -> None:
        # The flag alone would miss a legacy log, in which a run that died leaves no mark.
        state = self.journal.state
        calls = context.unanswered(state.history)
        for call in calls.values():
            self.close_call(ToolResult(call.call_id, _NO_RESULT))
        said = state.history[-1:] == (Message.of("system", _INTERRUPTED),)
        if calls or (state.last_run_interrupted and not said):
            self.interceptor.commit(system.Interrupt(_INTERRUPTED))

    def close_call(self, result: ToolResult) -> None:
        self.setup.toolbox.record(result)

    def _begin(self, trigger: log.Trigger) -> None:
        journal, invoke = self.journal, log.Invoke(self.journal.clock(), trigger)
        self.interceptor.delivered.clear()
        journal.append(invoke)
        journal.running = invoke
        # Taken afterwards, because that write may have started a segment.
        self.mark = journal.at(journal.position.segment, journal.position.entries[:-1])
        self._tally = _Tally(journal.state.turn_count, [])

    def take_input(self, parts: tuple[Part, ...]) -> None:
        self.journal.append(log.UserInput(self.journal.clock(), parts))
        if self.setup.on_alert:
            with application_code():
                for part in parts:
                    if not isinstance(part, inputs.Text | inputs.Paste):
                        self.setup.on_alert(part)
        message = self.journal.state.history[-1]
        self.interceptor.prompt_submitted(message.text if isinstance(message, Message) else "")

    def _exchange(self) -> bool:
        """Answers the calls that are due and asks the model. Returns whether to go on."""
        if calls := context.unanswered(self.journal.state.history):
            self.mark = None
            self.setup.toolbox.answer(list(calls.values()))
        self._heed_cancel()
        if self.pause_wanted:
            raise Stop("paused")
        if self._requests == self.setup.max_requests:
            raise Stop("limit_reached")
        compactor = None if self._just_compacted else self.setup.compactor
        fits = self.interceptor.before_request(self.usage(), may_compact=compactor is not None)
        self._just_compacted = not fits
        if compactor and not fits:
            self._compact(compactor)
            return True
        return self._request()

    def usage(self) -> list[Usage]:
        return [*self.journal.state.usage_history, *self._tally.usage]

    def _request(self) -> bool:
        """Returns whether the model called a tool."""
        sent, called = self.journal.state, False
        self._requests += 1
        for event in self._stream(Request(sent.system_prompt, sent.config, sent.history)):
            self._heed_cancel()
            if isinstance(event, Tokens):
                numbers = (event.input_total, event.cache_read, event.cache_write, event.output)
                self.journal.checked(log.LlmUsage(0, 0, *numbers))
                self._tally.usage.append(Usage(len(sent.history), *numbers))
                continue
            self.mark = None
            if not isinstance(event, str):
                self.journal.append(log.AssistantItem(self.journal.clock(), event))
                called |= isinstance(event, ToolCall)
        self._heed_cancel()
        self._tally.turn_count += 1
        return called

    def _stream(self, request: Request) -> Iterator[Message | Reasoning | ToolCall | Tokens | str]:
        with application_code():
            response = self.setup.model(request)
            if isinstance(response, str):
                raise TypeError("a model gives a list or stream of items, not one str")
            for event in response:
                is_reply = isinstance(event, Message) and event.role == "assistant"
                if not (is_reply or isinstance(event, Reasoning | ToolCall | Tokens | str)):
                    raise TypeError(f"a model cannot answer with {event!r:.80}")
                yield event

    def _heed_cancel(self) -> None:
        if self.cancel_reason is not None:
            raise Stop("cancelled", self.cancel_reason)

    def _compact(self, compactor: Compactor) -> None:
        if not (dropped := compactor.to_drop(self.usage())):
            return
        with application_code():
            summary = compactor.summarise(dropped)
            self.journal.checked(log.AssistantItem(0, summary))
        self.mark = None
        self._end(Outcome("yielded"))
        compactor.commit(dropped, summary)
        self._tally = _Tally(0, [])

    def _end(self, outcome: Outcome) -> Outcome:
        journal, status = self.journal, outcome.status
        if status == "cancelled" and self.mark is not None:
            journal.roll_back(self.mark, self.interceptor.take_back_notifications)
            return Outcome("rolled_back", outcome.reason)
        journal.append(log.TurnEnd(journal.clock(), self._tally.turn_count))
        for usage in self._tally.usage:
            journal.append(log.LlmUsage(journal.clock(), *astuple(usage)))
        if status == "cancelled" or status == "rolled_back" or status == "errored":
            journal.append(log.RunErrored(journal.clock(), True, outcome.reason or ""))
        else:
            journal.append(log.RunCompleted(journal.clock(), status != "finished", status))
        return outcome
