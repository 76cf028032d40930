"""A run: what is logged, and what the model client, the tools and the hooks get to see."""

import json
from collections import Counter
from typing import NoReturn

from sessionspec.pod import context
from sessionspec.pod.values import HOOKS, SCRIPTED_ERROR, View, entry
from sessionspec.pod.writer import Raised, Writer
from sessionspec.replay import flatten, message
from sessionspec.values import Json, exactly

NO_RESULT = "[Interrupted before a result was recorded]"
INTERRUPTED = "[The previous run was interrupted]"
#: What the model client says when its script is used up.
DEFAULT_REPLY = [message("assistant", "ok")]
#: `echo` returns its arguments, and `broken` raises.
TOOLS = ("echo", "broken")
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
        except Raised:
            reason = SCRIPTED_ERROR
            raise
        finally:
            self.writer.running = None
            for hook in HOOKS if reason is not None else ():
                self.tell(hook, "abort", reason=reason)
        return status

    def begin(self) -> None:
        writer, parts = self.writer, self.script.get("parts")
        if parts is not None:
            due = self.due()
            for call in due:
                writer.append(entry("tool_result", item=_result(call, NO_RESULT)))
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
            if self.pausing:
                raise _Ended("paused", None)
            if self.requests == self.writer.pod.settings.max_requests:
                raise _Ended("limit_reached", None)
            if not self.intercept(may_yield=self.writer.pod.settings.has_summariser):
                self.compact()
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
            if self.script.get("summariser_fails"):
                raise _Ended("errored", SCRIPTED_ERROR)
            self.end("yielded", None)
            summary = self.script.get("summary", "")
            writer.descend("compacted_from", context.compacted(writer.live, dropped, summary))
            self.snapshot, self.turn_count, self.usage = None, 0, []

    def request(self) -> bool:
        """Whether the model called a tool."""
        writer, sent = self.writer, self.writer.live
        shown = {name: sent[name] for name in ("system_prompt", "config", "history")}
        self.events.append({"request": shown, "input_logged": "parts" in self.script})
        [reply] = self.script.get("replies", [])[self.requests :][:1] or [DEFAULT_REPLY]
        self.requests += 1
        for event in reply:
            match event["kind"]:
                case "raise":
                    raise _Ended("errored", SCRIPTED_ERROR)
                case "cancel":
                    raise _Ended("cancelled", "cancelled")
                case "pause":
                    self.pausing = True
                case "notify":
                    writer.set(notifications=(*writer.pod.notifications, event["text"]))
                case "tokens":
                    self.usage.append(_usage(len(sent["history"]), event["input"]))
                case "fragment":
                    self.snapshot = None
                case _:
                    self.snapshot = None
                    writer.append(entry("assistant_item", item=event))
        self.turn_count += 1
        return any(event["kind"] == "tool_call" for event in reply)

    # Tools

    def due(self) -> list[Json]:
        history = self.writer.live["history"]
        return [history[at] for at in context.unanswered(history)]

    def answer_calls(self) -> None:
        results: list[Json] = []
        executed: list[tuple[Json, Json]] = []
        denied: list[tuple[Json, Json]] = []
        for call in self.due():
            self.snapshot = None
            result, fate = self.judge(call)
            results.append(result)
            if fate != "unfit":
                (denied if fate == "denied" else executed).append((call, result))
        self.ran += [f"{call['name']} {exactly(_arguments(call)[0])}" for call, _ in executed]
        for result in results:
            self.writer.append(entry("tool_result", item=result))
        for call, result in executed + denied:
            output = {"summary": result["summary"], "content": result.get("content")}
            self.ask(
                "post_tool",
                call_id=call["call_id"],
                tool_name=call["name"],
                is_error="is_error" in result,
                output=output | {"attachments": []},
            )

    def judge(self, call: Json) -> tuple[Json, str]:
        """The call's result, should no later hook stop the batch, and how it came about."""
        name, parsed = call["name"], _arguments(call)
        if name not in TOOLS:
            return _result(call, f"Unknown tool: {name}", is_error=True), "unfit"
        if not parsed:
            return _result(call, "The arguments are not valid JSON", is_error=True), "unfit"
        denial = self.ask("pre_tool", call_id=call["call_id"], tool_name=name, arguments=parsed[0])
        if denial:
            return _result(call, denial[0], is_error=True), "denied"
        self.writer.set(tool_calls=self.writer.pod.tool_calls + 1)
        if name == "broken":
            return _result(call, SCRIPTED_ERROR, is_error=True), "executed"
        return _result(call, "echoed", content=exactly(parsed[0])), "executed"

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
            if answer in _ENDS_AS:
                raise _Ended(_ENDS_AS[answer], text if answer in ("cancel", "abort") else None)
            reminders += [text] * (answer == "remind")
        return reminders

    def tell(self, hook: int, on: str, **info: Json) -> tuple[str | None, str]:
        nth = self.asked[hook, on]
        self.asked[hook, on] += 1
        lines = self.script.get("hooks", ())
        here = (s for s in lines if (s["on"], s.get("hook", 0), s.get("nth", 0)) == (on, hook, nth))
        line: Json = next(here, {})
        self.events.append({"on": on, "hook": hook, "info": info, "answer": line.get("answer")})
        return line.get("answer"), line.get("text", "")


def _system(kind: str, **fields: Json) -> Json:
    return entry("system_item", item={"kind": kind, **fields})


def _result(call: Json, summary: str, **fields: Json) -> Json:
    return {"kind": "tool_result", "call_id": call["call_id"], "summary": summary, **fields}


def _usage(history_len: int, tokens: int) -> Json:
    others = {"cache_read_tokens": 1, "cache_write_tokens": 2, "output_tokens": 3}
    return {"history_len": history_len, "input_total_tokens": tokens, **others}


def _arguments(call: Json) -> list[Json]:
    """The parsed arguments, in a list that is empty if they are not JSON."""

    def refuse(constant: str) -> NoReturn:
        raise ValueError(constant)

    try:
        return [json.loads(call["arguments"], parse_constant=refuse) if call["arguments"] else {}]
    except ValueError:
        return []
