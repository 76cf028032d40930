"""Tells the entries on which msgspec and the format agree, in both directions."""

import functools
import re
from collections.abc import Sequence
from typing import Any, get_args

from segmentlog import inputs, system
from segmentlog.codec.jsontext import MAX_DEPTH, is_base64
from segmentlog.dialects import Dialect
from segmentlog.entries import (
    AssistantItem,
    Entry,
    Extension,
    Invoke,
    LlmUsage,
    RunCompleted,
    RunErrored,
    SegmentStart,
    SystemItemEntry,
    ToolResultEntry,
    TurnEnd,
    UserInput,
)
from segmentlog.fields import MAX_U64, MIN_I64
from segmentlog.items import Item, ToolResult

# The format reads `-0` as a float, and msgspec as the integer 0. Searching every line would add
# a sixth to a restore, so only the lines that can hold a zero are searched.
_negative_zero = re.compile(rb"-0[\s,\]}]").search
_MINUS = ord("-")


class Plain:
    """Whatever this passes is valid, and unchanged by `Schema`. It may doubt more than it must."""

    def __init__(self, dialect: Dialect, *, writing: bool) -> None:
        def own(union: Any) -> frozenset[type]:
            kinds = get_args(union)
            return frozenset(k for k in kinds if k.__struct_config__.tag not in self._foreign)

        self._writing = writing
        self._foreign = dialect.foreign_kinds
        self._parts = own(inputs.Part)
        self._system_items = own(system.SystemItem) - {system.Workflow}
        self._workflow_has_body = "workflow.body" in dialect.required_fields
        self._has_attachments = "tool_result.attachments" not in dialect.foreign_fields
        self._has_extensions = "user_input.extensions" not in dialect.foreign_fields
        self._has_provenance = "notification.prompt_provenance" not in dialect.foreign_fields

    def doubtful(self, entries: Sequence[Entry | None], lines: Sequence[bytes]) -> list[int]:
        """The indexes of entries with anything foreign, rounded or limited in them.

        One loop with no call for the common entries, because this is a large part of a restore.
        """
        found = []
        entry: Any
        for index, entry in enumerate(entries):
            kind = type(entry)
            # `continue` passes an entry whose one number is `ts`. The others fall through.
            if kind is AssistantItem or kind is ToolResultEntry:
                item = entry.item
                if entry.ts and (type(item) is not ToolResult or not item.attachments):
                    continue
                plain = self._are_items((item,), lines[index])
            elif kind is UserInput:
                parts = entry.segments
                only_text = len(parts) == 1 and type(parts[0]) is inputs.Text
                if only_text and entry.ts and not entry.extensions:
                    continue
                plain = self._is_input(entry)
            elif kind is TurnEnd or kind is LlmUsage or kind is RunCompleted or kind is RunErrored:
                plain = True
            elif kind is Invoke:
                plain = entry.trigger not in self._foreign
            elif kind is SystemItemEntry:
                item = entry.item
                if type(item) not in self._system_items:
                    workflow = type(item) is system.Workflow
                    plain = workflow and (item.body is not None) == self._workflow_has_body
                elif getattr(item, "prompt_provenance", None) is not None:
                    plain = self._has_provenance
                elif entry.ts:
                    continue
                else:
                    plain = True
            elif kind is Extension:
                payload = entry.payload
                if type(payload) is dict:
                    plain = self._is_json(payload.values(), 2)
                else:
                    plain = self._is_json((payload,), 1)
            else:
                plain = False
            if not plain or (_MINUS in lines[index] and _negative_zero(lines[index])):
                found.append(index)
        return found

    def has_plain_history(self, header: SegmentStart, line: bytes) -> bool:
        """Whether the long parts of a header are plain. Its config never is."""
        return (
            self._are_items(header.history, line)
            and all(type(p) in self._parts for parts in header.user_segments or () for p in parts)
            and not (self._may_hold_zero(header) and _negative_zero(line))
        )

    @staticmethod
    def _may_hold_zero(header: SegmentStart) -> bool:
        origins = (header.forked_from, header.compacted_from)
        parts = (part for parts in header.user_segments or () for part in parts)
        return (
            header.ts == 0
            or any(origin and origin.at_turn_index == 0 for origin in origins)
            or any(type(p) is inputs.Paste and 0 in (p.id, p.chars, p.lines) for p in parts)
        )

    def _are_items(self, items: Sequence[Item], line: bytes) -> bool:
        images = [image for i in items if type(i) is ToolResult for image in i.attachments]
        return not images or (
            self._has_attachments
            # Where only one kind can stand, msgspec does not insist on the tag.
            and line.count(b'{"kind":"image",') == len(images)
            and all(is_base64(image.data) for image in images)
        )

    def _is_input(self, entry: UserInput) -> bool:
        if not self._parts.issuperset(map(type, entry.segments)):
            return False
        if not entry.extensions:
            return True
        return self._has_extensions and self._is_json([e.payload for e in entry.extensions], 3)

    def _is_json(self, values: Any, level: int) -> bool:
        """For the values of a container at nesting `level`."""
        for value in values:
            kind = type(value)
            if kind is str:
                continue
            if kind is dict or kind is list:
                inner = value.values() if kind is dict else value
                if level >= MAX_DEPTH or not self._is_json(inner, level + 1):
                    return False
            elif kind is int:
                if not MIN_I64 <= value <= MAX_U64:
                    return False
            elif kind is float:
                # Outside this range the spelling has an exponent, which msgspec writes its own way.
                if self._writing and not (value == 0 or 1e-4 <= abs(value) < 1e16):
                    return False
            elif kind is not bool and value is not None:
                return False
        return True


@functools.cache
def plain_for(dialect: Dialect, writing: bool) -> Plain:
    return Plain(dialect, writing=writing)
