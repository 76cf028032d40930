"""A session, and the pods that are at work on it."""

from collections.abc import Iterable, Mapping

from attrs import field, frozen

from sessionspec.replay import EMPTY, Dialect, advance
from sessionspec.values import Entry, Json, unordered

SESSION = "s01"
#: The clock stands still.
NOW = 1
SYSTEM_PROMPT = "Be brief."
#: Two hooks show both order and stopping.
HOOKS = (0, 1)
#: How the one exception of a script is described.
SCRIPTED_ERROR = "ConnectionError: scripted"
#: Two errors whose wording is left free.
UNSTORABLE, DAMAGED = "InvalidEntry: ...", "Corrupt: ..."
#: What a tool or a hook may do to its pod. `reenter` tries all that must be refused.
ACTS = ("cancel", "pause", "notify", "reenter")
#: The reason of such a `cancel`, and the text of such a `notify`.
ACT_TEXT = "from a callback"


def wrong_type(culprit: str) -> str:
    return f"TypeError: ... {culprit} ..."


def entry(kind: str, **fields: Json) -> Json:
    return {"kind": kind, "ts": NOW, **fields}


def segment_name(index: int) -> str:
    return f"g{index + 1:02}"


@frozen(cache_hash=True)
class View:
    """The entries that a pod has counted in its segment. Its live state is their replay."""

    segment: int | None = None
    entries: tuple[Entry, ...] = ()
    live: Json = field(default=EMPTY, eq=False)

    def plus(self, entries: Iterable[Entry], dialect: Dialect) -> "View":
        added, live = tuple(entries), self.live
        for line in added:
            live = advance(live, line.data, dialect)
        return View(self.segment, self.entries + added, live)

    def first(self, count: int, dialect: Dialect) -> "View":
        return View(self.segment).plus(self.entries[:count], dialect)


@frozen
class Change:
    """All that one write means to the pod. It takes effect whole, or not at all."""

    view: View
    #: How many notifications leave the queue, and those that return to it.
    delivers: int = 0
    returns: tuple[str, ...] = ()


@frozen
class Settings:
    threshold: int | None = None
    retain: int = 8000
    has_summariser: bool = True
    max_requests: int | None = None


@frozen(cache_hash=True)
class Pod:
    settings: Settings = Settings()
    view: View = View()
    #: A failed write, after which the pod has not yet been able to read its log.
    in_doubt: Change | None = None
    # The fields from here on are never logged.
    notifications: tuple[str, ...] = ()
    submissions: int = 0
    tool_calls: int = 0


@frozen(cache_hash=True)
class World:
    #: The session's segments, oldest first.
    logs: tuple[tuple[Entry, ...], ...] = ()
    pods: Mapping[str, Pod] = field(factory=dict, eq=unordered)

    def without(self, name: str) -> "World":
        return World(self.logs, {other: pod for other, pod in self.pods.items() if other != name})
