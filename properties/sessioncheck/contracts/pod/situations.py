"""The notable situations that a search can reach. Our tests fail if one never is."""

import itertools
from collections.abc import Iterator

from sessioncheck.contracts.pod.arguments import STEPS
from sessioncheck.contracts.pod.model import Details, perform
from sessioncheck.core.compare import Json
from sessioncheck.core.steps import Op
from sessionspec.pod import context
from sessionspec.pod.operations import Performed
from sessionspec.pod.values import ACTS, UNSTORABLE, Pod, World
from sessionspec.replay import is_user_message


def situations(before: World, op: Op, handle: str, details: Details) -> set[str]:
    if op["op"] not in STEPS:
        return set()
    done = perform(before, op, handle, details)
    return set(_of_step(before, before.pods.get(handle, Pod()), op, done))


def _of_step(before: World, pod: Pod, op: Op, done: Performed) -> Iterator[str]:
    name, seen = op["op"], done.seen
    if name in ("submit", "resume", "compact", "rewind"):
        yield f"{name}: {_RESULTS.get(seen['result'], seen['result'])}"
    if name == "submit" and context.unanswered(pod.view.live["history"]):
        yield "input with calls unanswered"
    if name == "restart" and any(seen["typed_parts"]):
        yield "restart with typed parts"
    items = zip(seen["live"]["history"], seen["typed_parts"], strict=True)
    if any(is_user_message(item) and parts is None for item, parts in items):
        yield "user message without parts"
    yield from _of_events(seen["events"], pod)
    tools = [ran.partition(" ")[0] for ran in seen["tools_run"]]
    yield from (f"tool calls {act}" for act in ACTS if act in tools)
    if tools.count("meet") > 1:
        yield "tools wait for each other"
    if wrong_answer(seen):
        yield "wrong answer"
    for mishap in op.get("mishaps", ()):
        if mishap["write"] <= done.writes:
            yield from _of_mishap(mishap)
    for log in done.world.logs[len(before.logs) :]:
        yield from _of_segment([line.data for line in log], before, seen["result"])


_RESULTS = {True: "done", None: "done", False: "nothing to do"}


def wrong_answer(seen: Json) -> bool:
    """Whether the model, a hook or the summariser gave a wrong answer that ended the operation."""
    reasons = [seen["result"], *(event.get("info", {}).get("reason") for event in seen["events"])]
    return any(str(reason).startswith(("TypeError: ", UNSTORABLE)) for reason in reasons)


def _of_events(events: list[Json], pod: Pod) -> Iterator[str]:
    start: Json = {}
    for earlier, event in itertools.pairwise([start, *events]):
        if event.get("answer"):
            yield f"hook answers {event['answer']} to {event['on']}"
        if "does" in event:
            yield f"hook calls {event['does']}"
        if "alert" in event:
            yield "alert"
        if "meanwhile" in event:
            yield f"{event['meanwhile']} meanwhile"
        if "summarise" in event and earlier.get("on") == "pre_request":
            yield "reminder crosses the threshold"
        info = event.get("info", {})
        if 509 <= len(info.get("final_text_preview", "").encode()) < 512:
            yield "preview ends short of 512 bytes"
        if (tokens := info.get("estimated_tokens")) is not None:
            if tokens == pod.settings.threshold:
                yield "exactly at the threshold"
            elif tokens > (pod.settings.threshold or 0) and not pod.settings.has_summariser:
                yield "over the threshold with compaction off"


def _of_mishap(mishap: Json) -> Iterator[str]:
    if "fails" in mishap:
        yield f"write fails {mishap['fails']} it is stored"
    if "refusal" in mishap:
        yield f"store answers {mishap['refusal']}"
    if mishap.get("unread"):
        yield "log unreadable after a failed write"
    if "drop" in mishap or "append" in mishap:
        yield "second writer cuts in"


def _of_segment(log: list[Json], before: World, result: Json) -> Iterator[str]:
    header = log[0]
    how = {"forked_from": "fork", "compacted_from": "compaction"}
    for field in how.keys() & header.keys():
        following = [entry["kind"] for entry in log[1:3]]
        if following[:1] == ["run_completed"]:
            yield f"{how[field]} of an interrupted run"
        elif following == ["invoke", "assistant_item"]:
            yield f"{how[field]} during a run"
        else:
            yield how[field]
    if "compacted_from" in header:
        kept = sum(map(is_user_message, header["history"]))
        yield f"compaction keeps {['no input', 'one input', 'several inputs'][min(kept, 2)]}"
        if any(item["kind"] == "tool_result" for item in header["history"]):
            yield "compaction keeps a call and its result"
    if "forked_from" in header:
        source = before.logs[int(header["forked_from"]["segment_id"][1:]) - 1 :][:1]
        if source and "compacted_from" in source[0][0].data:
            yield "fork of a compaction"
        if result == "rolled_back" and len(log) == 1:
            yield "rollback into a fork"
