"""Short ways to write a service's steps, and to read their keys."""

from typing import Any, NamedTuple

from sessioncheck.spec import Op
from sessionspec.service.values import Key

DEFAULTS = {"app": "app", "user": "u1"}
_WITHOUT_A_SESSION = ("read_user_state", "list_sessions", "search_memory", "try_generated_ids")


def key_of(op: Op) -> Key:
    named = DEFAULTS | op
    return Key(named["app"], named["user"] or "", named.get("session", ""))


class At(NamedTuple):
    """Writes the operations on one session."""

    session: str = "s"
    user: str = DEFAULTS["user"]
    app: str = DEFAULTS["app"]

    def op(self, name: str, **fields: Any) -> Op:
        """The session is left out of operations that take none, and so is each default."""
        named = {
            field: value
            for field, value in reversed(self._asdict().items())
            if DEFAULTS.get(field) != value
            and (field != "session" or name not in _WITHOUT_A_SESSION)
        }
        return {"op": name, **named, **{key.rstrip("_"): value for key, value in fields.items()}}

    def create(self, state: Any = None, **fields: Any) -> Op:
        return self.op("create", **({"state": state} if state else {}), **fields)

    def append(self, event: Any, **fields: Any) -> Op:
        return self.op("append", event=event, **fields)

    def summarise(self, keep: int, text: str = "so far", **fields: Any) -> Op:
        return self.op("summarise", text=text, keep=keep, **fields)

    def hold(self, name: str = "x") -> Op:
        return self.op("hold", as_=name)


def said(number: int, text: str = "hi", **fields: Any) -> Any:
    return {"id": f"e{number}", "author": "user", "parts": [{"text": text}], **fields}


def setting(number: int, state: Any) -> Any:
    return {"id": f"e{number}", "author": "agent", "state": state}
