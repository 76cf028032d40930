"""A run: what is logged, and what the model client, the tools and the hooks get to see."""

from collections import Counter

from sessionspec.pod import context, tools
from sessionspec.pod.values import (
    ACT_TEXT,
    HOOKS,
    SCRIPTED_ERROR,
    UNSTORABLE,
    View,
    entry,
    wrong_type,
)
from sessionspec.pod.writer import Raised, Writer
from sessionspec.replay import flatten, message
from sessionspec.values import Json, exactly

NO_RESULT = "[Interrupted before a result was recorded]"
INTERRUPTED = "[The previous run was interrupted]"
#: What the model client says when its script is used up.
DEFAULT_REPLY = [message("assistant", "ok")]
#: What a model client can give and must not: values of a wrong type, and those that fit no log.
WRONG_TYPES = ("number", "user_message", "tool_result")
UNSTORABLES = ("surrogate", "negative_tokens")
#: By the value of `summariser_fails`.
SUMMARY_ERRORS = {True: SCRIPTED_ERROR, "wrong": wrong_type("summariser"), "unstorable": UNSTORABLE}
_ENDS_AS = {"cancel": "cancelled", "abort": "errored", "pause": "paused", "yield": "yielded"}


class _Ended(Exception):
    """With a status, and a reason if that is an error."""


