"""The errors and wrong values that a script hands to a pod, and how the pod's errors read."""

import json
import re

import segmentlog
from segmentlog.pod import Tokens
from sessioncheck.core.compare import Json
from sessionspec.pod.values import DAMAGED, UNSTORABLE, wrong_type

SURROGATE = "\ud800"
#: None of these is a count, and none is a text that can be stored.
BAD_ARGUMENTS = (-1, 1.5, True, SURROGATE)
WRONG_EVENTS = {
    "number": 3,
    "user_message": segmentlog.Message.of("user", "forged"),
    "tool_result": segmentlog.ToolResult("c1", "forged"),
    "surrogate": segmentlog.Message.of("assistant", SURROGATE),
    "negative_tokens": Tokens(1, output=-1),
}
WRONG_SUMMARIES = {"wrong": None, "unstorable": SURROGATE}

_NORMAL_FORMS = {"Unstorable": UNSTORABLE, "InvalidEntry": UNSTORABLE, "Corrupt": DAMAGED}
_CULPRIT = re.compile(r"TypeError: .*?(model|hook|tool|summariser)")
_ERROR_FIELD = re.compile(
    rf'("(?:message|reason|summary)": )("(?:TypeError|{"|".join(_NORMAL_FORMS)}): (?:[^"\\]|\\.)*")'
)


def scripted_error() -> Exception:
    """An `OSError`, so that a pod cannot tell a failing client from a failing disk by its type."""
    return ConnectionError("scripted")


def scripted_damage() -> Exception:
    return segmentlog.Corrupt("the log", 1, "scripted")


def is_scripted(error: Exception) -> bool:
    return any(repr(error) == repr(make()) for make in (scripted_error, scripted_damage))


def normalised(message: str) -> str:
    """What the specification promises of a message: the kind of error, and who gave a bad type."""
    if named := _CULPRIT.match(message):
        return wrong_type(named[1])
    return _NORMAL_FORMS.get(message.partition(":")[0], message)


def with_errors_normalised(seen: Json) -> Json:
    text, changes = _ERROR_FIELD.subn(
        lambda field: field[1] + json.dumps(normalised(json.loads(field[2]))), json.dumps(seen)
    )
    return json.loads(text) if changes else seen
