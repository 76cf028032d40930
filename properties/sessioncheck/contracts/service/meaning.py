"""Each operation in terms of the model. `lenient` is for a framework's service."""

from collections import Counter
from collections.abc import Iterator

from attrs import evolve

from sessioncheck.adapters import service_ops
from sessioncheck.adapters.service_ops import DEFAULT_LIMIT, FAILED, key_of, summary_id
from sessioncheck.compare import Json
from sessioncheck.contracts.service.ops import SHAPES
from sessioncheck.steps import Op, Outcome
from sessionspec.service import latitude, memory, sessions, summaries
from sessionspec.service.values import (
    INVALID,
    MISSING,
    STALE,
    Allowed,
    Copy,
    Event,
    Key,
    Memory,
    Summary,
    World,
)
from sessionspec.values import Error


def step(world: World, op: Op, lenient: bool) -> list[tuple[Outcome, World]]:
    if SHAPES[op["op"]].is_read:
        return [(outcome_of(_read(world, op)), world)]
    key, name = key_of(op), op.get("via")
    if name and (key, name) not in world.copies and key in world.sessions:
        world = world.holding(key, name)
    seen = world.copies.get((key, name)) if name else None
    allowed = []
    for answer, after in _write(world, op, seen, lenient):
        if not isinstance(answer, Error) and key in after.sessions:
            # A framework brings the object that it is given up to date with its own write.
            if holder := op.get("as") or (lenient and seen and not seen.stale and name):
                after = after.holding(key, holder)
            if op.get("show"):
                answer = _shown(after, op)
        allowed.append((outcome_of(answer), after))
    return allowed


def interrupted(world: World, op: Op, lenient: bool) -> list[World]:
    if op["op"] == "append_many":
        return [world, *_after_each(world, op)]
    return [world, *(after for _, after in step(world, op, lenient))]


def comparable(world: World, op: Op, outcome: Outcome) -> Outcome:
    """For a framework: the answer without what it is free to choose."""
    if "ok" not in outcome:
        copy = world.copies.get((key_of(op), op.get("via", "")))
        is_refusal = outcome["error"] == FAILED and copy and copy.stale
        return outcome_of(STALE) if is_refusal else outcome
    if op["op"] == "search_memory":
        return {"ok": _unranked(world, op, outcome["ok"])}
    if op.get("in_order") and _has_own_clock(world, op):
        expected: Json = _read(world, op)
        if sorted(map(repr, expected)) == sorted(map(repr, outcome["ok"])):
            return {"ok": expected}
    return outcome


def event_of(event: Json) -> Event:
    parts, role = event.get("parts", []), service_ops.role_of(event)
    fields = (event["id"], event["author"], parts, role, event.get("state", {}), event.get("extra"))
    return Event(service_ops.event_view(*fields), event.get("at"))


def outcome_of(answer: Json | Error) -> Outcome:
    return {"error": answer.kind} if isinstance(answer, Error) else {"ok": answer}


def _write(world: World, op: Op, seen: Copy | None, lenient: bool) -> Allowed:
    key = key_of(op)
    match op["op"]:
        case "create":
            create = latitude.create if lenient else sessions.create
            return create(world, key, op.get("state", {}))
        case "delete":
            return sessions.delete(world, key)
        case "hold":
            return [(None if key in world.sessions else MISSING, world)]
        case "append":
            return _append(world, op, seen, lenient)
        case "append_many" if key in world.sessions:
            return [(None, [*_after_each(world, op)][-1])]
        case "set_state" | "save":
            return latitude.set_state(world, key, op.get("state", {}), seen)
        case "summarise" if lenient:
            return latitude.summarise(world, key, op["text"], op["keep"], seen)
        case "summarise":
            return summaries.summarise(world, key, op["text"], op["keep"], seen)
        case "store_memory":
            return latitude.store_memory(world, key) if lenient else memory.store(world, key)
    return [(MISSING, world)]


def _append(world: World, op: Op, seen: Copy | None, lenient: bool) -> Allowed:
    key, event = key_of(op), event_of(op["event"])
    allowed = (
        latitude.append(world, key, event, seen) if lenient else sessions.append(world, key, event)
    )
    if op["event"].get("partial"):
        allowed = [(answer if answer == MISSING else None, world) for answer, _ in allowed]
    if op.get("poison"):
        # A framework that keeps objects, or turns them into text, has nothing to fail on.
        return [(INVALID, world), *(allowed if lenient else [])]
    return allowed


def _after_each(world: World, op: Op) -> Iterator[World]:
    for event in service_ops.batch_of(op):
        [(_, world)] = sessions.append(world, key_of(op), event_of(event))
        yield world


def _shown(world: World, op: Op) -> Json:
    """The caller's session object after a write. Only that has the `temp:` state."""
    key, delta = key_of(op), op.get("event", {}).get("state", {})
    temporary = {name: value for name, value in delta.items() if name.startswith(sessions.TEMP)}
    ids = [event.data["id"] for event in world.sessions[key].events]
    return {"events": ids, "state": sessions.state_of(world, key) | temporary}


def _read(world: World, op: Op) -> Json | Error:
    key = key_of(op)
    match op["op"]:
        case "try_generated_ids":
            return {"distinct": True, "readable": True}
        case "read_user_state":
            return sessions.user_state(world, key.app, key.user)
        case "list_sessions":
            keys = sessions.listed(world, key.app, key.user or None)
            ordered = keys if op.get("in_order") else sorted(keys)
            return [{"user": k.user, "session": k.session} for k in ordered]
        case "search_memory":
            found = memory.search(world, key.app, key.user, op["query"])
            return _memories_view(found[: op.get("limit", DEFAULT_LIMIT)])
    if (session := world.sessions.get(key)) is None:
        return MISSING
    match op["op"]:
        case "read_state":
            return sessions.state_of(world, key)
        case "read_summary":
            return session.summary and _summary_view(key, session.summary)
        case "ask_summary":
            return session.summary and session.summary.text
        case "read_history":
            return list(map(_item_view, session.history))
    events = tuple(sessions.recent(session, op.get("last"), op.get("since")))
    return list(map(_item_view, evolve(session, events=events).window))


def _item_view(item: Event | Summary) -> Json:
    if isinstance(item, Event):
        return item.data
    return {"id": summary_id(item.version), "summary": item.text}


def _summary_view(owner: Key, summary: Summary) -> Json:
    return {
        "id": summary_id(summary.version),
        "owner": owner._asdict(),
        "version": summary.version,
        "supersedes": summary_id(summary.version - 1) if summary.version > 1 else None,
        "text": summary.text,
    }


def _memories_view(found: list[Memory]) -> Json:
    return [{"author": a, "text": t} for a, t in sorted((m.author, m.text) for m in found)]


def _unranked(world: World, op: Op, results: Json) -> Json:
    """Any of the user's own memories may match, and any matches may fill the limit."""
    key, limit = key_of(op), op.get("limit", DEFAULT_LIMIT)
    if len(results) > limit:
        return results
    own = Counter((m.author, m.text) for m in world.memories.get((key.app, key.user), ()))
    given = Counter((result["author"], result["text"]) for result in results)
    if len(results) == limit and given <= own:
        return _read(world, op)
    return [
        result
        for result in results
        if memory.matches(op["query"], result["text"])
        or (result["author"], result["text"]) not in own
    ]


def _has_own_clock(world: World, op: Op) -> bool:
    """Whether "last updated" may mean either the caller's time or the store's."""
    listed = (world.sessions[key] for key in sessions.listed(world, key_of(op).app, None))
    return any(event.at is not None for session in listed for event in session.events)
