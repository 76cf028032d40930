"""The typed parts of a user's input, which the format calls its segments."""

from typing import TypeAlias

from segmentlog.fields import U32, Tagged

__all__ = ["FileRef", "Flow", "KnowledgeRef", "Part", "Paste", "Text", "Unknown", "WorkflowInvoke"]


class Text(Tagged, frozen=True, tag="text"):
    content: str


class Paste(Tagged, frozen=True, tag="paste"):
    id: U32
    chars: U32
    lines: U32
    content: str


class FileRef(Tagged, frozen=True, tag="file_ref"):
    path: str


class Flow(Tagged, frozen=True, tag="flow"):
    selector: str


class KnowledgeRef(Tagged, frozen=True, tag="knowledge_ref"):
    slug: str


class WorkflowInvoke(Tagged, frozen=True, tag="workflow_invoke"):
    slug: str


class Unknown(Tagged, frozen=True, tag="unknown"):
    """What a part of any other kind reads as."""


Part: TypeAlias = Text | Paste | FileRef | Flow | KnowledgeRef | WorkflowInvoke | Unknown
