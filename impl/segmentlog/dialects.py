"""Everything in which the two dialects differ."""

import functools
from collections.abc import Callable, Mapping

import attrs

from segmentlog import system
from segmentlog.system import SystemItem


@attrs.frozen(eq=False)
class Dialect:
    name: str
    other: str
    #: Kinds and enum strings that only the other dialect has.
    foreign_kinds: frozenset[str]
    #: Fields, as `kind.field`, that only the other dialect has.
    foreign_fields: frozenset[str]
    #: Fields that must be present although the other dialect lacks them.
    required_fields: frozenset[str]
    invoke_marks_interrupted: bool
    unknown_part_text: str
    #: System items that replay as something other than their body.
    system_text: Mapping[type[SystemItem], Callable[[str], str]]


CURRENT = Dialect(
    name="current",
    other="legacy",
    foreign_kinds=frozenset({"pod_event", "knowledge_ref", "workflow_invoke"}),
    foreign_fields=frozenset({"workflow.body"}),
    required_fields=frozenset(),
    invoke_marks_interrupted=True,
    unknown_part_text="",
    system_text={
        system.Knowledge: lambda slug: "",
        system.Workflow: lambda slug: f"Ignored legacy procedure item: /{slug}",
    },
)
LEGACY = Dialect(
    name="legacy",
    other="current",
    foreign_kinds=frozenset({"worker_event", "skill_activation", "paused_turn_abandoned", "flow"}),
    foreign_fields=frozenset(
        {
            "tool_result.attachments",
            "user_input.extensions",
            "notification.prompt_provenance",
            "task_reminder.prompt_provenance",
            "interrupt.prompt_provenance",
        }
    ),
    required_fields=frozenset({"workflow.body"}),
    invoke_marks_interrupted=False,
    unknown_part_text="[unknown input segment]",
    system_text={},
)


@functools.cache
def dialect_named(name: str) -> Dialect:
    for dialect in (CURRENT, LEGACY):
        if name == dialect.name:
            return dialect
    raise ValueError(f"unknown dialect {name!r}: choose 'current' or 'legacy'")
