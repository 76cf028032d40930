"""The fixed, small programs that are run under every fault, crash and order."""

import itertools
from collections.abc import Callable, Iterator

from sessioncheck.compare import Json
from sessioncheck.contracts.pod.ops import ANSWERS, call, hook, restart, says, submit, text
from sessioncheck.steps import Op, Trace, on
from sessionspec.pod.values import HOOKS, entry
from sessionspec.replay import message

_PASTE = {"kind": "paste", "id": 1, "chars": 1, "lines": 1, "content": "p"}
TYPED = submit() | {"parts": [text("see "), _PASTE, {"kind": "file_ref", "path": "f"}]}
CALLS = submit("b", [call(arguments='{"a": [{}]}'), {"kind": "tokens", "input": 50}])
PAUSED = submit("c", [call("c2"), call("c3")], hooks=[hook("pre_tool", "pause")])
CANCELLED = submit("d", [{"kind": "cancel"}])
RESUME: Op = {"op": "resume"}
REWIND: Op = {"op": "rewind"}
NOTIFY: Op = {"op": "notify", "text": "ping"}
#: Keeps about one exchange.
COMPACT: Op = {"op": "compact", "retain": 30, "summary": "s"}
_LONGER: Op = {"append": [entry("turn_end", turn_count=7)]}
INTRUDE: Op = {"op": "interfere"} | _LONGER
_SEED: Op = {"op": "restart", "seed": {"system_prompt": "p", "history": [message("user", "old")]}}
_TIGHT = restart(threshold=30, retain=10)


def scenes() -> list[Trace]:
    return [
        [TYPED],
        [submit(), TYPED, COMPACT],
        [submit(), NOTIFY, CANCELLED],
        [submit(), INTRUDE, TYPED],
        [TYPED, CALLS],
        [submit(), TYPED, REWIND],
        [PAUSED, submit()],
        [PAUSED, RESUME],
        [_TIGHT, submit(), TYPED],
        [submit(), restart()],
        [submit(), PAUSED, COMPACT | {"retain": 0}],
        [submit(), TYPED, COMPACT | {"meanwhile": [submit("e")]}],
        [submit(), CANCELLED | {"mishaps": [{"write": 3} | _LONGER]}],
        [submit(), on("B", TYPED), submit("e")],
        [_SEED, TYPED, REWIND],
        [submit(), TYPED, COMPACT, INTRUDE, submit("e")],
        [submit(), {"op": "restart", "fork_at": 1}],
        [PAUSED, restart(), submit()],
        [submit(), REWIND | {"meanwhile": [TYPED]}],
        [submit(), INTRUDE, REWIND],
        [submit(), TYPED, COMPACT | {"summariser_fails": True}],
    ]


def sweeps(writes: Callable[[Trace], int]) -> Iterator[Trace]:
    """Every hook's every answer, every cut and preview, and every mishap at every write.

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
    yield [submit(mishaps=[{"write": 3, "fails": "before"}]), restart(), RESUME]
    for *setup, victim in scenes():
        for write, mishap in itertools.product(range(writes([*setup, victim])), _MISHAPS):
            yield [*setup, victim | {"mishaps": [{"write": write + 1} | mishap]}, submit("z")]


_MISHAPS: list[Json] = [
    {"fails": "before"},
    {"fails": "after"},
    _LONGER,
    {"fails": "after", "unread": True},
    {"drop": 2},
]

OPENING: Trace = [TYPED]
ALPHABET: Trace = [
    CALLS,
    PAUSED,
    RESUME,
    CANCELLED,
    submit("e", mishaps=[{"write": 2, "fails": "after"}]),
    COMPACT,
    REWIND,
    on("B", submit("f")),
    _TIGHT,
]
