"""Tells a turn of the conversation from a request that the agent makes for its own ends.

No provider has a field for that, so it is read from the request's form, and last from its words.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass

from sessioncheck.provider.request import Message, Request
from sessioncheck.provider.tokens import (
    Rounds,
    answer_token,
    number_of,
    orders_in,
    tokens_in,
    user_token,
)

# An instruction to digest a conversation. "Summary so far:" only introduces the outcome of one.
_ASKS_FOR_A_DIGEST = re.compile(
    r"\b(?:summari[sz]e|condense|compress|recap)\b(?!:)"
    r"|\b(?:create|extend|generate|give|make|produce|provide|suggest|update|write)\b"
    r"[^.\n]{0,40}\b(?:summary|title)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Turn:
    """The user's text that the model follows."""

    token: str
    rounds: Rounds
    #: The messages that follow the text.
    since: tuple[Message, ...]


def turn_of(request: Request, tools: Collection[str]) -> Turn | None:
    """The turn that a request belongs to, or None if the request is the agent's own."""
    can_call = any(tool.name in tools for tool in request.tools)
    if request.forced_tool is not None and request.forced_tool not in tools:
        return None
    # With tools to call, a schema is only the form of the agent's final answers.
    if request.answer_schema is not None and not can_call:
        return None
    turn = _last_text(request) or _without_its_text(request)
    if turn is None:
        return None
    if any(
        message.role == "user" and _ASKS_FOR_A_DIGEST.search(message.text) for message in turn.since
    ):
        return None
    if _is_answered(turn) and turn.since[-1].role == "user":
        return None
    if request.tools:
        return turn
    # An agent that has tools offers them with every new text of the user.
    if tools and (_is_answered(turn) or not any(message.results for message in turn.since)):
        return None
    asking = request.messages[len(request.messages) - len(turn.since) - 1]
    added = [message.text for message in turn.since if message.role == "system"]
    return (
        None if any(map(_ASKS_FOR_A_DIGEST.search, [request.system, asking.text, *added])) else turn
    )


def _is_answered(turn: Turn) -> bool:
    return any(answer_token(turn.token) in tokens_in(message.text) for message in turn.since)


def _last_text(request: Request) -> Turn | None:
    """The last user text that is put to the model, and not just quoted."""
    for place in reversed(range(len(request.messages))):
        message, since = request.messages[place], request.messages[place + 1 :]
        orders = orders_in(message.text) if message.role == "user" else {}
        if not orders:
            continue
        token = next(t for t in reversed(tokens_in(message.text)) if t in orders)
        if not _only_quotes(message.text, token, request):
            return Turn(token, orders[token], since)
    return None


def _only_quotes(text: str, token: str, request: Request) -> bool:
    """Whether a message is a transcript or a summary, and not a template around a new text."""
    others = set(tokens_in(text)) - {token}
    if not others:
        return False
    if any(user_token(other) == token for other in others) or _ASKS_FOR_A_DIGEST.search(text):
        return True
    # Texts with no answers between them are joined ones, of which the first was never answered.
    has_answers = any(other != user_token(other) for other in others)
    return not request.tools and has_answers and len(orders_in(text)) > 1


def _without_its_text(request: Request) -> Turn | None:
    """A turn whose text was cut short, or fell to a window or a summary while tools ran."""
    if not request.messages:
        return None
    last = request.messages[-1]
    if last.results:
        calls = [call for message in request.messages for call in message.calls]
        found = tokens_in(str(calls[-1].arguments)) if calls else []
        found = found or sorted(tokens_in(request.text), key=number_of)
        return Turn(user_token(found[-1]), (), (last,)) if found else None
    asked = [t for t in tokens_in(last.text) if t == user_token(t)] if last.role == "user" else []
    if not asked or _only_quotes(last.text, asked[-1], request):
        return None
    return Turn(asked[-1], (), ()) if request.tools or len(set(tokens_in(last.text))) == 1 else None
