"""The distinct violations of a run, each shrunk once."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import attrs

from sessioncheck.calls import agent_script, script
from sessioncheck.core import versions
from sessioncheck.core.compare import Json, waiver_for
from sessioncheck.core.properties import Violation
from sessioncheck.core.steps import operations
from sessioncheck.core.waivers import Waiver
from sessioncheck.engine.subject import Subject
from sessioncheck.search.headline import headline

#: A violation often shrinks into one that is known. The next that looks like it may not.
_SIGHTINGS = 3


class Look(NamedTuple):
    """How a violation looks before it is shrunk."""

    signature: tuple[str, str]
    last_operation: str
    #: False if it took luck, which another run may not have.
    exact: bool


@attrs.define
class Finding:
    violation: Violation
    check: str
    target: str
    volatile: bool
    #: Whether its trace fails every time.
    repeats: bool = True
    #: An unscheduled race found it, so another run may not.
    took_luck: bool = False
    file: Path | None = None
    waiver: Waiver | None = None
    #: The same steps as a program, what runs that, and the segments that they make.
    script: str | None = None
    interpreter: str = "python"
    lineage: Sequence[Json] = ()
    #: What happened, in one sentence.
    headline: str = ""
    #: The names of the operations in it that change the store.
    writes: frozenset[str] = frozenset()
    #: Those of the run that a replay needs too, by name. They hold no password.
    options: Mapping[str, str] = attrs.Factory(dict)

    @classmethod
    def of(cls, violation: Violation, check: str, subject: Subject) -> Self:
        target = subject.target
        return cls(
            violation,
            check,
            target.name,
            target.volatile,
            repeats=violation.exact,
            waiver=waiver_for(target.waivers, violation.property.name, violation.difference),
            options=_options_of(subject, violation),
            script=_script_of(violation, subject),
            headline=headline(violation, subject.model),
            writes=frozenset(
                op["op"] for op in operations(violation.steps) if not subject.is_read(op)
            ),
            interpreter="node" if target.export else "python",
            lineage=subject.model.lineage(violation.steps),
        )


class Sighting(NamedTuple):
    #: Sorts as the cases of the plan do.
    order: tuple[bool, int, int]
    look: Look
    #: What it turned out to be.
    finding: Finding


class Findings:
    """It follows from the sightings in their order, so those of several runs can be merged."""

    def __init__(self, sightings: Iterable[Sighting] = ()) -> None:
        #: By signature.
        self.distinct: dict[tuple[str, str], Finding] = {}
        self.sightings: list[Sighting] = []
        self._by_look: dict[Look, list[Finding]] = defaultdict(list)
        for sighting in sorted(sightings, key=lambda each: each.order):
            if len(self._by_look[sighting.look]) < _SIGHTINGS:
                self.add(sighting)

    def known_as(self, look: Look) -> Finding | None:
        """What such a violation is taken for. None if it is worth shrinking."""
        if known := self.as_good_as(look).get(look.signature):
            return known
        # Luck is the worst way to show a property that a schedule has shown already.
        for finding in () if look.exact else self.distinct.values():
            is_alike = finding.violation.property.name == look.signature[0]
            if is_alike and finding.repeats and not finding.waiver:
                return finding
        earlier = self._by_look[look]
        return earlier[-1] if len(earlier) >= _SIGHTINGS else None

    def as_good_as(self, look: Look) -> dict[tuple[str, str], Finding]:
        """What took luck must not stand for what does not, or it would change the other traces."""
        if not look.exact:
            return self.distinct
        return {s: finding for s, finding in self.distinct.items() if not finding.took_luck}

    def add(self, sighting: Sighting) -> Finding:
        look, signature = sighting.look, sighting.finding.violation.signature()
        finding = self.known_as(look) or self.as_good_as(look).get(signature)
        if finding is None:
            finding = self.distinct[signature] = sighting.finding
        if len(self._by_look[look]) < _SIGHTINGS:
            self._by_look[look].append(finding)
            self.sightings.append(sighting._replace(finding=finding))
        return finding


def look_of(violation: Violation) -> Look:
    return Look(violation.signature(), violation.steps[-1]["op"], violation.exact)


def _script_of(violation: Violation, subject: Subject) -> str | None:
    if subject.traits.agent:
        return agent_script.write(violation, subject.traits.agent, subject.target)
    return script.write(violation, subject.cases.words, subject.target)


def _options_of(subject: Subject, violation: Violation) -> dict[str, str]:
    target, origin, options = subject.target, subject.contract.origin(), {}
    if not (target.server and target.server.name == target.name):  # or the target is that URL
        promises = set(target.promises)
        if target.server:
            options["server"] = target.server.name
            promises.discard("processes")
        if promises:
            options["promises"] = ",".join(sorted(promises))
    if target.limits:
        options["limits"] = " ".join(target.limits)
    if target.tools:
        options["tools"] = ",".join(target.tools)
    if target.previous and versions.has_old(violation.steps):
        options["previous"] = target.previous.name
    if origin and origin != subject.contract.name:  # one that is built in needs none
        options["origin"] = origin
    return options
