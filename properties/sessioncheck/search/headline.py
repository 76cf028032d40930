"""Says in one sentence what happened in a violation, going by its steps and its difference."""

import json
from collections.abc import Iterator

from sessioncheck import faults
from sessioncheck.core import moves, versions
from sessioncheck.core.compare import ABSENT, HUNG, ROLLED_BACK, Difference, Json, same
from sessioncheck.core.properties import FLAT_COST, Violation
from sessioncheck.core.records import Effect
from sessioncheck.core.steps import (
    Op,
    Trace,
    bare,
    handle_of,
    in_sequence,
    is_exception,
    is_operation,
    place_of,
)
from sessioncheck.derive.model import Model

_FAULTS = {
    Effect.DISK_FAILS: "a failing disk",
    Effect.PROCESS_DIES: "a kill",
    Effect.CALLER_CANCELS: "a cancellation",
    Effect.CONNECTION_BREAKS: "a broken connection",
    Effect.SERVER_RESTARTS: "a restart of the server",
    Effect.SERVER_REFUSES: "a refusal by the server",
    Effect.SERVICE_FAILS: "a failing service",
}
#: By the kind of difference. The first gap is for the call that shows it.
_OF_A_STORE = {
    HUNG: "{} never returns",
    "exit": "{} ends the process",
    "reordered": "{} has what was stored, but in another order",
    ROLLED_BACK: "the store falls back to an earlier state",
    "will not open": "the store will not open",
    "stays broken": "the handle keeps failing, though a new one works",
    "grows": "{} needs more and more as it is repeated",
    "unsteady": "a field that the store has added differs from one read to the next",
    "refused": "{} is refused",
}
_OF_AN_AGENT = {
    HUNG: "{} never returns",
    "exit": "{} ends the process",
    "leaked": "the model is sent a message of another session",
    "lost": "the model is no longer sent an earlier message",
    "doubled": "the model is sent a message twice",
    "changed": "the model is sent another history than in an unbroken run",
    "refused": "the model is sent a request that a provider refuses",
    "endless": "{} keeps asking the model",
    "unanswered": "{} does not give the model's reply",
    "unfinished": "resume does not end the turn as an unbroken run does",
    "untraced": "an effect has run, but the model is not told of its call",
    "other-effects": "other effects run than in an unbroken run",
    "shared-key": "two different effects have one key",
    "repeated": "an effect runs more than once",
    "new-key": "an effect runs again under a new key",
}
_CHANGES = {
    "field-lost": "without one of its fields",
    "field-added": "with a further field",
    "text-cut": "cut short",
}
#: The characters of a value that still fits into the sentence.
_SHORT_VALUE = 30


def headline(violation: Violation, model: Model) -> str:
    parts = [_circumstance(violation.steps), _consequence(violation, model)]
    text = ", ".join(filter(None, parts))
    starts_with_a_call = text.split()[0] in model.declared.operations
    return f"{text if starts_with_a_call else text[0].upper() + text[1:]}."


def _circumstance(steps: Trace) -> str | None:
    """The most unusual thing that the steps do."""
    flat, last = list(in_sequence(steps)), steps[-1]
    if versions.has_both(steps):
        return _of_an_upgrade(steps)
    for step in flat:
        if "fault" in step:
            what = _FAULTS[faults.source_of(step["fault"]).effect]
            return f"on {what}" if step is last else f"after {what} in {step['op']}"
    for step in steps:
        names = " and ".join(dict.fromkeys(op["op"] for op in in_sequence([step])))
        if "crash" in step:
            return f"after a {step['crash'].replace('-', ' ')} in {names}"
        if "tasks" in step:
            names = names if " and " in names else f"two calls of {names}"
            return f"{'when' if step is last else 'after'} {names} overlap"
    for step in steps:
        if step.get("restart"):
            return "after a kill" if step["restart"] == "kill" else "after a restart"
        if "clock" in step:
            return f"after {moves.in_words(step['clock'])}"
        if step.get("scribble") and step is not last:
            return "after the caller changes its own objects"
    if any(not is_operation(step) for step in steps[:-1]):
        return "after reopening"
    if any(handle_of(step) != handle_of(last) for step in steps):
        places = {place_of(handle_of(step)) for step in steps}
        return "in another process" if "process" in places else "on another handle"
    return None


def _of_an_upgrade(steps: Trace) -> str:
    if versions.are_side_by_side(steps):
        other = "new" if versions.version_of(steps[-1]) == "old" else "old"
        return f"beside the {other} version"
    for source in faults.sources_in(steps):
        return f"after {_FAULTS[source.effect]} in the upgrade"
    is_raced = any("tasks" in step for step in steps)
    return "when two workers upgrade at once" if is_raced else "after the upgrade"


