"""Sessions, their events and their state."""

from attrs import evolve

from sessionspec.service.values import (
    EXISTS,
    ID_TAKEN,
    MISSING,
    Allowed,
    Event,
    Key,
    Scope,
    Session,
    World,
)
from sessionspec.values import Json, exactly

APP, USER, TEMP = "app:", "user:", "temp:"


def create(world: World, key: Key, state: Json) -> Allowed:
    if key in world.sessions:
        return [(EXISTS, world)]
    return [(None, with_state(world.with_session(key, Session()), key, state))]


def delete(world: World, key: Key) -> Allowed:
    """Shared state and memories outlive the session."""
    return [(None, world.with_session(key, None))]


def append(world: World, key: Key, event: Event) -> Allowed:
    if key not in world.sessions:
        return [(MISSING, world)]
    earlier = event_with_same_id(world.sessions[key], event)
    if earlier is None:
        return [(None, with_event(world, key, event))]
    return [(None if exactly(earlier.data) == exactly(stored(event).data) else ID_TAKEN, world)]


def event_with_same_id(session: Session, event: Event) -> Event | None:
    return next((e for e in session.all_events if e.data["id"] == event.data["id"]), None)


def stored(event: Event) -> Event:
    lasting = {name: v for name, v in event.data["state"].items() if not name.startswith(TEMP)}
    return Event(event.data | {"state": lasting}, event.at)


def with_event(world: World, key: Key, event: Event) -> World:
    session = world.sessions[key]
    longer = evolve(session, events=(*session.events, stored(event)))
    return with_state(world.with_session(key, longer), key, event.data["state"])


def with_state(world: World, key: Key, delta: Json) -> World:
    """A value replaces the one before it whole, and null is a value like any other."""
    session = world.sessions[key]
    own = {name: v for name, v in delta.items() if not name.startswith((APP, USER, TEMP))}
    changed = world.with_session(key, evolve(session, state=session.state | own))
    return with_shared_state(changed, key, delta)


def with_shared_state(world: World, key: Key, delta: Json) -> World:
    shared = dict(world.shared)
    for prefix, scope in _scopes(key).items():
        part = {name: value for name, value in delta.items() if name.startswith(prefix)}
        shared[scope] = shared.get(scope, {}) | part
    return evolve(world, shared=shared)


def state_of(world: World, key: Key) -> Json:
    app, user = (world.shared.get(scope, {}) for scope in _scopes(key).values())
    return world.sessions[key].state | app | user


def user_state(world: World, app: str, user: str) -> Json:
    return {name.removeprefix(USER): v for name, v in world.shared.get((app, user), {}).items()}


def listed(world: World, app: str, user: str | None) -> list[Key]:
    return [key for key in world.sessions if key.app == app and user in (None, key.user)]


def recent(session: Session, last: int | None, since: float | None) -> list[Event]:
    events = [e for e in session.events if since is None or e.at is None or e.at >= since]
    return events if last is None else events[max(len(events) - last, 0) :]


def _scopes(key: Key) -> dict[str, Scope]:
    return {APP: (key.app,), USER: (key.app, key.user)}
