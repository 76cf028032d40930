"""What is notable about an operation. A wrong answer is blamed on what went before it."""

import itertools
import math
from collections.abc import Iterable, Iterator

from sessioncheck.contracts.service.answers import event_of
from sessioncheck.contracts.service.steps import key_of
from sessioncheck.contracts.service.values import PLAIN_ID
from sessioncheck.spec import Op
from sessionspec.service import sessions
from sessionspec.service.values import Event, Key, Session, World

FAILED_WRITE = "a write that cannot be stored"
TAKEN_ID = "a create with a taken id"
OUTLIVED = "a write through a session that was deleted"
STALE_REWRITE = "a rewrite from a stale session"
STALE_APPEND = "an append through a stale session"
RETRY = "a retried event"
RETRY_WITH_TEMP = "a retried event with temp: state"
PARTIAL = "a partial event"
HELD = "a write through a held session"
SUMMARY = "a summary"
NEXT_SUMMARY = "a summary of a summary"
SAME_TICK = "equal timestamps"
CLOCK_SKEW = "a timestamp that goes back"
DELETE = "a delete"
SHARED_STATE = "shared state"
AWKWARD_ID = "an awkward id"
MEMORY_AGAIN = "a session remembered again"


def situations(world: World, op: Op) -> Iterator[str]:
    key = key_of(op)
    session, name = world.sessions.get(key), op["op"]
    if not is_plain(key) and name == "create":
        yield AWKWARD_ID
    if any(n.startswith(("app:", "user:")) for n in op.get("event", op).get("state", ())):
        yield SHARED_STATE
    if "via" in op:
        copy = world.copies.get((key, op["via"]))
        if not (copy and copy.stale):
            yield HELD
        elif copy.deleted:
            yield OUTLIVED
        else:
            yield STALE_APPEND if name == "append" else STALE_REWRITE
    if session is None:
        return
    if name == "append":
        yield from _of_append(session, op)
    elif name == "append_many" and "at" in op:
        yield SAME_TICK
    elif name == "summarise":
        yield SUMMARY
        if session.summary:
            yield NEXT_SUMMARY
    elif name == "store_memory":
        if any(m.session == key.session for m in world.memories.get((key.app, key.user), ())):
            yield MEMORY_AGAIN
    elif name in ("create", "delete"):
        yield TAKEN_ID if name == "create" else DELETE


def is_plain(key: Key) -> bool:
    return all(PLAIN_ID.fullmatch(name) for name in key if name)


def clock_of(events: Iterable[Event]) -> str | None:
    """The worst that the events' timestamps do. One without is stamped now, after all others."""
    times = [math.inf if event.at is None else event.at for event in events]
    pairs = list(itertools.pairwise(times))
    if any(later < earlier for earlier, later in pairs):
        return CLOCK_SKEW
    return SAME_TICK if any(earlier == later != math.inf for earlier, later in pairs) else None


def _of_append(session: Session, op: Op) -> Iterator[str]:
    event = event_of(op["event"])
    if op.get("poison"):
        yield FAILED_WRITE
    elif op["event"].get("partial"):
        yield PARTIAL
    elif sessions.event_with_same_id(session, event):
        yield RETRY if sessions.stored(event) == event else RETRY_WITH_TEMP
    elif clock := clock_of([*session.all_events[-1:], event]):
        yield clock
