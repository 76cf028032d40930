"""A summary takes the place of the oldest events, which move to the history."""

from collections.abc import Sequence
from itertools import takewhile

from sessionspec.service.values import (
    MISSING,
    STALE,
    Allowed,
    Copy,
    Event,
    Key,
    Session,
    Summary,
    World,
)
from sessionspec.values import Json


def summarise(world: World, key: Key, text: str, keep: int, seen: Copy | None = None) -> Allowed:
    """With `seen`, only events that the writer of the summary saw are replaced."""
    if key not in world.sessions:
        return [(MISSING, world)]
    session = world.sessions[key]
    if seen and (seen.deleted or seen.session.summary != session.summary):
        return [(STALE, world)]
    known = (seen.session if seen else session).events
    cuts = range(max(len(known) - keep, 0) + 1)
    cut = max(cut for cut in cuts if not parts_a_pair(session.events, cut))
    return [(True, with_summary(world, key, text, cut))]


def parts_a_pair(events: Sequence[Event], cut: int) -> bool:
    """Whether a call before the cut has a result after it, or may still get one.

    A result belongs to the last call with its id. None is due after an event with only text.
    """
    parts = [(at, part) for at, event in enumerate(events) for part in event.data["parts"]]
    for position, (at, part) in enumerate(parts):
        if at >= cut or "call" not in part:
            continue
        with_same_id = [(n, p) for n, p in parts[position + 1 :] if _id(p) == _id(part)]
        results = list(takewhile(lambda later: "result" in later[1], with_same_id))
        is_due = not with_same_id and not any(map(_is_only_text, events[at:]))
        if is_due or any(n >= cut for n, _ in results):
            return True
    return False


def _id(part: Json) -> Json:
    return (part.get("call") or part.get("result") or {}).get("id")


def _is_only_text(event: Event) -> bool:
    return {kind for part in event.data["parts"] for kind in part} == {"text"}


def with_summary(world: World, key: Key, text: str, replaced: int) -> World:
    session = world.sessions[key]
    previous = (session.summary,) if session.summary else ()
    summary = Summary(previous[0].version + 1 if previous else 1, text)
    history = (*session.history, *previous, *session.events[:replaced])
    after = Session(session.state, summary, session.events[replaced:], history)
    return world.with_session(key, after)
