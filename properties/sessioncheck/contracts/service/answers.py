"""What a service's reads and writes answer, in the trace's spelling of the model's values."""

from collections import Counter
from typing import Any

from sessioncheck.contracts.service import views
from sessioncheck.contracts.service.steps import key_of
from sessioncheck.contracts.service.views import DEFAULT_LIMIT, summary_id
from sessioncheck.spec import Op, same
from sessionspec.service import memory, sessions
from sessionspec.service.values import Event, Key, Memory, Summary, World


def event_of(event: Any) -> Event:
    parts, role = event.get("parts", []), views.role_of(event)
    fields = (event["id"], event["author"], parts, role, event.get("state", {}), event.get("extra"))
    return Event(views.event_view(*fields), event.get("at"))


def shown(world: World, op: Op) -> Any:
    """The caller's session object after a write. Only that has the `temp:` state."""
    key, delta = key_of(op), op.get("event", {}).get("state", {})
    temporary = {name: value for name, value in delta.items() if name.startswith(sessions.TEMP)}
    ids = [event.data["id"] for event in world.sessions[key].events]
    return {"events": ids, "state": sessions.state_of(world, key) | temporary}


def item_view(item: Event | Summary) -> Any:
    if isinstance(item, Event):
        return item.data
    return {"id": summary_id(item.version), "summary": item.text}


def summary_view(owner: Key, summary: Summary) -> Any:
    return {
        "id": summary_id(summary.version),
        "owner": owner._asdict(),
        "version": summary.version,
        "supersedes": summary_id(summary.version - 1) if summary.version > 1 else None,
        "text": summary.text,
    }


def memories_view(found: list[Memory]) -> Any:
    return [{"author": a, "text": t} for a, t in sorted((m.author, m.text) for m in found)]


def listing(world: World, op: Op) -> Any:
    key = key_of(op)
    keys = sessions.listed(world, key.app, key.user or None)
    return [
        {"user": k.user, "session": k.session}
        for k in (keys if op.get("in_order") else sorted(keys))
    ]


def found(world: World, op: Op) -> Any:
    key = key_of(op)
    matches = memory.search(world, key.app, key.user, op["query"])
    return memories_view(matches[: op.get("limit", DEFAULT_LIMIT)])


# What a framework is free to choose


def without_earlier_temp(answer: Any, op: Op) -> Any:
    """A session object that the caller holds on to may keep the `temp:` state of earlier events."""
    if "via" not in op or not isinstance(answer, dict):
        return answer
    delta = op.get("event", {}).get("state", {})
    state = answer["state"].items()
    kept = {name: v for name, v in state if name in delta or not name.startswith(sessions.TEMP)}
    return answer | {"state": kept}


def unranked(world: World, results: Any, op: Op) -> Any:
    """Any of the user's own memories may match, and any matches may fill the limit."""
    limit, own = op.get("limit", DEFAULT_LIMIT), _own_memories(world, op)
    if len(results) > limit:
        return results
    if len(results) == limit and _counted(results) <= own:
        return found(world, op)
    return [
        result
        for result in results
        if memory.matches(op["query"], result["text"])
        or (result["author"], result["text"]) not in own
    ]


def by_either_clock(world: World, listed: Any, op: Op) -> Any:
    """With the caller's timestamps in play, "last updated" may mean that time or the store's."""
    stored = (world.sessions[key] for key in sessions.listed(world, key_of(op).app, None))
    if op.get("in_order") and any(event.at is not None for each in stored for event in each.events):
        expected = listing(world, op)
        return expected if sorted(map(repr, expected)) == sorted(map(repr, listed)) else listed
    return listed


# A framework's weaker answers


def recalls_less(expected: Any, actual: Any, state: World, op: Op) -> bool:
    return len(actual) < len(expected) and _counted(actual) <= _own_memories(state, op)


def serves_no_newer(expected: Any, actual: Any, state: World, op: Op) -> bool:
    """Nothing, or an earlier summary, as a cache would."""
    history = state.sessions[key_of(op)].history
    return actual in [None, *(item.text for item in history if isinstance(item, Summary))]


def drops_empty_text(expected: Any, actual: Any) -> bool:
    def tidied(event: Any) -> Any:
        parts = [part for part in event.get("parts", ()) if part != {"text": ""}]
        return {n: v for n, v in event.items() if parts or n != "role"} | {"parts": parts}

    return same([*map(tidied, expected)], [*map(tidied, actual)])


def _own_memories(world: World, op: Op) -> Counter[tuple[str, str]]:
    key = key_of(op)
    return Counter((m.author, m.text) for m in world.memories.get((key.app, key.user), ()))


def _counted(results: Any) -> Counter[tuple[str, str]]:
    return Counter((result["author"], result["text"]) for result in results)
