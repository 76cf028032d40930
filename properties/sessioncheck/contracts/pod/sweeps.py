"""Traces that leave nothing to luck. Between them they reach every situation."""

import itertools
import json
from collections.abc import Callable, Iterator
from random import Random

from sessioncheck.compare import Json
from sessioncheck.contracts.pod.ops import ANSWERS, call, hook, restart, says, submit
from sessioncheck.contracts.pod.small import (
    CALLS,
    COMPACT,
    INTRUDE,
    LONGER,
    NOTIFY,
    RESUME,
    REWIND,
    TYPED,
    scenes,
)
from sessioncheck.generate.values import Values, extremes
from sessioncheck.steps import Op, Trace, on
from sessionspec.pod import context
from sessionspec.pod.values import HOOKS, Settings
from sessionspec.replay import message


def sweeps(random: Random, writes: Callable[[Trace], int]) -> Iterator[Trace]:
    """Every answer of a hook, cut, preview and extreme text, and every mishap at every write.

    `writes` counts those of a trace's last step.
    """
    yield from ([*scene, restart(), submit("z")] for scene in scenes())
    batch = [call("c1"), call("c2", "broken"), call("c3", "missing"), call("c4", arguments="{")]
    for event, answers in ANSWERS.items():
        for line in (hook(event, a, hook=n, text="why") for a in answers for n in HOOKS):
            last = [{"kind": "raise"}] if event == "abort" else [says("done")]
            yield [submit("a", batch, last, hooks=[line]), RESUME, CALLS]
    for wide in ("\xe9", "\u20ac", "\U0001f600"):
        yield [submit("a", [says("x" * length + wide * 2)]) for length in range(508, 513)]
    conversation = [TYPED, submit("b", [call("c1"), call("c2")]), submit("c")]
    for retain in range(0, 200, 17):
        yield [*conversation, COMPACT | {"retain": retain}, restart(), submit("z")]
    remind = submit("b", hooks=[hook("pre_request", "remind", text="do not forget")])
    for threshold in range(52, 60):  # around the size of the context at that hook
        yield [restart(threshold=threshold, retain=10), submit(), remind]
    yield from _CORNERS
    yield from _at_the_default_budget()
    for first in (call(), says("b"), {"kind": "tool_result", "call_id": "c1", "summary": "s"}):
        seeded = {"op": "restart", "seed": {"history": [first]}}  # no input comes before it
        yield [seeded, RESUME, seeded, submit(), COMPACT]
    yield from map(_in_every_field, extremes(random))
    for *setup, victim in scenes():
        for write, mishap in itertools.product(range(writes([*setup, victim])), _MISHAPS):
            yield [*setup, victim | {"mishaps": [{"write": write + 1} | mishap]}, submit("z")]


def _at_the_default_budget() -> Iterator[Trace]:
    """Estimates at which one token more or less of `retain` moves the cut."""
    asked, reply = context.size([message("user", "a")]), context.size([says("b")])
    tokens = Settings().retain * (asked + reply) // reply - reply // 4
    for measured in (tokens, tokens + 1):
        yield [submit("a", [says("b"), {"kind": "tokens", "input": measured}]), {"op": "compact"}]


def _in_every_field(values: Values) -> Trace:
    said = values.text
    reasoning = {"kind": "reasoning", "text": said(), "signature": said()}
    reply = [reasoning, says(said()), call(said(), arguments=json.dumps([said()])), call()]
    hooks = [hook("pre_request", "remind", text=said()), hook("pre_tool", "deny", text=said())]
    run = submit(said(), reply, hooks=[*hooks, hook("post_tool", "abort", text=said())])
    return [TYPED, run, COMPACT | {"summary": said()}, restart()]


_MISHAPS: list[Json] = [
    {"fails": "before"},
    {"fails": "after"},
    LONGER,
    {"fails": "after", "unread": True},
    {"drop": 2},
]

_FAILS: Op = {"mishaps": [{"write": 1, "fails": "after"}]}
_CORNERS: list[Trace] = [
    [submit(mishaps=[{"write": 3, "fails": "before"}]), restart(), RESUME],
    [submit("a", [{"kind": "fragment"}, {"kind": "cancel"}]), INTRUDE, RESUME],
    [submit("a", [call(), {"kind": "pause"}]), RESUME],
    [restart(max_requests=1), CALLS, RESUME],
    [restart(threshold=0, has_summariser=False), submit(), COMPACT],
    [submit(), COMPACT | {"retain": 9000}, REWIND | _FAILS],
    [submit(), submit(mishaps=[{"write": 3} | LONGER])],
    [TYPED, CALLS, submit(), COMPACT | {"retain": 60, "meanwhile": [NOTIFY, INTRUDE, REWIND]}],
    [submit(), TYPED, COMPACT | {"meanwhile": [COMPACT]}],
    # For the store's sake: equal entries, many entries, and a log that changes but not in size.
    [NOTIFY, NOTIFY, submit("a", [says("b"), says("b")])],
    [submit("a", [says(str(n)) for n in range(130)]), restart(), submit(), REWIND],
    [submit(), submit("b"), on("B", REWIND), on("B", submit("c")), restart()],
    [submit(), on("B", submit("b")), restart(), submit("c")],
]
