"""Steps of saved traces that stand for many calls. New traces have a `repeat` or a `count`."""

from collections.abc import Iterable

from sessioncheck.core.steps import Op, without


def spelled_out(op: Op) -> Iterable[Op] | None:
    if op["op"] == "create_many":
        # All in one session if it names one, or else one in each.
        one = without(op, "count") | {"op": "create_segment", "entries": []}
        numbers = range(_number(op, "count", 1, 999))
        return ({"session": f"x{n:03}"} | one | {"segment": f"y{n:03}"} for n in numbers)
    if "times" not in op or op["op"] not in ("append", "create_segment"):
        return None
    if "expected_count" in op:
        raise ValueError(f"{op['op']} takes 'times' or 'expected_count', not both")
    # Each copy is one millisecond later.
    one, copies = without(op, "times"), range(_number(op, "times", 2, 100_001))
    if op["op"] == "append":
        return (one | {"entry": op["entry"] | {"ts": op["entry"]["ts"] + n}} for n in copies)
    return [one | {"entries": [e | {"ts": e["ts"] + n} for n in copies for e in op["entries"]]}]


def _number(op: Op, name: str, least: int, most: int) -> int:
    if type(op[name]) is not int or not least <= op[name] <= most:
        raise ValueError(f"bad {name!r} in {op['op']}: {op[name]!r:.80}")
    return int(op[name])
