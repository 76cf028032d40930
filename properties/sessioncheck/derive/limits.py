"""A store's deliberate limits, as its user states them. The checks go round them."""

import hashlib
import json
import re
from collections.abc import Sequence

from sessioncheck.core.compare import Json, same
from sessioncheck.core.errors import CannotCheck
from sessioncheck.core.steps import NUMBER, Op
from sessioncheck.spec.contract import Contract
from sessioncheck.spec.ids import Id
from sessioncheck.spec.mistakes import choose_from

_FORMS = "no:OPERATION, no:ARGUMENT, no:OPERATION.ARGUMENT, no:ARGUMENT=JSON or uuid:ARGUMENT"
_LIMIT = re.compile(r"(no|uuid):(?:(\w+)\.)?(\w+)(?:=(.+))?")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{3}([0-9a-f]{9}|\{n:09\})")
_ENDS_IN_A_NUMBER = re.compile(rf"(?s)(.*?)(\d{{1,9}}|{NUMBER.pattern})")
#: Stands for any value of an argument.
ANY = object()


class Limits:
    """Raises `CannotCheck` for one that is malformed, or that names nothing in the contract."""

    def __init__(self, stated: Sequence[str], contract: Contract) -> None:
        #: What is never sent, by the limit's text: an operation or None, a name, and a value.
        self.never: dict[str, tuple[str | None, str, Json]] = {}
        #: The kinds of id that must be UUIDs.
        self.uuids: set[Id] = set()
        self._contract = contract
        for text in stated:
            self._add(text)

    def broken_by(self, op: Op) -> str | None:
        for text, (operation, name, value) in self.never.items():
            if operation is None and value is ANY and op["op"] == name:
                return text
            has_it = operation in (None, op["op"]) and name in op
            if has_it and (value is ANY or same(value, op[name])):
                return text
        return None

    def with_uuids(self, op: Op) -> Op:
        ids = self._contract.operations[op["op"]].ids if self.uuids else {}
        names = [name for name, id in ids.items() if id in self.uuids and op.get(name)]
        return op | {name: _as_uuid(op[name]) for name in names} if names else op

    def _add(self, text: str) -> None:
        match, operations = _LIMIT.fullmatch(text), self._contract.operations
        if match is None or (match[1] == "uuid" and match[4]):
            raise CannotCheck(f"the limit {text!r:.80} is none of {_FORMS}")
        kind, operation, name, value = match.groups()
        if operation:
            _check_name(text, operation, list(operations))
        chosen = [operations[operation]] if operation else list(operations.values())
        if kind == "uuid":
            ids = {argument: id for each in chosen for argument, id in each.ids.items()}
            _check_name(text, name, list(ids))
            self.uuids.add(ids[name])
            return
        known = [argument for each in chosen for argument in each.arguments]
        _check_name(text, name, known if operation or value else [*operations, *known])
        try:
            self.never[text] = operation, name, json.loads(value) if value else ANY
        except ValueError:
            raise CannotCheck(f"the limit {text!r:.80} needs JSON after the =") from None


def _check_name(text: str, name: str, known: Sequence[str]) -> None:
    if name not in known:
        hint = choose_from(name, dict.fromkeys(known))
        raise CannotCheck(f"the limit {text!r:.80} names {name!r}, which is unknown here: {hint}")


def _as_uuid(name: str) -> str:
    """The number that it ends in stays at the end, so a `repeat` can still fill that in."""
    if _UUID.fullmatch(name):
        return name
    match = _ENDS_IN_A_NUMBER.fullmatch(name)
    stem, number = (match[1], match[2]) if match else (f"{name}.", "0")
    digits = hashlib.sha256(stem.encode(errors="surrogatepass")).hexdigest()
    ending = f"{int(number):09}" if number.isdigit() else "{n:09}"
    return f"{digits[:8]}-{digits[8:12]}-4{digits[12:15]}-8{digits[15:18]}-{digits[18:21]}{ending}"
