"""What the operations of a session service mean to both the model's side and an adapter's."""

import functools
import re
from pathlib import Path
from typing import Any

import attrs

from sessioncheck.compare import Json, is_exotic
from sessioncheck.contract import Place
from sessioncheck.steps import Op
from sessionspec.service.values import Key

DEFAULTS = {"app": "app", "user": "u1"}
DEFAULT_LIMIT = 10
#: The moment from which an event's `at` counts. It is in the past, and the same in every process.
EPOCH = 1_750_000_000
#: The name in the state under which a poisoned write holds its unserialisable object.
POISON = "unserialisable"
#: The error of a framework's call that raised, for no reason that its adapter knows.
FAILED = "failed"
SCRIBBLED = "scribbled"
#: What trpc's summariser puts before the model's answer.
SUMMARY_PREAMBLE = "Previous conversation summary: "

_PLAIN_ID = re.compile(r"[a-z0-9-]{1,36}")


def key_of(op: Op) -> Key:
    named = DEFAULTS | op
    return Key(named["app"], named["user"] or "", named.get("session", ""))


def is_plain(key: Key) -> bool:
    return all(_PLAIN_ID.fullmatch(name) for name in key if name)


def may_be_refused(op: Op) -> bool:
    return not is_plain(key_of(op)) or is_exotic(op)


def app_prefix(place: Place) -> str:
    """Keeps cases apart, even in a store that pays no heed to the directory."""
    return f"c{place.nonce:x}_"


def role_of(event: Json) -> str:
    role: str = event.get("role", "user" if event["author"] == "user" else "model")
    return role


def batch_of(op: Op) -> list[Json]:
    """The events of `append_many`. Their ids sort otherwise than their numbers."""
    stamp = {"at": op["at"]} if "at" in op else {}
    return [
        {"id": f"m{n}", "author": "user", "parts": [{"text": "more"}], **stamp}
        for n in range(op["count"])
    ]


def event_view(id: Json, author: Json, parts: Json, role: Json, state: Json, extra: Json) -> Json:
    """An event as reads give it. A role belongs to the parts, so there is none without them."""
    view = {"id": id, "author": author, "parts": parts, "role": role, "state": state}
    if not parts:
        del view["role"]
    return view | {"extra": extra} if extra else view


def summary_id(version: int) -> str:
    return f"summary-{version}"


def scribble(value: Json) -> None:
    """Change every list and dict in the value, as a careless caller might."""
    if isinstance(value, dict):
        for field in value.values():
            scribble(field)
        value[SCRIBBLED] = True
    elif isinstance(value, list):
        for element in value:
            scribble(element)
        value.append(SCRIBBLED)


@attrs.define
class Caller:
    """What the program that uses the store keeps, whichever handle it goes through."""

    held: dict[tuple[Key, str], Any] = attrs.Factory(dict)
    #: The timestamp of each acknowledged event, since a retry sends the very same event.
    sent: dict[Key, dict[str, float]] = attrs.Factory(dict)


@functools.lru_cache(maxsize=8)
def caller_in(directory: Path) -> Caller:
    return Caller()
