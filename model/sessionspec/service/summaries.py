"""A summary takes the place of the oldest events, which move to the history."""

from sessionspec.service.values import MISSING, STALE, Allowed, Copy, Key, Session, Summary, World


def summarise(world: World, key: Key, text: str, keep: int, seen: Copy | None = None) -> Allowed:
    """With `seen`, only events that the writer of the summary saw are replaced."""
    if key not in world.sessions:
        return [(MISSING, world)]
    session = world.sessions[key]
    if seen and (seen.deleted or seen.session.summary != session.summary):
        return [(STALE, world)]
    known = (seen.session if seen else session).events
    return [(True, with_summary(world, key, text, max(len(known) - keep, 0)))]


def with_summary(world: World, key: Key, text: str, replaced: int) -> World:
    session = world.sessions[key]
    previous = (session.summary,) if session.summary else ()
    summary = Summary(previous[0].version + 1 if previous else 1, text)
    history = (*session.history, *previous, *session.events[:replaced])
    after = Session(session.state, summary, session.events[replaced:], history)
    return world.with_session(key, after)
