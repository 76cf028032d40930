"""One call's dealings with what the store makes: it hands those back, and names the new ones."""

import datetime
import decimal
import enum
import pickle
from collections.abc import Callable
from typing import Any
from uuid import UUID

from sessioncheck.calls.reading import Reader, Unreadable, fields_of
from sessioncheck.core.compare import Json, plain
from sessioncheck.core.errors import describe
from sessioncheck.core.names import CaseNames, Change, kind_of
from sessioncheck.core.steps import Op, Outcome
from sessioncheck.derive.model import Model
from sessioncheck.spec.layouts import mapped

#: The fields that a store adds are compared by their text, if that says what they are.
_SPELLED = (UUID, bytes, datetime.date, datetime.time, decimal.Decimal, enum.Enum)


class Unmade(Exception):
    """The step names something that the store has not made."""


def with_made_values(op: Op, model: Model, names: CaseNames) -> Op:
    """The step, with the store's own ids and cursors in place of their names. Raises `Unmade`."""
    layouts = model.operation(op).handed_back

    def value_of(kind: str, name: str) -> Any:
        if name not in names.values or names.keys[name] not in (None, model.key(op)):
            raise Unmade(name)
        # Neither of two processes can see at once that the other has been given the same id.
        first = names.name_of(kind, names[name])
        if first != name and kind not in repeated_kinds(op, model):
            raise AssertionError(f"the store gave {first} and {name} the same id")
        return names[name]

    return mapped(op, layouts, value_of) if layouts else op


def new_names(op: Op, model: Model) -> dict[str, str]:
    """The names that the step gives to what the store makes, by kind."""
    return {kind_of(op[name]): op[name] for name in model.operation(op).makes}


def repeated_kinds(op: Op, model: Model) -> list[str]:
    kinds = model.operation(op).made_kinds.values()
    return [each.kind for each in kinds if not each.unique or each.kind in model.made_by_reads]


class OutcomeReader(Reader):
    """Beside the answer, its outcome has what a judge needs: see `derive/made.py`."""

    def __init__(
        self, op: Op, model: Model, names: CaseNames, convert: Callable[[Any], Any] | None
    ) -> None:
        super().__init__(names, new_names(op, model), repeated_kinds(op, model), convert)
        self._op, self._model, self._names = op, model, names
        self._added: list[Json] = []
        self._unbound = set(self.new.values())
        self._has_met_unknown = False

    def outcome(self, result: Any) -> Outcome:
        names = self._names
        outcome = {"ok": plain(self.read(result, self._model.operation(self._op).answer_layout))}
        names.apply(Change(name, None) for name in self._unbound)
        if self._added:
            outcome["added"] = self._added
        if self._has_met_unknown:
            outcome["known"] = list(names.values)
        if kinds := set(self.repeated) - self._model.made_by_reads:
            of_those = [name for name in list(names.values) if kind_of(name) in kinds]
            outcome["equal"] = {n: names.name_of(kind_of(n), names[n]) for n in of_those}
        return outcome

    def stored(self, value: Any, layout: Any) -> Any:
        record = super().stored(value, layout)
        if isinstance(layout, dict):
            others = {n: field for n, field in fields_of(value).items() if n not in record}
            spelled = {
                n: str(f) if isinstance(f, _SPELLED) else plain(f) for n, f in others.items()
            }
            if added := {n: field for n, field in spelled.items() if "$python" not in repr(field)}:
                self._added.append([plain(record), added])
        return record

    def name(self, kind: str, value: Any) -> str:
        name = super().name(kind, value)
        self._has_met_unknown |= name not in self._names.values
        return name

    def bind(self, name: str, value: Any) -> None:
        if not self._model.traits.volatile:
            _check_portable(value)
        is_for_one_key = kind_of(name) in self._model.made_by_reads
        self._names.apply(
            [Change(name, value, self._model.key(self._op) if is_for_one_key else None)]
        )
        self._unbound.discard(name)


def _check_portable(value: Any) -> None:
    try:
        pickle.dumps(value)
    except Exception as error:
        problem = f"another process cannot be given a {type(value).__name__} ({describe(error)})"
        raise Unreadable(problem) from None
