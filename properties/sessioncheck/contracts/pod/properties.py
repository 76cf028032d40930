"""The contract's named properties, and which of them a wrong answer breaks."""

import re
from collections.abc import Callable

from sessioncheck.contracts.pod.arguments import STEPS
from sessioncheck.contracts.pod.model import perform
from sessioncheck.contracts.pod.situations import wrong_answer
from sessioncheck.core.compare import Difference, Json
from sessioncheck.core.properties import Property
from sessioncheck.core.steps import Op, Trace
from sessionspec.pod.operations import Performed
from sessionspec.pod.values import ACTS, World

_SENTENCES = {
    "live-equals-log": "After every operation, live state is the replay of the entries that the "
    "pod has counted in its segment.",
    "run-is-logged": "A run logs its start, input, items, turn count, usage and end, in that "
    "order, and they stay as they were written.",
    "input-logged-first": "Input is in the log before the model is asked.",
    "own-typed-parts": "Every user message has its own typed parts, or none if it was seeded "
    "without any.",
    "alerts-are-live": "An alert about input fires when it is submitted, and never on replay.",
    "failed-write": "A failed write is raised. Live state then holds it if the log does, and "
    "otherwise no trace of it.",
    "conflict-forks": "A pod whose log another writer has changed moves to a fork that holds its "
    "own conversation.",
    "run-stays-marked": "A run that is under way or interrupted is still so in a new segment.",
    "compaction-order": "A compaction stores the summary first, then the retained items in order.",
    "compaction-keeps-pairs": "A compaction cuts where its budget says, but never between a call "
    "and its result.",
    "compaction-loses-nothing": "A compaction that fails changes nothing, and input that arrives "
    "meanwhile is kept.",
    "calls-answered": "Every tool call has a logged result before the next request.",
    "empty-turn-rollback": "A run that is cancelled before the model does anything is rolled "
    "back, and no other is.",
    "rewind": "A rewind leaves exactly what preceded the input, and is refused if the log has "
    "changed.",
    "hooks-read-only": "Nothing that a hook is given can be changed, at any depth.",
    "hook-order": "Hooks run in order, and stop at the first answer that is not the default.",
    "hook-summaries": "A hook's summary describes the event that it is asked about.",
    "hook-counters": "The turn index counts submissions, and the tool counter the calls that "
    "every hook let through since the last.",
    "threshold-yields": "Over the threshold, reminders included, the pod compacts before it asks "
    "a hook or the model, and under it never.",
    "preview": "The preview is the longest prefix of the last reply that is at most 512 bytes "
    "of whole characters.",
    "tools-overlap": "Several calls of one response run at the same time, and a lone call runs in "
    "the caller's thread.",
    "callbacks-steer": "A tool or hook can pause, cancel and notify the pod that called it, and is "
    "refused whatever would write.",
    "wrong-answers": "An answer that has a wrong type or cannot be stored becomes an error, and "
    "stays out of the history.",
    "bad-arguments": "A bad argument raises `ValueError`, and changes nothing.",
}
PROPERTIES = [Property(name, text, "docs/pod.md") for name, text in _SENTENCES.items()]

_BY_FIELD = {
    "changed": "hooks-read-only",
    "input_logged": "input-logged-first",
    "turn_index": "hook-counters",
    "tool_calls_this_turn": "hook-counters",
    "tool_calls_count": "hook-counters",
    "final_text_preview": "preview",
    "estimated_tokens": "threshold-yields",
    "typed_parts": "own-typed-parts",
    "user_segments": "own-typed-parts",
}


def name_failure(
    calls: Trace, state: World, found: Difference, ask: Callable[..., Performed]
) -> str | None:
    """An outcome lists causes before their effects."""
    op = calls[-1]
    if op["op"] == "read_logs":
        return "run-is-logged"
    if op["op"] not in STEPS:  # an extension's, which names its own property
        return None
    done = ask(perform, state, op)
    path = [name for name in re.findall(r"[a-z_]+", found.path) if name != "result"] or ["result"]
    sides = [side for side in (found.expected, found.actual) if isinstance(side, dict)]
    if any("fails" in m and m["write"] <= done.writes for m in op.get("mishaps", ())):
        return "compaction-loses-nothing" if op["op"] == "compact" else "failed-write"
    if named := _of_caller(op, done.seen):
        return named
    if named := next((_BY_FIELD[name] for name in path if name in _BY_FIELD), None):
        return named
    has_threshold = any(pod.settings.threshold is not None for pod in state.pods.values())
    match path[0]:
        case "summarised":
            only_whether = found.path.count("[") == 1 and op["op"] != "compact"
            return "threshold-yields" if only_whether else "compaction-keeps-pairs"
        case "live":
            return "live-equals-log"
        case "events" if any("alert" in names for names in (path, *sides)):
            return "alerts-are-live"
        case "events" if "request" in path:
            return "live-equals-log"
        case "events" if has_threshold and any(side.get("on") == "pre_request" for side in sides):
            return "threshold-yields"
        case "events" | "tools_run":
            return "hook-summaries" if "info" in path else "hook-order"
    headers = [log[0].data for log in done.world.logs[len(state.logs) :]]
    kinds = {side.get("kind") for side in sides} if path == ["log"] else set()
    return _of_log(op, done.seen["result"], headers[-1] if headers else {}, kinds)


def _of_caller(op: Op, seen: Json) -> str | None:
    """The property that is at stake if the application's code did something unusual."""
    tools = {ran.partition(" ")[0] for ran in seen["tools_run"]}
    if op["op"] == "misuse":
        return "bad-arguments"
    if tools & {"wrong", "unstorable"} or wrong_answer(seen):
        return "wrong-answers"
    if tools & {*ACTS} or any("does" in event for event in seen["events"]):
        return "callbacks-steer"
    return "tools-overlap" if "meet" in tools else None


def _of_log(op: Op, result: Json, header: Json, kinds: set[Json]) -> str:
    """`header` is that of the segment which the operation should have moved to, if any."""
    if op["op"] == "rewind":
        return "rewind"
    if op["op"] == "compact" and (op.get("meanwhile") or op.get("summariser_fails")):
        return "compaction-loses-nothing"
    if "tool_result" in kinds:
        return "calls-answered"
    if result in ("rolled_back", "cancelled"):
        return "empty-turn-rollback"
    if not header.keys() & {"forked_from", "compacted_from"}:
        return "run-is-logged"
    if kinds & {"invoke", "run_completed"}:
        return "run-stays-marked"
    return "compaction-order" if "compacted_from" in header else "conflict-forks"
