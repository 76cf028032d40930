"""System items: what the application, not the user or the model, adds to a conversation."""

from typing import Literal, TypeAlias

from segmentlog.fields import U64, Tagged, Value, always_written

__all__ = [
    "FileAttachment",
    "Interrupt",
    "Knowledge",
    "Notification",
    "PodDelegated",
    "PodErrored",
    "PodEvent",
    "PodShutDown",
    "PodTurnEnded",
    "Provenance",
    "ScopeRule",
    "SkillActivation",
    "SystemItem",
    "TaskReminder",
    "WorkerDelegated",
    "WorkerErrored",
    "WorkerEvent",
    "WorkerShutDown",
    "WorkerTurnEnded",
    "Workflow",
]


class Provenance(Value, frozen=True, kw_only=True):
    workspace_id: str | None = None
    config_revision: U64
    source_digest: str
    projection_digest: str
    logical_name: str


class ScopeRule(Value, frozen=True):
    target: str
    permission: Literal["read", "write"]
    recursive: bool = always_written(True)


class WorkerTurnEnded(Tagged, frozen=True, tag="turn_ended"):
    worker_name: str


class WorkerErrored(Tagged, frozen=True, tag="errored"):
    worker_name: str
    message: str


class WorkerShutDown(Tagged, frozen=True, tag="shut_down"):
    worker_name: str


class WorkerDelegated(Tagged, frozen=True, tag="scope_sub_delegated"):
    parent_worker: str
    sub_worker: str
    sub_socket: str
    scope: tuple[ScopeRule, ...]


class WorkerEvent(Tagged, frozen=True, tag="worker_event"):
    event: WorkerTurnEnded | WorkerErrored | WorkerShutDown | WorkerDelegated
    body: str
    prompt_provenance: Provenance | None = None


class PodTurnEnded(Tagged, frozen=True, tag="turn_ended"):
    pod_name: str


class PodErrored(Tagged, frozen=True, tag="errored"):
    pod_name: str
    message: str


class PodShutDown(Tagged, frozen=True, tag="shut_down"):
    pod_name: str


class PodDelegated(Tagged, frozen=True, tag="scope_sub_delegated"):
    parent_pod: str
    sub_pod: str
    sub_socket: str
    scope: tuple[ScopeRule, ...]


class PodEvent(Tagged, frozen=True, tag="pod_event"):
    event: PodTurnEnded | PodErrored | PodShutDown | PodDelegated
    body: str


class Notification(Tagged, frozen=True, tag="notification"):
    message: str
    body: str
    prompt_provenance: Provenance | None = None


class FileAttachment(Tagged, frozen=True, tag="file_attachment"):
    path: str
    body: str


class SkillActivation(Tagged, frozen=True, tag="skill_activation"):
    name: str
    body: str


class Knowledge(Tagged, frozen=True, tag="knowledge"):
    slug: str
    body: str


class Workflow(Tagged, frozen=True, tag="workflow"):
    slug: str
    body: str | None = None


class TaskReminder(Tagged, frozen=True, tag="task_reminder", kw_only=True):
    source: Literal["task_inactivity"] = always_written("task_inactivity")
    body: str
    prompt_provenance: Provenance | None = None


class Interrupt(Tagged, frozen=True, tag="interrupt"):
    body: str
    prompt_provenance: Provenance | None = None


SystemItem: TypeAlias = (
    Notification
    | WorkerEvent
    | PodEvent
    | FileAttachment
    | SkillActivation
    | Knowledge
    | Workflow
    | TaskReminder
    | Interrupt
)
