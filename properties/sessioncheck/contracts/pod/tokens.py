"""Sweeps along the edges of the token estimate, the threshold and the cut."""

import itertools
from collections.abc import Iterator

from sessioncheck.contracts.pod.ops import call, hook, restart, says, submit, usage
from sessioncheck.contracts.pod.short import COMPACT, RESUME, TYPED
from sessioncheck.core.compare import Json
from sessioncheck.core.steps import Op, Trace
from sessionspec.pod import context
from sessionspec.pod.values import Settings
from sessionspec.replay import message

_REMIND: Op = {"hooks": [hook("pre_request", "remind", text="do not forget")]}
#: Ends a run once a hook has seen the estimate.
_LOOK: Op = {"hooks": [hook("pre_request", "yield")]}


def cuts() -> Iterator[Trace]:
    conversation = [TYPED, submit("b", [call("c1"), call("c2")]), submit("c")]
    for retain in range(0, 200, 17):
        yield [*conversation, COMPACT | {"retain": retain}, restart(), submit("z")]
    # Estimates at which one token more or less of the default `retain` moves the cut.
    asked, reply = context.size([message("user", "a")]), context.size([says("b")])
    tokens = Settings().retain * (asked + reply) // reply - reply // 4
    for measured in (tokens, tokens + 1):
        yield [submit("a", [says("b"), _tokens(measured)]), {"op": "compact"}]


def thresholds() -> Iterator[Trace]:
    for threshold in range(52, 60):  # around the size of the context at that hook
        yield [restart(threshold=threshold, retain=10), submit(), submit("b") | _REMIND]


def estimates() -> Iterator[Trace]:
    """Measurements of a shorter history, of this one and of a longer one, and of nothing."""
    lengths = (2, 3, 4)  # the hook sees three items
    pairs = itertools.product(lengths, repeat=2)
    for records in ([usage(4, 0)], *([usage(a, 40), usage(b, 9)] for a, b in pairs)):
        intrude = {"op": "interfere", "append": records}
        yield [submit(), intrude, restart(threshold=1000), submit("b") | _LOOK]
    loses_its_input = submit(mishaps=[{"write": 2, "fails": "before"}])
    yield [restart(threshold=0), loses_its_input, RESUME]
    costs_nothing = submit("a", [_tokens(0), {"kind": "raise"}])
    yield [costs_nothing, restart(threshold=0, retain=0), RESUME | _REMIND]
    # Far fewer tokens than the size suggests, and a budget of as many or one less.
    measured = submit("b", [_tokens(7), {"kind": "raise"}])
    yield [submit(), measured, COMPACT | {"retain": 7}, COMPACT | {"retain": 6}]


def _tokens(count: int) -> Json:
    return {"kind": "tokens", "input": count, "only": True}
