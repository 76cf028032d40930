"""Tells the entries on which msgspec and the format agree, in both directions."""

from collections.abc import Sequence
from typing import Any

from segmentlog import inputs, system
from segmentlog.codec.jsontext import MAX_DEPTH
from segmentlog.dialects import CURRENT, LEGACY
from segmentlog.entries import (
    AssistantItem,
    Entry,
    Extension,
    Invoke,
    LlmUsage,
    RunCompleted,
    RunErrored,
    SystemItemEntry,
    ToolResultEntry,
    TurnEnd,
    UserInput,
)
from segmentlog.fields import MAX_U64, MIN_I64
from segmentlog.items import ToolResult

_SCALAR_ENTRIES = frozenset({TurnEnd, LlmUsage, RunCompleted, RunErrored})
_SHARED_PARTS = frozenset({inputs.Text, inputs.Paste, inputs.FileRef})
_SHARED_SYSTEM_ITEMS = frozenset(
    {
        system.Notification,
        system.FileAttachment,
        system.Knowledge,
        system.TaskReminder,
        system.Interrupt,
    }
)
_DIALECT_KINDS = CURRENT.foreign_kinds | LEGACY.foreign_kinds


def unusual(entries: Sequence[Entry | None]) -> list[int]:
    """The indexes of entries with anything dialect-specific, rounded or limited in them.

    One loop with no call per entry, because this is a large part of a restore.
    """
    found = []
    entry: Any
    for index, entry in enumerate(entries):
        kind = type(entry)
        if kind is AssistantItem or kind is ToolResultEntry:
            if type(entry.item) is not ToolResult or not entry.item.attachments:
                continue
        elif kind in _SCALAR_ENTRIES:
            continue
        elif kind is UserInput:
            for part in entry.segments:
                if type(part) not in _SHARED_PARTS:
                    break
            else:
                if not entry.extensions:
                    continue
        elif kind is Invoke:
            if entry.trigger not in _DIALECT_KINDS:
                continue
        elif kind is SystemItemEntry:
            item = entry.item
            if type(item) in _SHARED_SYSTEM_ITEMS and not getattr(item, "prompt_provenance", None):
                continue
        elif kind is Extension and _is_plain_json(entry.payload, 2):
            continue
        found.append(index)
    return found


def _is_plain_json(value: Any, level: int) -> bool:
    kind = type(value)
    if kind is dict or kind is list:
        if level > MAX_DEPTH:
            return False
        for element in value.values() if kind is dict else value:
            if type(element) is not str and not _is_plain_json(element, level + 1):
                return False
        return True
    if kind is int:
        return bool(MIN_I64 <= value <= MAX_U64)
    if kind is float:
        # Outside this range the spelling has an exponent, which msgspec writes its own way.
        return bool(value == 0 or 1e-4 <= abs(value) < 1e16)
    return kind is str or kind is bool or value is None
