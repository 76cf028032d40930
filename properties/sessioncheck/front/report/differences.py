"""Differences as a reader wants them: backends that are wrong in the same way, together."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from sessioncheck.core.compare import Json
from sessioncheck.core.steps import bare


class Group(NamedTuple):
    #: A difference of the JSON report, and all the backends that show it.
    first: Json
    backends: list[str]

    @property
    def sides(self) -> tuple[str, str]:
        """Whose the two values are."""
        return self.first["backends"][0], ", ".join(self.backends)

    @property
    def verdict(self) -> str:
        if self.first["all_wrong"]:
            return "all are wrong"
        if self.first["wrong"]:
            return f"{self.sides[1]} {'is' if len(self.backends) == 1 else 'are'} wrong"
        return "the backends differ, and the model allows both"

    @property
    def where(self) -> str:
        found, op = self.first, self.first["operation"]
        parts = {
            "app": op.get("app"),
            "user": op.get("user"),
            "session": found["session_id"],
            "event": op["event"]["id"] if "event" in op else found["event_index"],
            "summary": found["summary_id"],
        }
        return ", ".join(f"{name} {value}" for name, value in parts.items() if value is not None)


def grouped(differences: Iterable[Json]) -> list[Group]:
    groups: dict[str, Group] = {}
    for found in differences:
        alike = found | {"operation": bare(found["operation"]), "wrong": bool(found["wrong"])}
        look = json.dumps(alike | {"backends": found["backends"][0]}, sort_keys=True)
        groups.setdefault(look, Group(found, [])).backends.append(found["backends"][1])
    return list(groups.values())
