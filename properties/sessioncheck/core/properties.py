"""Properties, their violations, and the properties that every contract shares."""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import attrs

from sessioncheck.core.compare import Difference, Json
from sessioncheck.core.places import Place
from sessioncheck.core.records import Tree
from sessioncheck.core.steps import Op, Outcome, Trace
from sessionspec.values import Weaker

Level: TypeAlias = Literal["must", "should", "implied"]
LEVELS: tuple[Level, ...] = ("must", "should", "implied")


@attrs.frozen
class Property:
    name: str
    sentence: str
    source: str = "the contract"
    level: Level = attrs.field(default="must", validator=attrs.validators.in_(LEVELS))

    def broken_by(self, answer: Any) -> Weaker:
        """For a model function to yield: an answer that breaks this property and no `must`."""
        return Weaker(self.name, answer)


@attrs.frozen
class Violation:
    property: Property
    #: Up to and including the step that showed it.
    steps: Trace
    difference: Difference
    #: What else a reader needs, such as the disk that a crash left.
    notes: tuple[str, ...] = ()
    #: What the last step could have answered, unless it follows a concurrent one.
    allowed: Sequence[Outcome] = ()
    #: Of concurrent steps: each task's calls with the order of their starts and ends, and what
    #: the scheduler saw the tasks do.
    history: Sequence[Json] = ()
    timeline: Sequence[tuple[int, str]] = ()
    #: False if something ran unsupervised, so that the same steps may end otherwise.
    exact: bool = True
    #: If the last step has a `repeat`: the `n` of the call that went wrong.
    repetition: int = 0
    #: A waiver names this path or kind of difference, so it must not stand for any other.
    is_singled_out: bool = False
    #: Of an agent: what an unbroken run sends the model, and what this one sent.
    conversations: Sequence[Sequence[str]] = ()
    #: Where in the store's source its faults struck and its tasks switched, once that is known.
    places: Sequence[Place] = ()
    #: All that the last call answered, if the difference is in a part of that.
    answer: Outcome | None = None
    #: After a simulated crash: the calls that were made on its disk, up to the one that failed.
    recovery: Sequence[tuple[Op, Outcome]] = ()
    #: That disk, if the worker was asked to keep it.
    disk: Tree | None = None

    def is_weaker(self) -> bool:
        """Whether it breaks less than a `must`."""
        return self.property.level != "must"

    def is_as_grave_as(self, other: "Violation") -> bool:
        return other.is_weaker() or not self.is_weaker()

    def signature(self) -> tuple[str, str]:
        """Violations with equal signatures are reported once."""
        found = self.difference
        return self.property.name, f"{found.name} (waived)" if self.is_singled_out else found.kind


_SOURCE = "docs/fault-models.md"

NO_UNEXPECTED_ERROR = Property(
    "no-unexpected-error", "A call raises only the errors that its contract names.", _SOURCE
)
NO_HANG = Property("no-hang", "Every call returns.", _SOURCE)
NO_DEADLOCK = Property(
    "no-deadlock", "Concurrent calls never wait on each other for good.", _SOURCE
)
LINEARIZABLE = Property(
    "linearizable",
    "Concurrent calls act as if each took effect at one moment between its start and its end.",
    _SOURCE,
)
ERRORS_SURFACE = Property(
    "errors-surface",
    "A call that meets a failing disk or a server that refuses it raises, or else has done all "
    "that it was asked to.",
    _SOURCE,
)
FAILURE_IS_ATOMIC = Property(
    "failure-is-atomic",
    "After a failed call, earlier data is intact. After a broken connection, or with --promises "
    "faults, that call has happened wholly or not at all.",
    _SOURCE,
)
RECOVERS_FROM_FAULT = Property(
    "recovers-from-fault", "The store works again once a fault has cleared.", _SOURCE
)
SURVIVES_KILL = Property(
    "survives-kill",
    "After a process is killed, what it acknowledged is there and the store works on. With "
    "--promises kill, the call in flight is whole or absent.",
    _SOURCE,
)
SURVIVES_POWER_CUT = Property(
    "survives-power-cut",
    "After a power cut, what was acknowledged is there, the call in flight is whole or absent, "
    "and the store works on.",
    _SOURCE,
)

#: The source of a property that no contract states.
ASSUMED = "what callers commonly assume"

