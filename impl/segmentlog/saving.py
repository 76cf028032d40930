"""One call for each thing that a run records.

Entries get the current time unless `ts` is given. With `expected_count`, a log that holds any
other number of entries raises `Conflict`.
"""

from collections.abc import Iterable
from uuid import UUID

import msgspec

from segmentlog import entries as log
from segmentlog.entries import Config, Entry, InputExtension, RunResult, Trigger
from segmentlog.fields import Json
from segmentlog.inputs import Part
from segmentlog.items import Item, ToolResult, is_user_message
from segmentlog.operations import timestamp
from segmentlog.state import Usage
from segmentlog.store import Store
from segmentlog.system import SystemItem


def save_delta(
    store: Store,
    session: UUID,
    segment: UUID,
    items: Iterable[Item],
    *,
    ts: int | None = None,
    expected_count: int | None = None,
) -> int:
    """Append new history items in order, and return how many entries that took.

    User messages are skipped, because `save_user_input` has already recorded them. If the call
    is interrupted, a prefix of the items is stored.
    """
    ts = timestamp(ts)
    entries = [item_entry(ts, item) for item in items if not is_user_message(item)]
    for offset, entry in enumerate(entries):
        expected = None if expected_count is None else expected_count + offset
        store.append(session, segment, entry, expected_count=expected)
    return len(entries)


def save_invoke(
    store: Store,
    session: UUID,
    segment: UUID,
    trigger: Trigger,
    *,
    ts: int | None = None,
    expected_count: int | None = None,
) -> None:
    entry = log.Invoke(timestamp(ts), trigger)
    store.append(session, segment, entry, expected_count=expected_count)


def save_user_input(
    store: Store,
    session: UUID,
    segment: UUID,
    segments: Iterable[Part],
    extensions: Iterable[InputExtension] = (),
    *,
    ts: int | None = None,
    expected_count: int | None = None,
) -> None:
    entry = log.UserInput(timestamp(ts), (*segments,), (*extensions,))
    store.append(session, segment, entry, expected_count=expected_count)


def save_system_item(
    store: Store,
    session: UUID,
    segment: UUID,
    item: SystemItem,
    *,
    ts: int | None = None,
    expected_count: int | None = None,
) -> None:
    entry = log.SystemItemEntry(timestamp(ts), item)
    store.append(session, segment, entry, expected_count=expected_count)


def save_turn_end(
    store: Store,
    session: UUID,
    segment: UUID,
    turn_count: int,
    *,
    ts: int | None = None,
    expected_count: int | None = None,
) -> None:
    entry = log.TurnEnd(timestamp(ts), turn_count)
    store.append(session, segment, entry, expected_count=expected_count)


def save_run_completed(
    store: Store,
    session: UUID,
    segment: UUID,
    result: RunResult,
    *,
    interrupted: bool = False,
    ts: int | None = None,
    expected_count: int | None = None,
) -> None:
    entry = log.RunCompleted(timestamp(ts), interrupted, result)
    store.append(session, segment, entry, expected_count=expected_count)


def save_run_errored(
    store: Store,
    session: UUID,
    segment: UUID,
    message: str,
    *,
    interrupted: bool = True,
    ts: int | None = None,
    expected_count: int | None = None,
) -> None:
    entry = log.RunErrored(timestamp(ts), interrupted, message)
    store.append(session, segment, entry, expected_count=expected_count)


def save_paused_turn_abandoned(
    store: Store,
    session: UUID,
    segment: UUID,
    *,
    ts: int | None = None,
    expected_count: int | None = None,
) -> None:
    entry = log.PausedTurnAbandoned(timestamp(ts))
    store.append(session, segment, entry, expected_count=expected_count)


def save_config_changed(
    store: Store,
    session: UUID,
    segment: UUID,
    config: Config,
    *,
    ts: int | None = None,
    expected_count: int | None = None,
) -> None:
    entry = log.ConfigChanged(timestamp(ts), config)
    store.append(session, segment, entry, expected_count=expected_count)


def save_usage(
    store: Store,
    session: UUID,
    segment: UUID,
    usage: Usage,
    *,
    ts: int | None = None,
    expected_count: int | None = None,
) -> None:
    entry = log.LlmUsage(timestamp(ts), *msgspec.structs.astuple(usage))
    store.append(session, segment, entry, expected_count=expected_count)


def save_extension(
    store: Store,
    session: UUID,
    segment: UUID,
    domain: str,
    payload: Json,
    *,
    ts: int | None = None,
    expected_count: int | None = None,
) -> None:
    entry = log.Extension(timestamp(ts), domain, payload)
    store.append(session, segment, entry, expected_count=expected_count)


def item_entry(ts: int, item: Item) -> Entry:
    return (log.ToolResultEntry if isinstance(item, ToolResult) else log.AssistantItem)(ts, item)
