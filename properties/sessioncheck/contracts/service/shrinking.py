"""Simpler operations. What makes a hazard stays, or one bug would shrink into another."""

from collections.abc import Iterator

from sessioncheck.adapters.service_ops import DEFAULTS, key_of
from sessioncheck.compare import Json
from sessioncheck.generate.simpler import cuts, simpler_json
from sessioncheck.steps import Op, Trace, operations, without


def simpler(op: Op) -> Iterator[Op]:
    if op["op"] == "create" and "state" in op:
        yield without(op, "state")
    if "state" in op:
        yield from (op | {"state": state} for state in _simpler_state(op["state"]))
    if "event" in op:
        yield from (op | {"event": event} for event in _simpler_event(op["event"]))
    if "count" in op:
        yield from (op | {"count": count} for count in simpler_json(op["count"]))
    if op["op"] == "summarise" and len(op["text"]) > len("gist 99"):
        yield from (op | {"text": text} for text in simpler_json(op["text"]))


def realign(original: Trace, edited: Trace) -> Trace:
    """A change to an event goes for its retries too."""
    before = [op["event"] for op in operations(original) if "event" in op]
    return _with_events(edited, [s for s in edited if "event" in s and s["event"] not in before])


def tidy(steps: Trace) -> Trace:
    """Each event spelled as its retry is, and the usual names if there is only one session."""
    steps = _with_events(steps, [step for step in steps if step.get("retry")])
    if any("tasks" in step for step in steps) or len(set(map(key_of, operations(steps)))) > 1:
        return steps
    return [without(s, *DEFAULTS) | {"session": "s"} if "session" in s else s for s in steps]


def _with_events(steps: Trace, models: Trace) -> Trace:
    by_id = {model["event"]["id"]: model["event"] for model in models}
    return [
        step | {"event": by_id.get(step["event"]["id"], step["event"])} if "event" in step else step
        for step in steps
    ]


def _simpler_state(state: Json) -> Iterator[Json]:
    pairs = list(state.items())
    yield from (dict(pairs[:start] + pairs[end:]) for start, end in cuts(pairs))
    for name, value in pairs:
        # Short values stay: that two of them differ is often the point.
        if len(repr(value)) > len("'v999'"):
            yield from (state | {name: s[0]} for s in simpler_json([value]) if s)


def _simpler_event(event: Json) -> Iterator[Json]:
    yield from (without(event, name) for name in ("extra", "state", "role") if name in event)
    if "state" in event:
        yield from (event | {"state": state} for state in _simpler_state(event["state"]))
    if len(extra := event.get("extra", {})) > 1:
        yield from (event | {"extra": {name: extra[name]}} for name in extra)
    parts = event.get("parts", [])
    if len(parts) > 1:
        yield from (event | {"parts": [part]} for part in parts)
    elif parts and "native" not in parts[0] and len(repr(parts)) > 30:
        yield event | {"parts": [{"text": "hi"}]}
        smaller = simpler_json(parts[0], keep=frozenset({"id", "name"}))
        yield from (event | {"parts": [part]} for part in smaller if part != {"text": ""})
