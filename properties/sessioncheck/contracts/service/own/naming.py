"""Which property a wrong answer breaks, if a step that the frameworks lack has a part in it."""

from collections.abc import Callable

from sessioncheck.contracts.service import naming
from sessioncheck.core.compare import Difference
from sessioncheck.spec import Property, Trace
from sessionspec.service.values import World

#: What a wrong answer to each of these operations breaks.
_SHOWN_BY = {
    "read_strays": "no-stray-log",
    "read_times": "timestamps",
    "try_assigning": "values-are-frozen",
}
#: What any wrong answer after each of these operations breaks.
_CAUSED_BY = {
    "damage": "damage-is-reported",
    "lose_creations": "damage-is-reported",
    "overlap": "overlap-is-atomic",
    "offer": "bad-argument-is-refused",
}


def name_failure(
    calls: Trace,
    state: World,
    found: Difference,
    after: Callable[..., World],
    derived: Property | None,
) -> str | None:
    if derived:
        return None  # an operation that extends the contract has a part in it
    last = calls[-1]
    causes = (_CAUSED_BY[op["op"]] for op in reversed(calls) if op["op"] in _CAUSED_BY)
    if name := _SHOWN_BY.get(last["op"]) or next(causes, None):
        return name
    if last.get("tell") and found.path:
        return "return-values"
    if any("refuse" in op for op in calls):
        return "failed-write-is-absent"
    has_call = any("call" in p for op in calls for p in op.get("event", {}).get("parts", ()))
    if has_call and any(op["op"] == "summarise" for op in calls):
        return "summary-keeps-pairs"
    return naming.name_failure(calls, state, found, after)
