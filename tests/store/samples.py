"""Entries of every kind, and small helpers."""

import json
from uuid import UUID

from segmentlog import Config, Image, Message, Reasoning, ToolCall, ToolResult, inputs, system
from segmentlog import entries as log
from segmentlog.codec.encode import encode_line
from segmentlog.dialects import dialect_named

SESSION = UUID("01900000-0000-7000-8000-00000000abcd")
SEGMENT = UUID("01900000-0001-7000-8000-00000000cdef")
IDS = SESSION, SEGMENT


def header(**fields):
    defaults = {"ts": 1, "session_id": SESSION, "config": Config(), "history": ()}
    return log.SegmentStart(**defaults | fields)


def said(text):
    return log.AssistantItem(2, Message.of("assistant", text))


def turn(count):
    return log.TurnEnd(3, count)


def lines(*entries, dialect="current"):
    return b"".join(encode_line(entry, dialect_named(dialect)) for entry in entries)


def exactly(data):
    """For comparisons in which 1, 1.0 and true differ, and key order does not."""
    return json.dumps(data, sort_keys=True)


def snapshot(root):
    return {
        path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes())
        for path in [root, *root.rglob("*")]
    }


CONVERSATION = [
    header(system_prompt="Be brief.", config=Config(temperature=0.7)),
    log.Invoke(2, "user_send"),
    log.UserInput(2, (inputs.Text("Grüße, café"),)),
    log.AssistantItem(2, ToolCall("c1", "Read", '{"path": "a"}')),
    log.ToolResultEntry(2, ToolResult("c1", "ok", "two\nlines")),
    said("Voilà."),
    turn(1),
    log.RunCompleted(3, False, "finished"),
]
_PICTURE = ToolResult("c1", "ok", attachments=(Image("image/png", "QUI="),), is_error=True)
_PROVENANCE = system.Provenance(
    config_revision=0, source_digest="s", projection_digest="p", logical_name="n"
)
_SCOPE = (system.ScopeRule("/", "read"),)
CURRENT_KINDS = [
    *CONVERSATION,
    header(
        config=Config(max_tokens=0, top_p=1e-7, stop_sequences=("x",), reasoning=-1),
        history=(Message.of("user", "日本語"), ToolCall("c1", "Look", "{}"), _PICTURE),
        forked_from=log.Origin(SEGMENT, 0),
        user_segments=((inputs.Paste(0, 1, 1, "p"), inputs.Flow("f")),),
    ),
    log.Invoke(0, "worker_event"),
    log.UserInput(
        4,
        (inputs.Paste(0, 2, 1, "ab"), inputs.FileRef("a"), inputs.Flow("f"), inputs.Unknown()),
        (log.InputExtension("d", {"a": [0, 1.5]}),),
    ),
    log.AssistantItem(4, Reasoning("t", ("s",), "e", "g")),
    log.ToolResultEntry(4, _PICTURE),
    log.SystemItemEntry(4, system.Notification("m", "b", _PROVENANCE)),
    log.SystemItemEntry(4, system.WorkerEvent(system.WorkerDelegated("p", "s", "k", _SCOPE), "b")),
    log.SystemItemEntry(4, system.SkillActivation("n", "b")),
    log.SystemItemEntry(4, system.Knowledge("s", "b")),
    log.SystemItemEntry(4, system.Workflow("s")),
    log.SystemItemEntry(4, system.TaskReminder(body="b")),
    log.RunErrored(4, True, "m"),
    log.PausedTurnAbandoned(4),
    log.ConfigChanged(4, Config(reasoning="high")),
    log.LlmUsage(4, 1, 2, 0, 4, 2**64 - 1),
    log.Extension(4, "d", {"b": [None, True, 0, -0.0, 1e16], "a": {"é": "\x1b"}}),
]
LEGACY_KINDS = [
    log.Invoke(5, "pod_event"),
    log.UserInput(5, (inputs.KnowledgeRef("k"), inputs.WorkflowInvoke("w"))),
    log.SystemItemEntry(5, system.PodEvent(system.PodErrored("p", "m"), "b")),
    log.SystemItemEntry(5, system.Workflow("s", "b")),
]
