"""What a reader made of the findings, as `causes.toml` records it."""

import re
import tomllib
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from sessioncheck.front.report.text import step_lines


@dataclass(frozen=True, eq=False)
class Cause:
    kind: str
    says: str
    stores: list[str]
    findings: list[str]
    confirmation: str | None = None

    def may_be_in(self, store):
        return any(fnmatchcase(store.name, pattern) for pattern in self.stores)

    def explains(self, store, finding):
        return self.may_be_in(store) and any(
            re.match(pattern, signature(finding)) for pattern in self.findings
        )


def signature(finding):
    """The finding on one line: its property, its difference, its steps and the wrong answer."""
    # One at a time, since the middle of a long trace would be left out.
    steps = " ".join(line.strip() for step in finding["steps"] for line in step_lines([step]))
    return f"{finding['property']} {finding['difference']} {steps} => {finding['actual']!r}"


_RECORDED = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
BUGS = [Cause(kind, **entry) for kind, entries in _RECORDED.items() for entry in entries]


def cause_of(store, finding):
    """None for a finding that nobody has read yet."""
    return next((bug for bug in BUGS if bug.explains(store, finding)), None)
