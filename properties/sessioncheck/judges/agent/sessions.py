"""What has become of each turn of a session so far, and so what may be asked of the next."""

import enum
from typing import NamedTuple

import attrs

from sessioncheck.core.compare import Difference
from sessioncheck.core.conversations import MODEL, REPLY, Acted, Asked, Ending, Played
from sessioncheck.core.properties import Property
from sessioncheck.judges.agent.unbroken import Unbroken
from sessioncheck.provider.tokens import answer_token, number_of, token, tokens_in


class Flaw(NamedTuple):
    property: Property
    difference: Difference
    #: The request that shows it, and its counterpart in an unbroken run.
    sent: Asked | None = None
    expected: Asked | None = None


class Likeness(enum.IntEnum):
    """How like that of an unbroken run a session's history must be."""

    #: A turn may have been dropped, cut short or patched up.
    LOOSE = enum.auto()
    #: A turn was killed and resumed. It has the same messages, but the agent may have added notes.
    SAME_MESSAGES = enum.auto()
    SAME_TEXT = enum.auto()


@attrs.define(eq=False)
class Turn:
    #: Its place among all the messages of the case, and so in an unbroken run.
    number: int
    #: Its `send`, and each `resume` that followed.
    parts: list[Played]
    is_answered: bool = False
    #: It was killed, and `resume` found nothing to go on with.
    is_given_up: bool = False
    #: It was given up, and the next turn showed nothing of it.
    is_gone: bool = False
    #: The caller sent it again because it was gone, so it is no second order.
    is_second_try: bool = False

    @property
    def message(self) -> int:
        return int(self.parts[0].op["message"])

    @property
    def answer(self) -> str:
        return answer_token(token(self.message))

    @property
    def was_killed(self) -> bool:
        return any(part.ending is Ending.KILLED for part in self.parts)

    @property
    def has_overlapped(self) -> bool:
        return any(part.alongside == part.op["session"] for part in self.parts)

    @property
    def acted(self) -> list[Acted]:
        return [effect for part in self.parts for effect in part.acted]


@attrs.define
class Session:
    unbroken: Unbroken
    turns: list[Turn] = attrs.Factory(list)
    likeness: Likeness = Likeness.SAME_TEXT
    #: A tool, the store or the caller has failed, after which no framework promises much.
    has_met_a_failure: bool = False

    @property
    def has_overlapped(self) -> bool:
        return any(turn.has_overlapped for turn in self.turns)

    def times_sent(self, message: int) -> int:
        return sum(turn.message == message for turn in self.turns)

    def begin(self, number: int, played: Played) -> None:
        turn = Turn(number, [played])
        asked = token(turn.message)
        if self.turns and not (last := self.turns[-1]).is_answered:
            sent = played.prompts[0].tokens if played.prompts else set()
            # If the kill came once the answer was stored, `resume` was right to find nothing.
            if not (last.is_given_up and last.answer in sent):
                self.likeness = Likeness.LOOSE
            last.is_gone = last.is_given_up and last.message not in map(number_of, sent - {asked})
            turn.is_second_try = last.is_gone and last.message == turn.message
        self.turns.append(turn)

    def take_in(self, played: Played) -> None:
        """Once `played` is a part of the last turn."""
        turn, call = self.turns[-1], played.op.get("fault", {}).get("call")
        turn.is_answered |= self.is_answer(played)
        if played.ending is Ending.KILLED:
            self.likeness = min(self.likeness, Likeness.SAME_MESSAGES)
        elif (played.struck and call != REPLY) or played.ending is not Ending.RETURNED:
            self.likeness = Likeness.LOOSE
            self.has_met_a_failure |= (
                call != MODEL or played.op["fault"]["error"] == "caller-cancels"
            )
        if turn.has_overlapped:
            self.likeness = Likeness.LOOSE
        if played.op["op"] == "resume" and played.ending is Ending.RETURNED:
            turn.is_given_up = turn.was_killed and not turn.is_answered

    def is_answer(self, played: Played) -> bool:
        """An agent may answer a failure with an apology, so the model's own words must be there."""
        turn = self.turns[-1]
        if turn.answer in tokens_in(played.reply or ""):
            return True
        is_reworded = turn.answer not in tokens_in(self.unbroken.turn(turn.number).reply or "")
        return (
            is_reworded and played.reply is not None and not played.struck and bool(played.prompts)
        )
