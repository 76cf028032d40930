"""Answering the model's tool calls."""

import contextvars
import json
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NoReturn

from attrs import frozen

from segmentlog.entries import ToolResultEntry
from segmentlog.items import ToolCall, ToolResult
from segmentlog.pod.interceptor import Interceptor
from segmentlog.pod.journal import Journal
from segmentlog.pod.outcomes import describe, storable_text
from segmentlog.pod.protocols import Tool, ToolOutput

_MAX_THREADS = 32


@frozen
class Toolbox:
    journal: Journal
    interceptor: Interceptor
    tools: Mapping[str, Tool]

    def answer(self, calls: Sequence[ToolCall]) -> None:
        """No tool runs until the hooks have seen every call, so a pause leaves all of them due."""
        results: dict[int, ToolResult] = {}
        approved, denied = [], []
        for index, call in enumerate(calls):
            if problem := self._problem(call):
                results[index] = _error(call, problem)
            elif denial := self.interceptor.before_tool(call, _parse(call.arguments)):
                results[index] = _error(call, storable_text(denial.reason))
                denied.append(index)
            else:
                approved.append(index)
        results.update(zip(approved, self._run_all([calls[i] for i in approved]), strict=True))
        # Logged first: a hook that aborts must not lose what a tool has done.
        for index in sorted(results):
            self.record(results[index])
        for index in approved + denied:
            self.interceptor.after_tool(calls[index], results[index])

    def record(self, result: ToolResult) -> None:
        self.journal.append(ToolResultEntry(self.journal.clock(), result))

    def _problem(self, call: ToolCall) -> str | None:
        if call.name not in self.tools:
            return f"Unknown tool: {call.name}"
        try:
            self.interceptor.frozen(_parse(call.arguments))
        except (ValueError, RecursionError):
            return "The arguments are not valid JSON"
        return None

    def _run_all(self, calls: Sequence[ToolCall]) -> list[ToolResult]:
        if len(calls) < 2:
            return list(map(self._run, calls))
        with ThreadPoolExecutor(_MAX_THREADS) as pool:
            futures = [pool.submit(contextvars.copy_context().run, self._run, c) for c in calls]
            return [future.result() for future in futures]

    def _run(self, call: ToolCall) -> ToolResult:
        try:
            output = self.tools[call.name](_parse(call.arguments))
            if isinstance(output, str):
                output = ToolOutput(output)
            if not isinstance(output, ToolOutput):
                raise TypeError(f"a tool returns a str or ToolOutput, not {type(output).__name__}")
            result = ToolResult(call.call_id, output.summary, output.content, output.attachments)
            # Found now, or it would keep the results of the other calls out of the log.
            self.journal.checked(ToolResultEntry(0, result))
        except Exception as error:
            return _error(call, describe(error))
        return result


def _error(call: ToolCall, summary: str) -> ToolResult:
    return ToolResult(call.call_id, summary, is_error=True)


def _parse(arguments: str) -> object:
    # Some providers send nothing at all for a tool that takes no arguments.
    return json.loads(arguments or "{}", parse_constant=_not_json)


def _not_json(word: str) -> NoReturn:
    raise ValueError(word)
