"""Traces that leave nothing to luck. Between them they reach every situation."""

import itertools
import json
from collections.abc import Iterator

from sessioncheck.contracts.pod import callers, tokens
from sessioncheck.contracts.pod.model import Details, writes_of_last
from sessioncheck.contracts.pod.ops import (
    ANSWERS,
    READ_LOGS,
    REFUSALS,
    call,
    hook,
    restart,
    says,
    submit,
)
from sessioncheck.contracts.pod.short import (
    CALLS,
    CANCELLED,
    COMPACT,
    INTRUDE,
    LONGER,
    NOTIFY,
    PAUSED,
    RESUME,
    REWIND,
    TYPED,
    scenarios,
)
from sessioncheck.core.compare import Json
from sessioncheck.core.steps import Op, Trace, on
from sessioncheck.spec.pools import EXTREMES, Extreme
from sessionspec.pod.values import HOOKS, entry

#: The mishaps of so many scenarios are tried even when the time is spent.
_REQUIRED_SCENARIOS = 3


def required(details: Details) -> Iterator[Trace]:
    return ([*steps, READ_LOGS] for steps in _required(details))


def further(details: Details) -> Iterator[Trace]:
    return ([*steps, READ_LOGS] for steps in _mishaps(scenarios()[_REQUIRED_SCENARIOS:], details))


def _required(details: Details) -> Iterator[Trace]:
    """Each hook's answer, cut, preview, extreme text, act and wrong answer, and some mishaps."""
    yield from ([*steps, restart(), submit("z")] for steps in scenarios())
    # A little of each kind comes early, so that a common bug is found soon.
    yield from callers.SAMPLES
    for when in ("before", "after"):
        yield [submit(mishaps=[{"write": 2, "fails": when}]), submit("z")]
    yield [submit(mishaps=[{"write": 3, "fails": "before"}]), restart(), RESUME]
    yield from tokens.thresholds()
    batch = [call("c1"), call("c2", "broken"), call("c3", "missing"), call("c4", arguments="{")]
    for event, answers in ANSWERS.items():
        for line in (hook(event, a, hook=n, text="why") for a in answers for n in HOOKS):
            last = [{"kind": "raise"}] if event == "abort" else [says("done")]
            yield [submit("a", batch, last, hooks=[line]), RESUME, CALLS]
    for wide in ("\xe9", "\u20ac", "\U0001f600"):
        yield [submit("a", [says("x" * length + wide * 2)]) for length in range(508, 513)]
    yield from tokens.cuts()
    yield from _CORNERS
    for first in (call(), says("b"), {"kind": "tool_result", "call_id": "c1", "summary": "s"}):
        seeded = {"op": "restart", "seed": {"history": [first]}}  # no input comes before it
        yield [seeded, RESUME, seeded, submit(), COMPACT]
    yield from map(_in_every_field, (extreme for extreme in EXTREMES if extreme.texts))
    yield from _mishaps(scenarios()[:_REQUIRED_SCENARIOS], details)
    yield from _refusals()
    yield from _RESTARTS
    yield from tokens.estimates()
    yield from callers.acts()
    yield from callers.wrong_answers()


def _mishaps(some: list[Trace], details: Details) -> Iterator[Trace]:
    """Every mishap at every write."""
    for *setup, victim in some:
        writes = writes_of_last([*setup, victim], details)
        for write, mishap in itertools.product(range(writes), _MISHAPS):
            yield [*setup, victim | {"mishaps": [{"write": write + 1} | mishap]}, submit("z")]


def _refusals() -> Iterator[Trace]:
    """A rewind and a rollback meet a log that is as it was, cut just as they would, or shorter."""
    for op, write, entries in ((REWIND, 1, 5), (CANCELLED, 3, 2)):
        for drop, refusal in itertools.product((0, entries, entries + 1), REFUSALS):
            mishap = {"write": write, "drop": drop, "refusal": refusal}
            yield [submit(), submit("b"), op | {"mishaps": [mishap]}]
    for refusal in REFUSALS:
        yield [submit(), submit("b", mishaps=[{"write": 2, "refusal": refusal}])]
    # Once it has forked, the old log is no longer the pod's concern, even if that is unreadable.
    mishap = {"write": 3, "drop": 3, "refusal": "corrupt", "unread": True}
    yield [submit(), COMPACT | {"retain": 0, "meanwhile": [CANCELLED], "mishaps": [mishap]}]


def _in_every_field(extreme: Extreme) -> Trace:
    said = itertools.cycle(extreme.texts).__next__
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
    [submit("a", [{"kind": "fragment"}, {"kind": "cancel"}]), INTRUDE, RESUME],
    [submit("a", [call(), {"kind": "pause"}]), RESUME],
    [restart(max_requests=1), CALLS, RESUME],
    [restart(threshold=0, has_summariser=False), submit(), COMPACT],
    [submit(), COMPACT | {"retain": 9000}, REWIND | _FAILS],
    [submit(), submit(mishaps=[{"write": 3} | LONGER])],
    [TYPED, CALLS, submit(), COMPACT | {"retain": 60, "meanwhile": [NOTIFY, INTRUDE, REWIND]}],
    [submit(), TYPED, COMPACT | {"meanwhile": [COMPACT]}],
    [
        submit("a", []),
        submit("b", [says("c"), {"kind": "reasoning", "text": "d"}]),
        submit("e", []),
    ],
    [
        submit(),
        {"op": "interfere", "append": [entry("user_input", segments=[])]},
        restart(),
        REWIND,
    ],
    [PAUSED, CANCELLED, CANCELLED, submit()],
    [NOTIFY, NOTIFY | {"text": "pong"}, CANCELLED, submit(), CANCELLED, submit("z")],
    # For the store's sake: equal entries, many entries, and a log that changes but not in size.
    [NOTIFY, NOTIFY, submit("a", [says("b"), says("b")])],
    [submit("a", [says(str(n)) for n in range(130)]), restart(), submit(), REWIND],
    [submit(), submit("b"), on("B", REWIND), on("B", submit("c")), restart()],
    [submit(), on("B", submit("b")), restart(), submit("c")],
]
_RESTARTS: list[Trace] = [
    [restart() | {"blank": True}, submit(), restart() | {"blank": True}, INTRUDE, submit("b")],
    [restart() | {"stuck_ids": True}, submit(), INTRUDE, TYPED, COMPACT, restart()],
    [submit(), TYPED, COMPACT, restart() | {"segment": 0}, submit("b")],
]
