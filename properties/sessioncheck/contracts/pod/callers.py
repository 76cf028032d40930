"""Sweeps of what an application's own code may do to a pod, rightly or wrongly."""

from collections.abc import Iterator

from sessioncheck.contracts.pod.ops import MISUSES, QUESTIONS, call, hook, restart, submit, wrong
from sessioncheck.contracts.pod.short import CALLS, COMPACT, RESUME
from sessioncheck.core.compare import Json
from sessioncheck.core.steps import Op, Trace
from sessionspec.pod.run import UNSTORABLES, WRONG_TYPES
from sessionspec.pod.tools import AT_ONCE
from sessionspec.pod.values import ACTS


def _calls(*names: str) -> list[Json]:
    return [call(f"c{number}", name) for number, name in enumerate(names)]


def _does(on: str, act: str) -> Json:
    return {"on": on, "does": act}


def _misuse(argument: str) -> Op:
    return {"op": "misuse", "argument": argument}


#: One trace for each kind of caller's behaviour.
SAMPLES: list[Trace] = [
    [submit("a", _calls("meet"), _calls("meet", "meet"))],
    [submit("a", _calls("cancel")), submit("b", [], hooks=[_does("pre_request", "cancel")])],
    [submit("a", [wrong("user_message")])],
    list(map(_misuse, MISUSES)),
]


def acts() -> Iterator[Trace]:
    """Everything that a tool or a hook can do to the pod, from everywhere."""
    for act in ACTS:
        yield [submit("a", _calls(act)), submit("b", _calls("echo", act)), RESUME]
        for on in QUESTIONS:
            yield [CALLS | {"hooks": [_does(on, act)]}, RESUME]
    for act in ("cancel", "pause"):  # the request then waits for a compaction
        tips_it_over = hook("pre_request", "remind", text="x" * 80, does=act)
        yield [restart(threshold=30, retain=10), submit(hooks=[tips_it_over])]
    yield [submit("a", _calls("pause", "cancel"))]
    yield [submit("a", _calls(*["meet"] * (AT_ONCE + 1)))]


def wrong_answers() -> Iterator[Trace]:
    """From the model, a tool, a hook or the summariser, no wrong answer may lose earlier data."""
    for value in WRONG_TYPES + UNSTORABLES:
        yield [submit("a", [call(), wrong(value)]), RESUME]
    yield [submit() | {"replies": ["one str, and not a list"]}]
    yield [submit("a", [*_calls("wrong", "unstorable", "echo"), call(arguments="[" * 20_000)])]
    for on in QUESTIONS:
        yield [CALLS | {"hooks": [hook(on, "wrong")]}]
    for failure in ("wrong", "unstorable"):
        fails: Op = {"summariser_fails": failure}
        yield [
            restart(threshold=30, retain=10),
            submit(),
            COMPACT | fails | {"retain": 0},
            submit("b") | fails,
        ]