NO_ALIASING = Property(
    "no-aliasing",
    "A store copies what it is given and what it gives back, and changes neither.",
    ASSUMED,
    "implied",
)
ADDED_FIELDS_STAY = Property(
    "added-fields-stay",
    "What a store adds to a value, such as an id or a time, is the same on every read.",
    "acknowledged data is not altered",
)
BATCH_IS_WHOLE = Property(
    "batch-is-whole", "A batch that fails stores none of its items.", ASSUMED, "implied"
)
BATCH_IS_CONTIGUOUS = Property(
    "batch-is-contiguous",
    "Concurrent calls never get between the items of a batch.",
    ASSUMED,
    "implied",
)
SURVIVES_CLOCK = Property(
    "survives-clock",
    "A clock that stops, goes back or goes forward does not reorder, lose or revive anything.",
    _SOURCE,
)
EXPIRED_STAYS_GONE = Property(
    "expired-stays-gone", "What has expired never comes back, in whole or in part.", _SOURCE
)
NO_EXPIRY = Property("no-expiry", "What is stored stays until it is deleted.", ASSUMED, "implied")
CLOCK_IS_NO_ERROR = Property(
    "clock-is-no-error",
    "A call does not fail because the clock has stopped or moved.",
    ASSUMED,
    "implied",
)
#: The shared properties that are about the time of day.
TIMED = (SURVIVES_CLOCK, EXPIRED_STAYS_GONE, NO_EXPIRY, CLOCK_IS_NO_ERROR)
OVERLAP_IS_NO_ERROR = Property(
    "overlap-is-no-error",
    "A call does not fail because another overlaps it, except by saying that it is busy.",
    ASSUMED,
    "implied",
)
SHOWS_IN_ORDER = Property(
    "shows-in-order",
    "Writes that overlap become visible in the order in which they are kept.",
    ASSUMED,
    "implied",
)

SURVIVES_RESTART = Property(
    "survives-restart",
    "What a process stored is there for the next one. Give --volatile for a store that keeps "
    "its data in memory.",
    _SOURCE,
)
ACROSS_PROCESSES = Property(
    "across-processes",
    "Handles in different processes lose nothing, as handles in one do not. If only one process "
    "ever has the store open, allow this with a waiver.",
    _SOURCE,
)
#: The same property, where nothing is lost.
SECOND_PROCESS = Property(
    ACROSS_PROCESSES.name,
    "A second process is not turned away. With --promises processes, this is a must.",
    ASSUMED,
    "implied",
)
ACROSS_THREADS = Property(
    "across-threads",
    "Handles on the event loops of different threads act as handles on one loop do.",
    ASSUMED,
    "implied",
)
NO_GROWTH = Property(
    "no-growth",
    "Open files, connections and threads do not grow with the number of calls.",
    ASSUMED,
    "implied",
)
FLAT_COST = Property(
    "flat-cost",
    "What an append or a read of the newest item writes, reads and requests does not grow with "
    "the history.",
    ASSUMED,
    "implied",
)
_SERVERS = "docs/servers.md"
HAPPENS_ONCE = Property(
    "happens-once",
    "A call that returns although its connection broke has happened exactly once, as it answered.",
    _SERVERS,
)
NOT_LOCKED_OUT = Property(
    "not-locked-out",
    "A lock that a broken connection leaves behind is released or expires.",
    _SERVERS,
)
SURVIVES_SERVER_RESTART = Property(
    "survives-server-restart",
    "When the server restarts with its data, what was acknowledged is there, and the store "
    "works on.",
    _SERVERS,
)
RECONNECTS = Property(
    "reconnects",
    "A handle whose connection broke or whose disk failed works again.",
    ASSUMED,
    "implied",
)
#: The shared properties that are about where the store runs: processes, threads and servers.
DEPLOYED = (
    SURVIVES_RESTART,
    ACROSS_PROCESSES,
    SECOND_PROCESS,
    ACROSS_THREADS,
    NO_GROWTH,
    FLAT_COST,
    HAPPENS_ONCE,
    NOT_LOCKED_OUT,
    SURVIVES_SERVER_RESTART,
    RECONNECTS,
)
_UPGRADES = "docs/upgrades.md"
SURVIVES_UPGRADE = Property(
    "survives-upgrade",
    "What the previous version stored is there for the new one, which works on.",
    _UPGRADES,
)
UPGRADE_RESUMES = Property(
    "upgrade-resumes",
    "If the new version is killed or fails as it first opens the previous one's data, all of that "
    "is there when it opens again.",
    _UPGRADES,
)
SIDE_BY_SIDE = Property(
    "side-by-side",
    "While both versions run, nothing is silently lost, doubled, reordered or altered. If the "
    "previous version always stops before the new one starts, allow this with a waiver.",
    _UPGRADES,
)
BOTH_VERSIONS_WORK = Property(
    "both-versions-work",
    "While both versions run, the previous one does not refuse the new one's data, and the new "
    "one is not kept from opening.",
    ASSUMED,
    "implied",
)
#: The shared properties that need `--previous`.
UPGRADED = (SURVIVES_UPGRADE, UPGRADE_RESUMES, SIDE_BY_SIDE, BOTH_VERSIONS_WORK)
#: The other properties that every contract has.
GENERAL = (
    NO_UNEXPECTED_ERROR,
    NO_HANG,
    LINEARIZABLE,
    NO_DEADLOCK,
    ERRORS_SURFACE,
    FAILURE_IS_ATOMIC,
    RECOVERS_FROM_FAULT,
    SURVIVES_KILL,
    SURVIVES_POWER_CUT,
)
