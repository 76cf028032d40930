"""Judges the effects. Any may run twice, since no agent can know whether a killed one has run."""

from collections.abc import Iterator, Sequence

from sessioncheck.core import agent_properties as properties
from sessioncheck.core.compare import ABSENT, Difference
from sessioncheck.core.conversations import Acted, Asked, Played
from sessioncheck.judges.agent.sessions import Flaw, Likeness, Session


def flaws(session: Session, played: Played) -> Iterator[Flaw]:
    """`played` is the latest part of the session's last turn."""
    for effect in played.acted:
        yield from _repeated(session, effect)
    turn = session.turns[-1]
    expected = session.unbroken.effects(turn.number)
    if session.likeness is Likeness.LOOSE or not turn.is_answered or expected is None:
        return
    broken = properties.RESUME_FINISHES if turn.was_killed else properties.RESTART_CHANGES_NOTHING
    actual = {effect.what for effect in turn.acted}
    for what in sorted(expected ^ actual):
        sides = (f"effect {what}" if what in each else ABSENT for each in (expected, actual))
        yield Flaw(broken, Difference("", next(sides), next(sides), "other-effects"))


def shared_keys(played: Played, earlier: Sequence[Played]) -> Iterator[Flaw]:
    """The service would drop the second of two different actions that have one key."""
    known = [effect for each in (*earlier, played) for effect in each.acted]
    for effect in played.acted:
        for other in known:
            are_different = (
                effect.tokens and other.tokens and {*effect.tokens}.isdisjoint(other.tokens)
            )
            if effect.key is not None and effect.key == other.key and are_different:
                actual = f"key {effect.key}, as for {other.what}"
                found = Difference("", f"a new key for {effect.what}", actual, "shared-key")
                yield Flaw(properties.EFFECT_KEEPS_ITS_KEY, found)


def _repeated(session: Session, effect: Acted) -> Iterator[Flaw]:
    orders = (session.unbroken.turn(t.number) for t in session.turns if not t.is_second_try)
    usual = [sum(each.what == effect.what for each in turn.acted) for turn in orders]
    # A token belongs to one call, so a turn orders that effect once, however often it runs it.
    ordered = sum(map(bool, usual) if effect.tokens else usual)
    events = [event for turn in session.turns for part in turn.parts for event in part.events]
    runs = [event for event in events if isinstance(event, Acted) and event.what == effect.what]
    if not ordered or len(runs) <= ordered:
        return
    keys = list(dict.fromkeys(run.key for run in runs if run.key is not None))
    if len(keys) > ordered:
        broken = properties.EFFECT_KEEPS_ITS_KEY
        if session.has_met_a_failure:
            broken = properties.EFFECT_IS_NOT_REPEATED
        yield Flaw(broken, Difference("", f"key {keys[-2]}", f"key {keys[-1]}", "new-key"))
    elif not keys:
        found = Difference(
            "", f"{ordered} of {effect.what}", f"{len(runs)}, with no key", "repeated"
        )
        last = max(index for index, event in enumerate(events) if event == effect)
        if session.has_overlapped:
            yield Flaw(properties.TURNS_MAY_OVERLAP, found)
        elif any(_shows_result(event, effect) for event in events[:last]):
            yield Flaw(properties.EFFECT_IS_NOT_REPEATED, found)


def _shows_result(event: Asked | Acted, effect: Acted) -> bool:
    lines = event.lines if isinstance(event, Asked) else ()
    return any(line.role == "result" and {*line.tokens} & {*effect.tokens} for line in lines)
