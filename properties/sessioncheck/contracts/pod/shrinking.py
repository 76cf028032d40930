"""How the contract's operations get simpler."""

from collections.abc import Iterator

from sessioncheck.contracts.pod.ops import submit, text
from sessioncheck.core.steps import Op
from sessioncheck.spec.simpler import simpler_json

_FIXED = frozenset(
    {"op", "kind", "role", "on", "answer", "fails", "name", "does", "refusal", "argument"}
)


def simpler(op: Op) -> Iterator[Op]:
    if "parts" in op or "seed" in op:
        yield from (plain for plain in [submit()] if len(str(plain)) < len(str(op)))
    if len(str(op.get("parts"))) > len(str([text("b")])):
        yield op | {"parts": [text("b")]}
    # With fewer writes before it, the same write has a lower number.
    for mishaps in _earlier(op):
        yield from (o | {"mishaps": mishaps} for o in _without_a_field(op))
    yield from simpler_json(op, keep=_FIXED)


def _earlier(op: Op) -> Iterator[list[Op]]:
    if len(mishaps := op.get("mishaps", ())) == 1:
        yield from ([mishaps[0] | {"write": n}] for n in range(1, min(mishaps[0]["write"], 6)))


def _without_a_field(op: Op) -> Iterator[Op]:
    for name in ("replies", "hooks", "meanwhile"):
        if name in op:
            yield {key: value for key, value in op.items() if key != name}
