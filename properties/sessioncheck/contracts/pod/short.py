"""The fixed, small programs that are run under every fault, crash and order."""

from sessioncheck.contracts.pod.ops import call, hook, restart, submit, text
from sessioncheck.core.steps import Op, Trace, on
from sessionspec.pod.values import entry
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
LONGER: Op = {"append": [entry("turn_end", turn_count=7)]}
INTRUDE: Op = {"op": "interfere"} | LONGER
_SEED: Op = {"op": "restart", "seed": {"system_prompt": "p", "history": [message("user", "old")]}}
_TIGHT = restart(threshold=30, retain=10)


def scenarios() -> list[Trace]:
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
        [submit(), CANCELLED | {"mishaps": [{"write": 3} | LONGER]}],
        [submit(), on("B", TYPED), submit("e")],
        [_SEED, TYPED, REWIND],
        [submit(), TYPED, COMPACT, INTRUDE, submit("e")],
        [submit(), {"op": "restart", "fork_at": 1}],
        [PAUSED, restart(), submit()],
        [submit(), REWIND | {"meanwhile": [TYPED]}],
        [submit(), INTRUDE, REWIND],
        [submit(), TYPED, COMPACT | {"summariser_fails": True}],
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
