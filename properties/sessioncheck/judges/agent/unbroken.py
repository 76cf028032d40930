"""What unbroken runs show: what the model is sent, what varies anyway, and what is forgotten."""

import functools
import math
from collections import Counter, defaultdict
from collections.abc import Sequence

from sessioncheck.core.conversations import Asked, Line, Played
from sessioncheck.provider.tokens import number_of, tokens_in

Outline = list[tuple[str, tuple[str, ...]]]


class Unbroken:
    """Each run has a `Played` for each message of the case, and perhaps for later ones."""

    def __init__(self, runs: Sequence[Sequence[Played]]) -> None:
        self._runs = runs

    def turn(self, number: int) -> Played:
        return self._runs[0][number]

    def prompt(self, number: int, place: int) -> Asked | None:
        """That turn's request at the place, or else its last."""
        prompts = self.turn(number).prompts
        return prompts[min(place, len(prompts) - 1)] if prompts else None

    def always_sent(self, number: int) -> set[str]:
        """The tokens that every request of that turn holds."""
        sent = [prompt.tokens for run in self._runs for prompt in run[number].prompts]
        return set.intersection(*sent) if sent else set()

    def effects(self, number: int) -> set[str] | None:
        """None if they differ from run to run."""
        first, *others = ({effect.what for effect in run[number].acted} for run in self._runs)
        return first if all(each == first for each in others) else None

    def surely_keeps(self, token: str, age: int) -> bool:
        """After so many turns. A broken turn can take more of a window, so one is to spare."""
        return age + 1 < self._forgotten_at.get(_kind(token), math.inf)

    @functools.cached_property
    def keeps_all(self) -> bool:
        """Whether every message stays as it is, with no window and no summary."""
        lines = (line for prompt in self._prompts() for line in prompt.lines)
        return not self._forgotten_at and not any(map(is_digest, lines))

    @functools.cached_property
    def most_copies(self) -> Counter[tuple[str, ...]]:
        """How many of the user's messages hold the same tokens. A template may repeat a text."""
        most: Counter[tuple[str, ...]] = Counter()
        for prompt in self._prompts():
            most |= Counter(line.tokens for line in prompt.lines if line.role == "user")
        return most

    def first_difference(self, number: int, place: int, actual: Asked) -> int | None:
        """The line at which a request departs from the unbroken ones, in what never varies."""
        prompts = [distinct(run[number].prompts)[place : place + 1] for run in self._runs]
        if not any(prompts):
            return 0
        expected = [each[0].lines for each in prompts if each]
        if len(expected) < len(prompts) or any(shape(e) != shape(expected[0]) for e in expected):
            return None
        for index, versions in enumerate(zip(*expected, strict=True)):
            if index == len(actual.lines) or not _fits(actual.lines[index], versions):
                return index
        return len(expected[0]) if len(actual.lines) > len(expected[0]) else None

    @functools.cached_property
    def _forgotten_at(self) -> dict[str, int]:
        """For each kind of token, the fewest turns after which one was no longer sent."""
        ages: dict[str, int] = {}
        for run in self._runs:
            sessions: dict[int, list[set[str]]] = defaultdict(list)
            for played in run:
                earlier = sessions[played.op["session"]]
                for sent in (prompt.tokens for prompt in played.prompts):
                    for age, tokens in enumerate(reversed(earlier), 1):
                        for kind in map(_kind, tokens - sent):
                            ages[kind] = min(ages.get(kind, age), age)
                earlier.append(own_tokens(played.op["message"], [played]))
        return ages

    def _prompts(self) -> list[Asked]:
        return [prompt for run in self._runs for played in run for prompt in played.prompts]


def own_tokens(message: int, parts: Sequence[Played]) -> set[str]:
    """Those of a message, its calls and its answer that the model or the user has seen."""
    seen = {token for part in parts for prompt in part.prompts for token in prompt.tokens}
    seen.update(token for part in parts for token in tokens_in(part.reply or ""))
    return {token for token in seen if number_of(token) == message}


def distinct(prompts: Sequence[Asked]) -> list[Asked]:
    """Without those that were only sent again."""
    return [
        p for i, p in enumerate(prompts) if not i or shape(p.lines) != shape(prompts[i - 1].lines)
    ]


def shape(lines: Sequence[Line]) -> Outline:
    return [(line.role, line.tokens) for line in lines]


def is_digest(line: Line) -> bool:
    """Whether it is a summary or a transcript, and not one message."""
    return line.is_digest or (line.role != "result" and len(set(map(_kind, line.tokens))) > 1)


def _kind(token: str) -> str:
    """A user's text, an answer or a call."""
    return token[:3]


def _fits(line: Line, versions: Sequence[Line]) -> bool:
    """A word that differs between the versions, such as a time or an id, may be anything."""
    if shape([line]) != shape(versions[:1]):
        return False
    if all(version.text == versions[0].text for version in versions):
        return line.text == versions[0].text
    words, *others = (each.text.split() for each in (line, *versions))
    if any(len(other) != len(words) for other in others):
        return len({len(other) for other in others}) > 1
    return all(
        word in known or len(set(known)) > 1 for word, *known in zip(words, *others, strict=True)
    )
