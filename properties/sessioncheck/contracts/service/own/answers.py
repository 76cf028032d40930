"""The further operations and fields in terms of the model.

`shared` gives what is allowed of an operation that all services have.
"""

from collections.abc import Callable, Iterator
from typing import TypeAlias

from attrs import evolve

from sessioncheck.contracts.service.own import ops
from sessioncheck.contracts.service.own.logs import NOW
from sessioncheck.contracts.service.steps import key_of
from sessioncheck.contracts.service.views import DEFAULT_LIMIT, EPOCH
from sessioncheck.core.compare import Json
from sessioncheck.core.steps import Op, Outcome
from sessioncheck.derive.model import outcome_of
from sessionspec.service import damage, memory, sessions
from sessionspec.service.values import INVALID, MISSING, Event, Key, Summary, World
from sessionspec.values import Error

Shared: TypeAlias = Callable[[World, Op], tuple[Outcome, World]]

#: The logs that an operation reads, where those are not its app's and then its session's.
_NEEDS = {
    **dict.fromkeys(("create", "delete", "list_sessions", "read_user_state"), ("app",)),
    **dict.fromkeys(("store_memory", "try_assigning"), ("app", "session", "memory")),
    **dict.fromkeys(("try_generated_ids", "lose_creations"), ("app",)),
    "search_memory": ("memory",),
}


def step(world: World, op: Op, shared: Shared) -> list[tuple[Outcome, World]]:
    if op["op"] == "overlap":
        return [_overlapped(world, op, place, shared) for place in _places(op)]
    if op["op"] == "offer":
        return [(outcome_of(answer), world) for answer in _offered(world, op)]
    if _meets_damage(world, op):
        return [(outcome_of(INVALID if op.get("poison") else damage.CORRUPT), world)]
    if op["op"] in ops.FURTHER:
        answer, after = _further(world, op)
        return [(outcome_of(answer), after)]
    outcome, after = shared(world, op)
    if op["op"] == "delete":
        after = damage.erased(after, key_of(op))
    if op.get("tell") and "ok" in outcome:
        outcome = {"ok": _returned(world, op, after, outcome["ok"])}
    # How many appends a call takes is free, so it may never come to the one that is refused.
    return [(outcome_of(INVALID), world)] * ("refuse" in op) + [(outcome, after)]


def partway(world: World, overlap: Op, shared: Shared) -> list[World]:
    """After any of the calls of an `overlap`, in any of their orders."""
    return [after for at in _places(overlap) for _, after in _in_turn(world, overlap, at, shared)]


def _places(overlap: Op) -> range:
    """The call takes effect at one moment: before, between or after the others."""
    return range(len(overlap["others"]), -1, -1)


def _in_turn(
    world: World, overlap: Op, place: int, shared: Shared
) -> Iterator[tuple[Outcome, World]]:
    others = overlap["others"]
    for op in (*others[:place], overlap["call"], *others[place:]):
        [(outcome, world)] = step(world, op, shared)
        yield outcome, world


def _overlapped(world: World, overlap: Op, place: int, shared: Shared) -> tuple[Outcome, World]:
    turns = list(_in_turn(world, overlap, place, shared))
    others = [outcome for outcome, _ in turns]
    # No answer shows which session was written last, so that is not to tell two worlds apart.
    after = turns[-1][1]
    after = evolve(after, sessions={key: after.sessions[key] for key in sorted(after.sessions)})
    return {"ok": {"call": others.pop(place), "others": others}}, after


def _offered(world: World, op: Op) -> list[Error | None]:
    key = key_of(op)
    if refusal := ops.refusal(op):
        # Whether a call looks at its arguments or at its logs first is free.
        return [refusal, *[damage.CORRUPT] * bool(world.damaged)]
    if _meets_damage(world, op):
        return [damage.CORRUPT]
    return [None if key in world.sessions else MISSING]


def _meets_damage(world: World, op: Op) -> bool:
    if not world.damaged:
        return False
    key, needs = key_of(op), _NEEDS.get(op["op"], ("app", "session"))
    if op["op"] == "damage" and op["log"] != "session":
        needs = (op["log"],)
    elif key not in world.sessions and "session" in needs:
        needs = ("app",)
    listed = sessions.listed(world, key.app, None) if op["op"] == "read_strays" else []
    logs = [*((key, log) for log in needs), *((each, "session") for each in listed)]
    return any(damage.is_damaged(world, *log) for log in logs)


def _further(world: World, op: Op) -> tuple[Json | Error, World]:
    key = key_of(op)
    if op["op"] == "read_strays":
        return [], world
    if op["op"] == "lose_creations":
        return None, world
    if op.get("log", "session") == "session" and key not in world.sessions:
        return MISSING, world
    match op["op"]:
        case "damage":
            return None, damage.with_damage(world, key, op["log"])
        case "read_times":
            session = world.sessions[key]
            items = list(map(_moment, (*session.history, *session.window)))
            return {"items": items, "records": [NOW]}, world
    return [], world  # no kind of value lets its fields be assigned


def _moment(item: Event | Summary) -> Json:
    if isinstance(item, Summary) or item.at is None:
        return NOW
    return EPOCH + item.at - EPOCH  # rounded as the timestamp was


def _returned(before: World, op: Op, after: World, usual: Json) -> Json:
    key = key_of(op)
    match op["op"]:
        case "append":
            return before.sessions[key] != after.sessions[key]
        case "delete":
            return key in before.sessions
        case "store_memory":
            return _remembered(after, key) - _remembered(before, key)
        case "summarise":
            summary = after.sessions[key].summary
            return summary and {"owned": True, "version": summary.version, "text": summary.text}
        case "search_memory":
            found = memory.search(after, key.app, key.user, op["query"])
            return [m._asdict() for m in found[: op.get("limit", DEFAULT_LIMIT)]]
    return usual


def _remembered(world: World, key: Key) -> int:
    return len(world.memories.get((key.app, key.user), ()))
