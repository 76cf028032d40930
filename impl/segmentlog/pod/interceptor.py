"""Stands between the loop and the hooks. It alone may add to the context."""

import logging
from collections import deque
from collections.abc import Callable, Sequence
from types import MappingProxyType
from typing import Any

from segmentlog import system
from segmentlog.entries import SystemItemEntry
from segmentlog.items import Item, Message, ToolCall, ToolResult
from segmentlog.pod import context, hooks
from segmentlog.pod.hooks import Abort, Cancel, Deny, Hook, Pause, Yield
from segmentlog.pod.journal import Journal
from segmentlog.pod.outcomes import Stop, application_code
from segmentlog.pod.protocols import ToolOutput
from segmentlog.state import Usage

_PREVIEW_BYTES = 512
_logger = logging.getLogger("segmentlog.pod")


class Interceptor:
    def __init__(self, journal: Journal, chain: Sequence[Hook], threshold: int | None) -> None:
        self.journal = journal
        self.chain = chain
        self.threshold = threshold
        self.submissions = 0
        self.tool_calls = 0
        self.notifications: deque[system.Notification] = deque()
        #: The notifications that the run under way has logged.
        self.delivered: list[system.Notification] = []

    @property
    def turn_index(self) -> int:
        return max(self.submissions - 1, 0)

    def prompt_submitted(self, text: str) -> None:
        self.count_submission()
        info = hooks.PromptSubmitInfo(text, self.turn_index)
        self.ask(lambda hook: hook.on_prompt_submit(info), Cancel)

    def count_submission(self) -> None:
        self.submissions += 1
        self.tool_calls = 0

    def before_request(self, usage: Sequence[Usage], *, may_compact: bool) -> bool:
        """Whether to send the request. False asks for a compaction first."""
        while self.notifications:
            self.commit(self.notifications[0], self._note_delivery)
        if may_compact and self.is_over(usage):
            return False
        reminders: list[str] = []
        info = hooks.PreRequestInfo(
            len(self.journal.state.history), self.estimate(usage), self.turn_index, self.tool_calls
        )
        self.ask(lambda hook: hook.pre_llm_request(info, reminders.append), Cancel, Yield)
        return self.commit_reminders(reminders, usage) or not may_compact

    def commit_reminders(self, reminders: Sequence[str], usage: Sequence[Usage]) -> bool:
        """Whether the context is within the threshold with them."""
        for text in reminders:
            self.commit(system.TaskReminder(body=text))
        return not (reminders and self.is_over(usage))

    def before_tool(self, call: ToolCall, arguments: object) -> Deny | None:
        info = hooks.ToolCallSummary(call.call_id, call.name, self.frozen(arguments))
        denial = self.ask(lambda hook: hook.pre_tool_call(info), Deny, Abort, Pause)
        self.tool_calls += denial is None
        return denial

    def after_tool(self, call: ToolCall, result: ToolResult) -> None:
        output = ToolOutput(result.summary, result.content)
        info = hooks.ToolResultSummary(call.call_id, call.name, result.is_error, output)
        self.ask(lambda hook: hook.post_tool_call(info), Abort)

    def turn_ended(self) -> None:
        preview = self.preview(_last_reply(self.journal.state.history))
        info = hooks.TurnEndInfo(self.turn_index, self.tool_calls, preview)
        self.ask(lambda hook: hook.on_turn_end(info), Pause)

    def aborted(self, reason: str) -> None:
        for hook in self.chain:
            try:
                hook.on_abort(hooks.AbortInfo(reason))
            except Exception:
                _logger.exception("a hook failed on hearing that the run had failed")

    def take_back_notifications(self) -> None:
        """After a rollback, which has removed them from the log."""
        self.notifications.extendleft(reversed(self.delivered))
        self.delivered.clear()

    def ask(self, question: Callable[[Hook], object], *allowed: type) -> Deny | None:
        """Puts one event to the hooks. Raises `Stop` for an answer that ends the run."""
        with application_code():
            answer = self.first_answer(question)
            if answer is not None and not isinstance(answer, allowed):
                names = ", ".join(kind.__name__ for kind in allowed)
                raise TypeError(f"this hook may answer {names} or None, not {answer!r:.60}")
        match answer:
            case Cancel(reason):
                raise Stop("cancelled", str(reason))
            case Abort(reason):
                raise Stop("errored", str(reason))
            case Pause():
                raise Stop("paused")
            case Yield():
                raise Stop("yielded")
        return answer if isinstance(answer, Deny) else None

    def first_answer(self, question: Callable[[Hook], object]) -> object:
        return next((answer for answer in map(question, self.chain) if answer is not None), None)

    def estimate(self, usage: Sequence[Usage]) -> int | None:
        if self.threshold is None:
            return None
        return context.estimate(self.journal.state.history, usage)

    def is_over(self, usage: Sequence[Usage]) -> bool:
        return self.threshold is not None and (self.estimate(usage) or 0) > self.threshold

    def preview(self, text: str) -> str:
        return text.encode()[:_PREVIEW_BYTES].decode(errors="ignore")

    def frozen(self, value: Any) -> object:
        if isinstance(value, dict):
            return MappingProxyType({key: self.frozen(field) for key, field in value.items()})
        return tuple(map(self.frozen, value)) if isinstance(value, list) else value

    def commit(self, item: system.SystemItem, *then: Callable[[], None]) -> None:
        self.journal.append(SystemItemEntry(self.journal.clock(), item), *then)

    def _note_delivery(self) -> None:
        self.delivered.append(self.notifications.popleft())


def _last_reply(history: Sequence[Item]) -> str:
    replies = (i for i in reversed(history) if isinstance(i, Message) and i.role == "assistant")
    return next((reply.text for reply in replies), "")
