"""What the model replies. It depends on the request alone, since a resume shifts any count."""

import json
import secrets
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

from sessioncheck.provider.purpose import Turn, turn_of
from sessioncheck.provider.request import Reply, Request, ToolCall
from sessioncheck.provider.schemas import instance_of
from sessioncheck.provider.tokens import answer_token, call_token, number_of, tokens_in

# The numbers in the calls of text 7 are 701, 702 and so on.
_NUMBERS_PER_TEXT = 100


@dataclass(frozen=True)
class _Planned:
    round: int
    place: int
    name: str
    arguments: Any


def answered(request: Request, tools: Collection[str]) -> Request:
    """The request with `own` and, unless it is refused, with its `reply`."""
    # A tool that stands for a structured answer comes alone. One among others may be real.
    if len(request.tools) > 1 and request.forced_tool not in tools:
        request = replace(request, forced_tool=None)
    turn = turn_of(request, tools)
    request = replace(request, own=turn is None)
    if request.refusal is not None:
        return request
    return replace(
        request, reply=_digest(request) if turn is None else _go_on(request, turn, tools)
    )


def _digest(request: Request) -> Reply:
    """Keeps every token, but no user text in full: a summary must not order the calls again."""
    seen = list(dict.fromkeys(tokens_in(request.text)))
    text = f"Notes on {' '.join(seen)}." if seen else "Nothing to note."
    for tool in request.tools:
        if tool.name == request.forced_tool:
            return Reply(calls=(_call(request, tool.name, instance_of(tool.schema, text, 1)),))
    return _say(request, text)


def _go_on(request: Request, turn: Turn, tools: Collection[str]) -> Reply:
    due = _due(_plan(request, turn, tools), turn)[: request.most_calls]
    if due:
        return Reply(calls=tuple(_call(request, call.name, call.arguments) for call in due))
    return _say(request, f"Here is answer {answer_token(turn.token)}.")


def _plan(request: Request, turn: Turn, tools: Collection[str]) -> list[_Planned]:
    schemas = {tool.name: tool.schema for tool in request.tools if tool.name in tools}
    calls = [(index, name) for index, names in enumerate(turn.rounds) for name in names]
    base = number_of(turn.token) * _NUMBERS_PER_TEXT
    plan = []
    for place, (index, name) in enumerate(calls, 1):
        if name in schemas:
            schema = {"type": "object", **schemas[name]}
            arguments = instance_of(schema, call_token(turn.token, place), base + place)
            plan.append(_Planned(index, place, name, arguments))
    return plan


def _due(plan: list[_Planned], turn: Turn) -> list[_Planned]:
    """The calls of the first round that lacks results."""
    # A request in which a call has no result was refused before it came here.
    made = [call for message in turn.since for call in message.calls]
    left = plan
    for call in made:
        # An agent may edit the arguments before it runs a call. Then the name has to do.
        same = [p for p in plan if (p.name, p.arguments) == (call.name, call.arguments)]
        done = next((p for p in left if (p in same if same else p.name == call.name)), None)
        if done is not None:
            # Earlier rounds were made too, even if a window no longer shows them.
            left = [p for p in left if p is not done and p.round >= done.round]
    return [call for call in left if call.round == left[0].round]


def _say(request: Request, text: str) -> Reply:
    if request.answer_schema is None:
        return Reply(text)
    value = instance_of(request.answer_schema, text, 1) if request.answer_schema else {"text": text}
    return Reply(json.dumps(value))


def _call(request: Request, name: str, arguments: Any) -> ToolCall:
    prefix = "toolu" if request.dialect == "anthropic" else "call"
    return ToolCall(f"{prefix}_{secrets.token_hex(12)}", name, arguments)
