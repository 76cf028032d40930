"""What damage, and the arguments that only this contract has, do to an operation's model."""

import functools
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

from sessioncheck.contracts.service.own.logs import NOW
from sessioncheck.contracts.service.steps import key_of
from sessioncheck.contracts.service.views import DEFAULT_LIMIT, EPOCH
from sessioncheck.core.compare import Json
from sessioncheck.spec import Error, Op
from sessionspec.service import damage, memory, sessions
from sessionspec.service.values import INVALID, Event, Key, Summary, World

Model: TypeAlias = Callable[[World, Op], Iterator[Any]]

#: The logs that an operation reads, where those are not its app's and then its session's.
_NEEDS = {
    **dict.fromkeys(("create", "delete", "list_sessions", "read_user_state"), ("app",)),
    **dict.fromkeys(("store_memory", "try_assigning"), ("app", "session", "memory")),
    **dict.fromkeys(("try_generated_ids", "lose_creations"), ("app",)),
    "search_memory": ("memory",),
}


def of_a_read(plain: Model) -> Model:
    @functools.wraps(plain)
    def model(world: World, op: Op) -> Iterator[Any]:
        if meets_damage(world, op):
            yield damage.CORRUPT
        else:
            yield from (_returned(world, op, world, answer) for answer in plain(world, op))

    return model


def of_a_write(plain: Model) -> Model:
    @functools.wraps(plain)
    def model(world: World, op: Op) -> Iterator[Any]:
        if meets_damage(world, op):
            yield INVALID if op.get("poison") else damage.CORRUPT, world
            return
        # How many appends a call takes is free, so it may never come to the one that is refused.
        if "refuse" in op:
            yield INVALID, world
        for answer, after in plain(world, op):
            if op["op"] == "delete":
                after = damage.erased(after, key_of(op))
            yield _returned(world, op, after, answer), after

    return model


def meets_damage(world: World, op: Op) -> bool:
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


def moment(item: Event | Summary) -> Json:
    if isinstance(item, Summary) or item.at is None:
        return NOW
    return EPOCH + item.at - EPOCH  # rounded as the timestamp was


def _returned(before: World, op: Op, after: World, usual: Json) -> Json:
    if not op.get("tell") or isinstance(usual, Error):
        return usual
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
