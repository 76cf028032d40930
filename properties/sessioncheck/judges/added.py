"""Judges the fields that a store adds to a value, such as its id. They must not change."""

import re
from collections import Counter
from collections.abc import Hashable

from sessioncheck.core.compare import Difference, Json, fingerprint, same
from sessioncheck.core.steps import Op, Outcome, Trace
from sessioncheck.core.versions import has_old
from sessioncheck.derive.model import Model


class AddedFields:
    """A value is known by what it holds, so only one that was stored just once is followed."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._first: dict[Hashable, dict[Hashable, Json]] = {}
        self._times_stored: Counter[Hashable] = Counter()
        self._counted = 0

    def change_in(self, calls: Trace, outcome: Outcome) -> Difference | None:
        """The outcome is that of the last call.

        Two versions may spell a field differently, so only values of one form are compared then.
        """
        has_two_versions = has_old(calls[:1])
        for op in calls[self._counted :]:
            self._times_stored.update(map(fingerprint, self._stored_by(op)))
        self._counted = len(calls)
        for value, added in outcome["added"]:
            if self._times_stored[known_by := fingerprint(value)] == 1:
                first = self._first.setdefault(known_by, {})
                for name, field in added.items():
                    key = (name, _form(field)) if has_two_versions else name
                    if not same(first.setdefault(key, field), field):
                        before, now = (value | {name: each} for each in (first[key], field))
                        return Difference(f"result.{name}", before, now, "unsteady")
        return None

    def _stored_by(self, op: Op) -> list[Json]:
        held = (op.get(name) for name in self._model.operation(op).holding_values)
        return [value for each in held for value in (each if isinstance(each, list) else [each])]


def _form(field: Json) -> str:
    """Its spelling, without its digits and without the length of a fraction."""
    return re.sub(r"\.0+", ".", re.sub(r"[0-9a-f]", "0", repr(field)))
