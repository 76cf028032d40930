"""Compares the backends' answers to one case, and says which of them is wrong."""

import itertools
import json
from collections.abc import Iterator, Mapping

import attrs

from sessioncheck.core.compare import same
from sessioncheck.core.properties import Property
from sessioncheck.core.steps import Trace, bare, without
from sessioncheck.derive.model import Model
from sessioncheck.front.differential.mismatches import Mismatch, mismatches
from sessioncheck.front.differential.observe import Answer

MODEL = "model"
_SOURCE = "docs/replay.md"
BACKENDS_AGREE = Property(
    "backends-agree", "Backends that took the same writes give the same answers.", _SOURCE
)
SAME_WRITES = Property(
    "same-writes-accepted", "A write that one backend accepts, all accept.", _SOURCE, "implied"
)


@attrs.frozen
class Disagreement:
    #: The index of the step that showed the mismatch.
    index: int
    mismatch: Mismatch
    property: Property
    #: Whose values the mismatch holds. The first is a backend that is right there, or the model.
    backends: tuple[str, str]
    #: Whether the model rejects the second value. If not, it allows both.
    is_wrong: bool = False
    #: Whether there are several backends, and the model rejects the value of each.
    all_wrong: bool = False


def disagreements(
    steps: Trace, answers: Mapping[str, Mapping[int, Answer]], model: Model
) -> list[Disagreement]:
    """`answers` are by backend and step.

    What several reads show alike is listed once, and so is an exception that keeps coming.
    """
    found: dict[str, Disagreement] = {}
    diverged: set[tuple[str, str]] = set()
    for index, op in enumerate(steps):
        here = {name: given[index] for name, given in answers.items() if index in given}
        is_read = op["op"] != "reopen" and model.is_read(op)
        rule = BACKENDS_AGREE if is_read else SAME_WRITES
        for one in (*_against_model(index, here), *_among_the_right(index, here, diverged, rule)):
            name = one.backends[1]
            seen = one.is_wrong and here[name].outcome.get("exception")
            look = json.dumps([name, seen or [bare(op), one.mismatch.difference]], sort_keys=True)
            # A backend may be right from its cache, and wrong like the others once it reads.
            if look not in found or (one.all_wrong and not found[look].all_wrong):
                found[look] = one
        if not is_read:
            pairs = itertools.combinations(here, 2)
            diverged |= {(a, b) for a, b in pairs if not same(here[a].outcome, here[b].outcome)}
    return list(found.values())


def _against_model(index: int, here: Mapping[str, Answer]) -> Iterator[Disagreement]:
    for name, answer in here.items():
        for mismatch, broken in answer.errors:
            right = [other for other in here if not _errs_near(here[other], mismatch)]
            witnesses = (other for other in right if same(here[other].expected, answer.expected))
            backends = next(witnesses, MODEL), name
            all_wrong = len(here) > 1 and not right
            yield Disagreement(
                index, mismatch, broken, backends, is_wrong=True, all_wrong=all_wrong
            )


def _among_the_right(
    index: int, here: Mapping[str, Answer], diverged: set[tuple[str, str]], rule: Property
) -> Iterator[Disagreement]:
    """Where the model leaves a choice, each backend against the first that it should be like."""

    def comparable(a: str, b: str) -> bool:
        # After one has accepted a write that the other refused, they rightly hold different data.
        return (a, b) not in diverged or not set(here[a].states).isdisjoint(here[b].states)

    right = [name for name, answer in here.items() if not answer.errors]
    for position, name in enumerate(right):
        if other := next((other for other in right[:position] if comparable(other, name)), None):
            outcomes = (without(here[backend].outcome, "exception") for backend in (other, name))
            yield from (
                Disagreement(index, mismatch, rule, (other, name))
                for mismatch in mismatches(*outcomes)
            )


def _errs_near(answer: Answer, mismatch: Mismatch) -> bool:
    """Whether the answer is wrong at the path of the mismatch, above it or below it."""
    path = mismatch.difference.path
    others = (other.difference.path for other, _ in answer.errors)
    return any(_is_within(path, other) or _is_within(other, path) for other in others)


def _is_within(inner: str, outer: str) -> bool:
    return inner == outer or inner.startswith((f"{outer}.", f"{outer}["))
