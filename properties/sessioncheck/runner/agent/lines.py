"""Turns a request to the model into lines that can be compared between runs."""

import itertools
import json
from collections.abc import Callable, Collection, Iterator
from typing import Any

from sessioncheck.core.conversations import Asked, Line
from sessioncheck.provider.request import Request
from sessioncheck.provider.tokens import tokens_in


def asked(request: Request, digests: Collection[str], plain: Callable[[str], str]) -> Asked:
    """`digests` are the model's answers to the agent's own requests. `plain` takes out ids."""
    lines = [
        Line(role, plain(text), tuple(tokens_in(text)), any(each in text for each in digests))
        for role, text in _parts(request)
        if text
    ]
    ordered: list[Line] = []
    for role, run in itertools.groupby(lines, key=lambda line: line.role):
        alike = list(run)
        # Tools that run at once end in any order.
        ordered += sorted(alike) if role == "result" else alike
    return Asked(tuple(ordered), request.own, request.refusal)


def _parts(request: Request) -> Iterator[tuple[Any, str]]:
    yield "tools", ", ".join(sorted(tool.name for tool in request.tools))
    yield "system", request.system
    unanswered: list[tuple[str, str]] = []
    for message in request.messages:
        yield "user" if message.role == "tool" else message.role, message.text
        for call in message.calls:
            spelled = f"{call.name}({json.dumps(call.arguments, sort_keys=True)})"
            unanswered.append((call.id, spelled))
            yield "call", spelled
        for result in message.results:
            own = next((each for each in unanswered if each[0] == result.call_id), None)
            if own:
                unanswered.remove(own)
            yield "result", f"{result.text} <- {own[1] if own else 'no call'}"
