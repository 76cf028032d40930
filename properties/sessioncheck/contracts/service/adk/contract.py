"""Binds the operations of a session service to google-adk."""

from collections.abc import Iterator
from typing import Any

from sessioncheck.contracts.service import native as common
from sessioncheck.contracts.service import properties
from sessioncheck.contracts.service.adk import native
from sessioncheck.contracts.service.answers import event_of
from sessioncheck.contracts.service.events import is_spelled_as_dumped
from sessioncheck.contracts.service.examples import CREATE, EVENTS, STATE, S
from sessioncheck.contracts.service.operations import declare, observe_refusal, repeats_an_event
from sessioncheck.contracts.service.steps import key_of, said, setting
from sessioncheck.contracts.service.values import GENAI_EXTRAS, GENAI_PARTS, Event
from sessioncheck.spec import Binding, ListOf, Op, Optional, Trace, on
from sessionspec.service import sessions
from sessionspec.service.values import ID_TAKEN, INVALID, MISSING, World

_COMPACTION = {
    "start_timestamp": 1.5,
    "end_timestamp": 2.5,
    "compacted_content": {"role": "model", "parts": [{"text": "so far"}]},
}
_EXTRAS = {
    **GENAI_EXTRAS,
    "model_version": "some",
    "finish_reason": "STOP",
    "avg_logprobs": -0.25,
    "input_transcription": {"text": "tea"},
    "actions": GENAI_EXTRAS["actions"]
    | {"compaction": _COMPACTION, "agent_state": {"step": 1}, "end_of_agent": True},
}

_EVENT = Event(
    _EXTRAS, GENAI_PARTS, lambda event: is_spelled_as_dumped(native.event_class(), event)
)

CONTRACT = declare(
    "adk",
    properties.ADK,
    lambda name: getattr(native, name, None) or getattr(common, name, common.left_out),
    Binding(
        is_async=True,
        methods=["create_session", "get_session", "append_event", "flush"],
        leaves_out={"save", "set_state", "limit"}
        | {"summarise", "read_history", "read_summary", "ask_summary"},
        errors={Exception: common.outcome_of},
        wrap=native.opened,
        details=native.details,
        lacks=native.lacks,
        unsupported=native.unsupported,
        imports=["google.adk.events", "google.adk.sessions"],
    ),
    _EVENT,
    lenient=True,
)


def _stages(world: World, op: Op) -> list[World]:
    """The world before the batch, and after each of its events."""
    worlds = [world]
    for event in op["events"] if key_of(op) in world.sessions else ():
        if not event.get("partial"):
            worlds.append(sessions.with_event(worlds[-1], key_of(op), event_of(event)))
    return worlds


def _ids(events: list[Any]) -> list[str]:
    return [event["id"] for event in events if not event.get("partial")]


def _unfinished(world: World, op: Op, details: Any) -> list[World]:
    """The inherited method is a loop, which may stop anywhere."""
    stages = _stages(world, op)
    return [stages[0], stages[-1]] if details["stores_batches"] else stages


def _next_event(world: World, op: Op, details: Any) -> Iterator[tuple[World, Op]]:
    """That loop may have stored some events, and have the next one still on its way."""
    events = [event for event in op["events"] if not event.get("partial")]
    if not details["stores_batches"]:
        for reached, event in zip(_stages(world, op)[1:], events[1:], strict=False):
            yield reached, op | {"events": [event]}


@CONTRACT.write(
    native.append_events,
    events=ListOf(_EVENT, least=1),
    poison=Optional(True),
    flush_session=Optional(True),
    partial=_unfinished,
    in_flight=_next_event,
    observe=observe_refusal,
    overlaps="never",
    cancellable=False,
    generated=False,
)
def append_events(world: World, op: Op, details: Any) -> Iterator[tuple[Any, World]]:
    if key_of(op) not in world.sessions:
        yield MISSING, world
        return
    stages = _stages(world, op)
    yield _ids(op["events"]), stages[-1]
    refused = stages[: 1 if details["stores_batches"] else -1]
    if op.get("poison"):  # the last event holds a value that a store need not take
        yield from ((INVALID, left) for left in refused)
    if repeats_an_event(world, op):  # the batch may be refused, or the repeats passed over
        yield from ((ID_TAKEN, left) for left in refused)
        new = [e for e in op["events"] if not repeats_an_event(world, op | {"events": [e]})]
        yield _ids(new), _stages(world, op | {"events": new})[-1]


def _batches() -> Iterator[Trace]:
    def batch(*events: Any, **options: Any) -> Op:
        return S.op("append_events", events=list(events), **options)

    first = setting(1, {"k": 1, "n": 1, "user:k": 1, "app:k": 1, "temp:k": 1})
    second, third = setting(2, {"k": 2, "user:n": 2}), setting(3, {"user:k": 3, "app:n": 3})
    reads = [EVENTS, STATE, on("B", EVENTS), on("B", STATE)]
    yield [CREATE, batch(first, second, third), *reads]
    yield [CREATE, batch(said(3), said(1), said(2)), batch(said(4)), EVENTS]
    yield [CREATE, batch(said(1), said(2, partial=True, state={"k": 1}), said(3)), *reads]
    yield [CREATE, batch(*_EVENT.typical({})), *reads]
    yield [CREATE, batch(first, second, poison=True), *reads]
    yield [CREATE, batch(said(1), said(2), flush_session=True), on("B", EVENTS)]


CONTRACT.examples(_batches)
CONTRACT.example(CREATE, S.op("append_events", events=[said(1), said(2)]), check="faults")