class Run:
    def __init__(self, writer: Writer, script: Json, events: list[Json], ran: list[str]) -> None:
        self.writer, self.script, self.events, self.ran = writer, script, events, ran
        self.asked: Counter[tuple[int, str]] = Counter()
        self.requests = self.turn_count = 0
        self.usage: list[Json] = []
        self.delivered: tuple[str, ...] = ()
        self.pausing = False
        self.cancelling: str | None = None
        self.snapshot: View | None = None

    def perform(self) -> str:
        status, reason = "finished", None
        try:
            try:
                self.begin()
                self.converse()
            except _Ended as ended:
                status, reason = ended.args
            status = self.end(status, reason)
        except Raised as raised:
            [reason] = raised.args
            raise
        finally:
            self.writer.running = None
            for hook in HOOKS if reason is not None else ():
                if self.tell(hook, "abort", reason=reason)[0] == "raise":
                    self.events.append({"reported": SCRIPTED_ERROR})
        return status

    def begin(self) -> None:
        writer, parts = self.writer, self.script.get("parts")
        if parts is not None:
            due = self.due()
            for call in due:
                writer.append(entry("tool_result", item=tools.result(call, NO_RESULT)))
            noted = writer.live["history"][-1:] == [message("system", INTERRUPTED)]
            if due or (writer.live["last_run_interrupted"] and not noted):
                writer.append(_system("interrupt", body=INTERRUPTED))
        invoke = entry("invoke", trigger="wakeup" if parts is None else "user_send")
        writer.append(invoke)
        writer.running, self.turn_count = invoke, writer.live["turn_count"]
        self.snapshot = writer.pod.view.first(-1, writer.dialect)
        if parts is not None:
            writer.append(entry("user_input", segments=parts))
            self.events += [{"alert": p} for p in parts if p["kind"] not in ("text", "paste")]
            writer.set(submissions=writer.pod.submissions + 1, tool_calls=0)
            text = flatten(parts, writer.dialect)
            self.ask("prompt_submit", input_text=text, turn_index=self.turn_index())

    def converse(self) -> None:
        called = True
        while called:
            self.answer_calls()
            self.heed_signals()
            if self.requests == self.writer.pod.settings.max_requests:
                raise _Ended("limit_reached", None)
            if not self.intercept(may_yield=self.writer.pod.settings.has_summariser):
                self.compact()
                self.heed_signals()
                self.intercept(may_yield=False)
            called = self.request()
        self.ask(
            "turn_end",
            turn_index=self.turn_index(),
            tool_calls_count=self.writer.pod.tool_calls,
            final_text_preview=context.preview(self.writer.live["history"]),
        )

    def end(self, status: str, reason: str | None) -> str:
        writer, snapshot = self.writer, self.snapshot
        if status == "cancelled" and snapshot:
            writer.running = None
            stayed = snapshot.segment == writer.pod.view.segment
            if not (stayed and writer.truncate(len(snapshot.entries), self.delivered)):
                writer.descend("forked_from", snapshot.live, returns=self.delivered)
            return "rolled_back"
        writer.append(entry("turn_end", turn_count=self.turn_count))
        for numbers in self.usage:
            writer.append(entry("llm_usage", **numbers))
        if reason is None:
            writer.append(entry("run_completed", interrupted=status != "finished", result=status))
        else:
            writer.append(entry("run_errored", interrupted=True, message=reason))
        return status

    # Signals

    def act(self, name: str | None, text: str = ACT_TEXT) -> None:
        if name == "cancel":
            self.cancelling = text
        elif name == "pause":
            self.pausing = True
        elif name == "notify":
            self.writer.set(notifications=(*self.writer.pod.notifications, text))

    def heed_cancel(self) -> None:
        if self.cancelling is not None:
            raise _Ended("cancelled", self.cancelling)

    def heed_signals(self) -> None:
        self.heed_cancel()
        if self.pausing:
            raise _Ended("paused", None)

    # Requests

    def intercept(self, *, may_yield: bool) -> bool:
        """Whether the request may go. Over the threshold, no hook runs."""
        writer, threshold = self.writer, self.writer.pod.settings.threshold

        def tokens() -> int | None:
            history, usage = writer.live["history"], writer.live["usage_history"] + self.usage
            return None if threshold is None else context.estimate(history, usage)

        def fits() -> bool:
            return not may_yield or threshold is None or (tokens() or 0) <= threshold

        for text in writer.pod.notifications:
            writer.append(_system("notification", message=text, body=text), delivers=1)
            self.delivered += (text,)
        if not fits():
            return False
        reminders = self.ask(
            "pre_request",
            item_count=len(writer.live["history"]),
            estimated_tokens=tokens(),
            turn_index=self.turn_index(),
            tool_calls_this_turn=writer.pod.tool_calls,
        )
        for text in reminders:
            writer.append(_system("task_reminder", source="task_inactivity", body=text))
        return not reminders or fits()

    def compact(self) -> None:
        writer = self.writer
        history, usage = writer.live["history"], writer.live["usage_history"] + self.usage
        if dropped := context.cut(history, usage, writer.pod.settings.retain):
            self.events.append({"summarise": history[:dropped]})
            if failure := self.script.get("summariser_fails"):
                raise _Ended("errored", SUMMARY_ERRORS[failure])
            self.end("yielded", None)
            summary = self.script.get("summary", "")
            writer.descend("compacted_from", context.compacted(writer.live, dropped, summary))
            self.snapshot, self.turn_count, self.usage = None, 0, []

    def request(self) -> bool:
        """Whether the model called a tool."""
        sent = self.writer.live
        shown = {name: sent[name] for name in ("system_prompt", "config", "history")}
        self.events.append({"request": shown, "input_logged": "parts" in self.script})
        [reply] = self.script.get("replies", [])[self.requests :][:1] or [DEFAULT_REPLY]
        self.requests += 1
        if isinstance(reply, str):
            raise _Ended("errored", wrong_type("model"))
        for event in reply:
            match event["kind"]:
                case "raise":
                    raise _Ended("errored", SCRIPTED_ERROR)
                case "cancel":
                    raise _Ended("cancelled", "cancelled")
                case "pause" | "notify":
                    self.act(event["kind"], event.get("text", ""))
                case "wrong" if event["value"] in WRONG_TYPES:
                    raise _Ended("errored", wrong_type("model"))
                case _:
                    self.heed_cancel()
                    self.receive(event, len(sent["history"]))
        self.heed_cancel()
        self.turn_count += 1
        return any(event["kind"] == "tool_call" for event in reply)

    def receive(self, event: Json, history_len: int) -> None:
        match event["kind"]:
            case "wrong":
                raise _Ended("errored", UNSTORABLE)
            case "tokens":
                self.usage.append(_usage(history_len, event))
            case "fragment":
                self.snapshot = None
            case _:
                self.snapshot = None
                self.writer.append(entry("assistant_item", item=event))

    # Tools

    def due(self) -> list[Json]:
        history = self.writer.live["history"]
        return [history[at] for at in context.unanswered(history)]

    def answer_calls(self) -> None:
        calls = self.due()
        results: dict[int, Json] = {}
        approved, denied = [], []
        for at, call in enumerate(calls):
            self.snapshot = None
            if problem := tools.problem(call):
                results[at] = tools.result(call, problem, is_error=True)
            elif denial := self.denial(call):
                results[at] = tools.result(call, denial[0], is_error=True)
                denied.append(at)
            else:
                self.writer.set(tool_calls=self.writer.pod.tool_calls + 1)
                approved.append(at)
        for at in approved:
            self.ran.append(f"{calls[at]['name']} {exactly(tools.arguments(calls[at]))}")
            self.act(calls[at]["name"])
            results[at] = tools.executed(calls[at], alone=len(approved) == 1)
        for at in sorted(results):
            self.writer.append(entry("tool_result", item=results[at]))
        for call, result in ((calls[at], results[at]) for at in approved + denied):
            output = {"summary": result["summary"], "content": result.get("content")}
            self.ask(
                "post_tool",
                call_id=call["call_id"],
                tool_name=call["name"],
                is_error="is_error" in result,
                output=output | {"attachments": []},
            )

    def denial(self, call: Json) -> list[str]:
        shown = {"call_id": call["call_id"], "tool_name": call["name"]}
        return self.ask("pre_tool", **shown, arguments=tools.arguments(call))

    # Hooks

    def turn_index(self) -> int:
        return max(self.writer.pod.submissions - 1, 0)

    def ask(self, on: str, **info: Json) -> list[str]:
        """The hooks in order, until one does not go on. Gives their reminders, or a denial."""
        reminders = []
        for hook in HOOKS:
            answer, text = self.tell(hook, on, **info)
            if answer == "deny":
                return [text]
            if answer == "raise":
                raise _Ended("errored", SCRIPTED_ERROR)
            if answer == "wrong":
                raise _Ended("errored", wrong_type("hook"))
            if answer in _ENDS_AS:
                raise _Ended(_ENDS_AS[answer], text if answer in ("cancel", "abort") else None)
            if answer == "remind":
                reminders.append(text)
        return reminders

    def tell(self, hook: int, on: str, **info: Json) -> tuple[str | None, str]:
        nth = self.asked[hook, on]
        self.asked[hook, on] += 1
        lines = self.script.get("hooks", ())
        here = (s for s in lines if (s["on"], s.get("hook", 0), s.get("nth", 0)) == (on, hook, nth))
        line: Json = next(here, {})
        self.events.append({"on": on, "hook": hook, "info": info, "answer": line.get("answer")})
        if "does" in line:
            self.events.append({"does": line["does"]})
            self.act(line["does"])
        return line.get("answer"), line.get("text", "")


def _system(kind: str, **fields: Json) -> Json:
    return entry("system_item", item={"kind": kind, **fields})


def _usage(history_len: int, event: Json) -> Json:
    others = {"cache_read_tokens": 1, "cache_write_tokens": 2, "output_tokens": 3}
    others = dict.fromkeys(others, 0) if event.get("only") else others
    return {"history_len": history_len, "input_total_tokens": event["input"], **others}
