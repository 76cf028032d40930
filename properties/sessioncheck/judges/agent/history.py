"""Judges what the model was sent: nothing lost, doubled or mixed in, and nothing changed."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence

from sessioncheck.core import agent_properties as properties
from sessioncheck.core.compare import ABSENT, Difference
from sessioncheck.core.conversations import Asked, Line, Played
from sessioncheck.judges.agent.sessions import Flaw, Likeness, Session
from sessioncheck.judges.agent.unbroken import distinct, is_digest, own_tokens, shape
from sessioncheck.provider.tokens import number_of, token, tokens_in


def flaws(session: Session, played: Played) -> Iterator[Flaw]:
    """`played` is the latest part of the session's last turn."""
    turn = session.turns[-1]
    for place, prompt in enumerate(played.prompts):
        # Before it takes a new message, an agent may finish a turn that was broken.
        is_of_this_turn = token(turn.message) in prompt.tokens
        found = [*(_lost(session, prompt) if is_of_this_turn else ()), *_doubled(session, prompt)]
        expected = session.unbroken.prompt(turn.number, place)
        yield from (flaw._replace(sent=prompt, expected=expected) for flaw in found)
    if any(turn.answer in tokens_in(part.reply or "") for part in turn.parts[:-1]):
        return  # what a needless `resume` has done shows in the next turn
    if session.likeness is Likeness.SAME_TEXT:
        yield from _changed(session, played)
    elif played.op["op"] == "send" and played.prompts:
        yield from _unlike_after_resuming(session, played.prompts[0])


def leaks(played: Played, own: set[int], sessions: dict[int, int]) -> Iterator[Flaw]:
    """`own` are the messages of its session. `sessions` has the session of every message."""
    for request in played.asked:
        numbers = set(map(number_of, request.tokens))
        # A request of the agent's own may come from the background, for any one session.
        if request.is_own and len({sessions.get(number) for number in numbers}) == 1:
            continue
        for line in request.lines:
            if any(number_of(each) not in own for each in line.tokens):
                found = Difference("", ABSENT, str(line), "leaked")
                yield Flaw(properties.SESSIONS_ARE_APART, found, request)


def _lost(session: Session, prompt: Asked) -> Iterator[Flaw]:
    *earlier, turn = session.turns
    missing = session.unbroken.always_sent(turn.number) - prompt.tokens
    expected = session.unbroken.prompt(turn.number, 0)
    # A tool's thread can outlast a cancelled turn, so an effect may lie in a later one.
    carried_out = {token for each in earlier for effect in each.acted for token in effect.tokens}
    for age, each in enumerate(reversed(earlier), 1):
        acted = {token for token in carried_out if number_of(token) == each.message}
        for lost in sorted(own_tokens(each.message, each.parts) | acted):
            if lost not in missing or not session.unbroken.surely_keeps(lost, age):
                continue
            line = next(line for line in expected.lines if lost in line.tokens) if expected else ""
            found = Difference("", str(line), ABSENT, "lost")
            if each.has_overlapped or turn.has_overlapped:
                if each.is_answered and not turn.has_overlapped:
                    yield Flaw(properties.TURNS_MAY_OVERLAP, found)
            elif each.is_answered:
                yield Flaw(properties.ANSWERED_IS_KEPT, found)
            elif lost in acted:
                yield Flaw(properties.EFFECT_LEAVES_A_TRACE, found._replace(kind="untraced"))


def _doubled(session: Session, prompt: Asked) -> Iterator[Flaw]:
    texts: Counter[Line] = Counter()
    copies: Counter[tuple[str, ...]] = Counter()
    for line in prompt.lines:
        if line.role not in ("user", "assistant") or len(set(line.tokens)) != 1 or is_digest(line):
            continue
        sent = session.times_sent(number_of(line.tokens[0]))
        texts[line] += 1
        copies[line.tokens] += line.role == "user"
        most = max(sent, session.unbroken.most_copies[line.tokens])
        if sent and (texts[line] > sent or copies[line.tokens] > most):
            broken = properties.NOTHING_IS_DOUBLED
            if session.has_overlapped:
                broken = properties.TURNS_MAY_OVERLAP
            yield Flaw(broken, Difference("", ABSENT, str(line), "doubled"))


def _changed(session: Session, played: Played) -> Iterator[Flaw]:
    turn = session.turns[-1]
    prompts = distinct([prompt for part in turn.parts for prompt in part.prompts])
    for place, prompt in enumerate(prompts):
        at = session.unbroken.first_difference(turn.number, place, prompt)
        if at is not None and prompt in played.prompts:
            usual = distinct(session.unbroken.turn(turn.number).prompts)[place : place + 1]
            found = _difference(usual[0].lines if usual else (), prompt.lines, at)
            yield Flaw(properties.RESTART_CHANGES_NOTHING, found, prompt, *usual)
            return


def _unlike_after_resuming(session: Session, prompt: Asked) -> Iterator[Flaw]:
    *earlier, turn = session.turns
    expected = session.unbroken.prompt(turn.number, 0)
    # A window or a summary may start a turn sooner or later, since a kill can come just before it.
    if expected is None or not earlier or not session.unbroken.keeps_all:
        return
    last = earlier[-1]
    is_left_hanging = (
        last.is_given_up
        and session.times_sent(last.message) == 1
        and {token(last.message), token(turn.message)} <= prompt.tokens
        and last.answer not in prompt.tokens
        and not session.has_overlapped
    )
    if session.likeness is Likeness.SAME_MESSAGES or is_left_hanging:
        usual, actual = _messages(expected), _messages(prompt)
        if shape(usual) != shape(actual):
            pairs = zip([*shape(usual), None], [*shape(actual), None], strict=False)
            at = next(index for index, (left, right) in enumerate(pairs) if left != right)
            found = _difference(usual, actual, at)._replace(kind="unfinished", detail="")
            yield Flaw(properties.RESUME_FINISHES, found, prompt, expected)


def _messages(prompt: Asked) -> list[Line]:
    """Calls that a kill has split into two rounds are still the same calls."""
    lines = (line for line in prompt.lines if line.tokens and line.role != "system")
    runs = itertools.groupby(lines, key=lambda line: line.role in ("call", "result"))
    return [line for is_work, run in runs for line in (sorted(run) if is_work else run)]


def _difference(expected: Sequence[Line], actual: Sequence[Line], at: int) -> Difference:
    left, right = (str(lines[at]) if at < len(lines) else ABSENT for lines in (expected, actual))
    return Difference("", left, right, "changed")
