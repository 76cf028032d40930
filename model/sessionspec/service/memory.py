"""What a user said, kept beyond the session and found by its words."""

import re
from collections.abc import Iterable

from attrs import evolve

from sessionspec.service.values import MISSING, Allowed, Event, Key, Memory, World

# Chinese has no spaces, so each ideograph counts as a word.
_WORD = re.compile(r"[\u4e00-\u9fff]|[^\W_\u4e00-\u9fff]+")


def store(world: World, key: Key) -> Allowed:
    if key not in world.sessions:
        return [(MISSING, world)]
    return [(None, remembering(world, key, world.sessions[key].all_events))]


def remembering(world: World, key: Key, events: Iterable[Event]) -> World:
    spoken = (Memory(key.session, e.data["id"], e.data["author"], text_of(e)) for e in events)
    known = world.memories.get((key.app, key.user), ())
    once_each = tuple(dict.fromkeys((*known, *(memory for memory in spoken if memory.text))))
    return evolve(world, memories={**world.memories, (key.app, key.user): once_each})


def search(world: World, app: str, user: str, query: str) -> list[Memory]:
    """Every match, the one stored last first."""
    return [m for m in reversed(world.memories.get((app, user), ())) if matches(query, m.text)]


def matches(query: str, text: str) -> bool:
    wanted = words(query)
    return bool(wanted) and wanted <= words(text)


def words(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))


def text_of(event: Event) -> str:
    return " ".join(part["text"] for part in event.data["parts"] if part.get("text"))
