"""The writes of a framework's service, which has more than one right answer to many of them.

No answer loses, doubles or alters what was acknowledged. `seen` is the session object that the
caller passes in, if that was not read just now.
"""

from attrs import evolve

from sessionspec.service import memory, sessions, summaries
from sessionspec.service.values import (
    EXISTS,
    ID_TAKEN,
    MISSING,
    STALE,
    Allowed,
    Copy,
    Event,
    Key,
    Session,
    World,
)
from sessionspec.values import Json, Weaker


def create(world: World, key: Key, state: Json) -> Allowed:
    """An id that is taken may be refused, or stand for the session that has it."""
    if key not in world.sessions:
        return sessions.create(world, key, state)
    reset = world.with_session(key, evolve(world.sessions[key], state={}))
    accepted = (
        world,
        sessions.with_shared_state(world, key, state),
        sessions.with_state(world, key, state),
        sessions.with_state(reset, key, state),
    )
    return [(EXISTS, world), *((None, after) for after in accepted)]


def append(
    world: World, key: Key, event: Event, seen: Copy | None, *, retries_may_double: bool = False
) -> Allowed:
    if key not in world.sessions:
        # It may be refused, be dropped, or bring the session back.
        revivals = [Session(), seen.session] if seen else []
        accepted = (
            world,
            sessions.with_shared_state(world, key, event.data["state"]),
            *(sessions.with_event(world.with_session(key, s), key, event) for s in revivals),
        )
        return [(MISSING, world), *((None, after) for after in accepted)]
    [(answer, after)] = sessions.append(world, key, event)
    # Two different events with one id are the caller's mistake.
    allowed: Allowed = [(None, after)]
    if answer is not None:
        allowed.append((None, sessions.with_event(world, key, event)))
    elif sessions.event_with_same_id(world.sessions[key], event):
        twice = sessions.with_event(world, key, event)
        # A framework takes the `temp:` state out of the event itself, so this copy differs from it.
        if sessions.stored(event) != event:
            allowed.append((Weaker("redelivery-stored-once", None), twice))
        elif retries_may_double:
            allowed.append((Weaker("retry-stored-once", None), twice))
    if sessions.event_with_same_id(world.sessions[key], event):
        allowed.append((ID_TAKEN, world))
    return allowed + _refusal(world, seen)


def set_state(world: World, key: Key, delta: Json, seen: Copy | None) -> Allowed:
    """Also for writing a session object back as it is, which is an empty delta."""
    if key not in world.sessions:
        return [(MISSING, world), (None, world)]
    return [(None, sessions.with_state(world, key, delta)), *_refusal(world, seen)]


def summarise(world: World, key: Key, text: str, keep: int, seen: Copy | None) -> Allowed:
    if key not in world.sessions:
        return [(MISSING, world), (True, world), (False, world)]
    events = world.sessions[key].events
    usual = max(len(events) - keep, 0)
    if seen and seen.stale:
        cuts, unchanged = [usual, *range(len(events) + 1)], [True, False]
    else:
        # With nothing to replace, a summariser may take everything. With no text, it may pass.
        cuts = [usual] if usual else [0, len(events)]
        has_text = any(memory.text_of(event).strip() for event in events[:usual])
        unchanged = [] if has_text else [False]
    if _parts_a_pair(events, usual):
        cuts += [cut for cut in range(len(events) + 1) if not _parts_a_pair(events, cut)]
    made: Allowed = [
        (
            Weaker("summary-keeps-pairs", True) if _parts_a_pair(events, cut) else True,
            summaries.with_summary(world, key, text, cut),
        )
        for cut in cuts
    ]
    return made + [(answer, world) for answer in unchanged] + _refusal(world, seen)


def _parts_a_pair(events: tuple[Event, ...], cut: int) -> bool:
    """Whether a tool's result stays, while its call is replaced."""

    def ids(kind: str, among: tuple[Event, ...]) -> set[str]:
        return {part[kind]["id"] for e in among for part in e.data["parts"] if kind in part}

    orphans = ids("result", events[cut:]) - ids("call", events[cut:])
    return not orphans.isdisjoint(ids("call", events[:cut]))


def store_memory(world: World, key: Key) -> Allowed:
    """The active events add to what is remembered of the session, or take its place."""
    if key not in world.sessions:
        return [(MISSING, world)]
    scope, session = (key.app, key.user), world.sessions[key]
    others = tuple(m for m in world.memories.get(scope, ()) if m.session != key.session)
    forgotten = evolve(world, memories={**world.memories, scope: others})
    # Two different events with one id are the caller's mistake.
    first_of_each = {event.data["id"]: event for event in reversed(session.events)}.values()
    return [
        (None, _unranked(memory.remembering(world, key, session.events))),
        (None, _unranked(memory.remembering(forgotten, key, session.events))),
        (None, _unranked(memory.remembering(world, key, session.all_events))),
        (None, _unranked(memory.remembering(forgotten, key, first_of_each))),
    ]


def _unranked(world: World) -> World:
    return evolve(world, memories={s: tuple(sorted(known)) for s, known in world.memories.items()})


def _refusal(world: World, seen: Copy | None) -> Allowed:
    return [(STALE, world)] if seen and seen.stale else []
