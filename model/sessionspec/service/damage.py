"""A damaged log fails every call that needs it, and no other."""

from attrs import evolve

from sessionspec.service.values import Key, Scope, World
from sessionspec.values import Error

CORRUPT = Error("corrupt")
#: Whose each log is, as the number of names from a key that it takes to say so.
LOGS = {"app": 1, "memory": 2, "session": 3}


def is_damaged(world: World, key: Key, log: str) -> bool:
    return _owner(key, log) in world.damaged


def with_damage(world: World, key: Key, log: str) -> World:
    return evolve(world, damaged=world.damaged | {_owner(key, log)})


def erased(world: World, key: Key) -> World:
    """Deleting a session does not read its log, and so is the way to be rid of a damaged one."""
    return evolve(world, damaged=world.damaged - {_owner(key, "session")})


def _owner(key: Key, log: str) -> Scope:
    return key[: LOGS[log]]