def _consequence(violation: Violation, model: Model) -> str:
    found, last = violation.difference, violation.steps[-1]
    is_a_call = is_operation(last) and "crash" not in last
    call = last["op"] if is_a_call else "a later call" if "crash" in last else "a call"
    if model.declared.converses:
        if found.kind in _OF_AN_AGENT:
            return _OF_AN_AGENT[found.kind].format(call)
        return f"{call} raises {found.kind}"
    if violation.property == FLAT_COST:
        return f"{found.path} costs more the longer the history is"
    if found.kind in _OF_A_STORE:
        return _OF_A_STORE[found.kind].format(call)
    if is_exception(found.actual):
        return f"{call} raises {found.kind}"
    writes = list(_writes(violation.steps[:-1] if is_a_call else violation.steps, model))
    if is_a_call and (mixed := _across_things(found, last, writes, model)):
        return mixed
    if found.kind == "accepted":
        return f"{call} succeeds where it should fail with {found.expected['error']}"
    if found.kind not in ("lost", "extra", "changed"):
        return f"{call} fails with {found.kind}"
    return f"{call} {_of_the_data(violation, writes)}"


def _of_the_data(violation: Violation, writes: list[tuple[int, Op]]) -> str:
    found = violation.difference
    source = _source_of(found.actual if found.kind == "extra" else found.expected, writes)
    stored = f"what step {source[0]} stored" if source else "something that was stored"
    if found.kind == "lost":
        return f"lacks {stored if source else _if_short(found.expected) or stored}"
    if found.kind == "extra" and source:
        if any(_holds(outcome, found.actual) for outcome in violation.allowed[:1]):
            return f"has {stored} twice"
        later = [op["op"] for number, op in writes if number > source[0]]
        return (
            f"still has {stored}, despite {_listed(later)}" if later else f"has {stored}, unasked"
        )
    if found.kind == "extra":
        return "has more than it should"
    other = _source_of(found.actual, writes)
    if source and other and other[0] != source[0]:
        return f"has what step {other[0]} stored in place of {stored}"
    if source and other and isinstance(found.actual, str):  # whole, and so not an altered text
        return f"mixes up {stored}"
    if source and found.path != "result":
        return f"gives back {stored} {_CHANGES.get(found.detail, 'altered')}"
    return _of_the_values(found)


def _of_the_values(found: Difference) -> str:
    """For a difference that no write's arguments account for."""
    field = found.path.removeprefix("result").removeprefix(".")
    if found.detail == "field-added" and field:
        return f"has {field}, which it should not"
    if found.detail == "field-lost" and field:
        return f"lacks {field}"
    actual, expected = _if_short(found.actual), _if_short(found.expected)
    return (
        f"gives {actual} in place of {expected}" if actual and expected else "gives a wrong answer"
    )


def _listed(names: list[str]) -> str:
    *others, last = dict.fromkeys(names)
    return f"{', '.join(others)} and {last}" if others else last


def _if_short(value: Json) -> str | None:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _SHORT_VALUE and value != ABSENT else None


def _across_things(
    found: Difference, last: Op, writes: list[tuple[int, Op]], model: Model
) -> str | None:
    """If one user's or one key's call has seen or changed what is another's."""
    key = list(model.declared.key)
    thing = "session" if "session" in key or not key else key[-1]

    def apart(one: Op, other: Op) -> str | None:
        parts = (part for part in dict.fromkeys(["user", *key]) if part in one and part in other)
        return next((part for part in parts if one[part] != other[part]), None)

    def who(op: Op, part: str) -> str:
        return f"{part} {json.dumps(op[part], ensure_ascii=False)}"

    shown = _source_of(found.actual, writes) if found.kind in ("extra", "changed") else None
    if found.kind == "accepted" and writes and apart(last, writes[0][1]) == "user":
        owner = who(writes[0][1], "user")
        return f"{who(last, 'user')} could call {last['op']} on a {thing} of {owner}"
    if shown and (part := apart(last, shown[1])):
        if part != "user":
            return f"{last['op']} of {who(last, part)} has what was stored in {who(shown[1], part)}"
        first = writes[0][1]
        if apart(last, first) == "user" or shown[1]["op"] == first["op"]:  # it made its own
            return f"{who(last, part)} read a {thing} of {who(shown[1], part)}"
        return f"{who(shown[1], part)} wrote to a {thing} of {who(last, part)}"
    lost = _source_of(found.expected, writes) if found.kind == "lost" else None
    for number, op in writes if lost else ():
        if lost and number > lost[0] and (part := apart(op, lost[1])):
            return (
                f"{op['op']} for {who(op, part)} removed what was stored for {who(lost[1], part)}"
            )
    return None


def _writes(steps: Trace, model: Model) -> Iterator[tuple[int, Op]]:
    """Each with the number of its step."""
    for number, step in enumerate(steps, 1):
        for op in filter(is_operation, in_sequence([step])):
            if not model.is_read(op):
                yield number, op


def _source_of(value: Json, writes: list[tuple[int, Op]]) -> tuple[int, Op] | None:
    """The last write that has the value in its arguments, or else a text of it that only it has."""
    if value == ABSENT or value in (None, "", [], {}):
        return None
    if whole := [each for each in writes if _holds(list(bare(each[1]).values())[1:], value)]:
        return whole[-1]
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    for part in inner:
        holders = [each for each in writes if _holds(list(bare(each[1]).values())[1:], part)]
        calls = {repr(bare(op)) for _, op in holders}  # a call that is sent again counts once
        if isinstance(part, str | dict | list) and part and len(calls) == 1:
            return holders[0]
    return None


def _holds(outer: Json, value: Json) -> bool:
    if same(outer, value):
        return True
    inner = outer.values() if isinstance(outer, dict) else outer if isinstance(outer, list) else ()
    return any(_holds(each, value) for each in inner)
