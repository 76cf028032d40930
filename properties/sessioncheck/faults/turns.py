"""Faults at the points of an agent's turn: its store's calls, the model, effects and the reply."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import ClassVar

from sessioncheck.core.compare import Json
from sessioncheck.core.conversations import EFFECT, MODEL, REPLY, STORE, STORE_REQUEST
from sessioncheck.core.records import Effect
from sessioncheck.core.traits import Traits
from sessioncheck.faults.source import Errors, FaultSource
from sessioncheck.world.tamper import SYSTEM

#: What the tracer does for each fault of a call to the store's files.
_IN_THE_TRACER = {
    "kill-before": "SIGKILL",
    "kill-midway": "short+SIGKILL",
    "io-error": "EIO",
    "disk-full": "short+ENOSPC",
}
_WORDS = {
    "kill-before": "killed before {}",
    "kill-midway": "killed halfway through {}",
    "kill-during": "killed during {}",
    "kill-after": "killed just after {}",
    "io-error": "{} fails with EIO",
    "disk-full": "the disk fills up during {}",
    "error": "{} gets a 500, as do the next two",
    "error-once": "{} gets a 500",
    "cut": "the connection breaks at {}",
    "lost-reply": "{} is carried out, but its reply is lost",
    "refused": "{} fails, and is not carried out",
    "caller-cancels": "the caller cancels during {}",
}


class TurnFaults(FaultSource):
    """The agent's runner does the striking, since it holds the model and the effects."""

    def skip_reason(self, traits: Traits) -> str | None:
        return None if traits.agent else "only an agent has turns"

    def points(self, calls: Sequence[str]) -> Iterator[Json]:
        """All of them, in the order of the calls."""
        counts: Counter[str] = Counter()
        for call in calls:
            counts[call] += 1
            for error in self.errors.get(call, ()):
                yield {"call": call, "nth": counts[call], "error": error}

    def describe(self, fault: Json) -> str:
        call, nth = fault["call"], fault["nth"]
        points = {MODEL: f"model request {nth}", EFFECT: f"effect {nth}", REPLY: "the reply"}
        point = points.get(call, f"the store's {call.removeprefix(STORE)} {nth}")
        return _WORDS[fault["error"]].format(point)


class TurnKills(TurnFaults):
    errors: ClassVar[Errors] = {
        MODEL: ("kill-during",),
        EFFECT: ("kill-before", "kill-after"),
        REPLY: ("kill-after",),
    }
    effect = Effect.PROCESS_DIES


class TurnFailures(TurnFaults):
    errors: ClassVar[Errors] = {
        MODEL: ("error", "error-once", "cut"),
        EFFECT: ("refused", "lost-reply"),
    }
    effect = Effect.SERVICE_FAILS


class TurnCancellations(TurnFaults):
    errors: ClassVar[Errors] = dict.fromkeys((MODEL, EFFECT), ("caller-cancels",))
    effect = Effect.CALLER_CANCELS

    def skip_reason(self, traits: Traits) -> str | None:
        if traits.agent and not traits.agent.is_async:
            return "only an async `send` can be cancelled"
        return super().skip_reason(traits)


class FileFailures(TurnFaults):
    # A store that cannot remove its lock file cannot release that lock, so `unlink` is spared.
    errors: ClassVar[Errors] = {
        f"{STORE}write": ("io-error", "disk-full"),
        **{
            STORE + call: ("io-error",)
            for call in ("open", "read", "create", "fsync", "truncate", "rename", "link")
        },
    }
    effect = Effect.DISK_FAILS

    def skip_reason(self, traits: Traits) -> str | None:
        return traits.agent.files_unseen_because if traits.agent else super().skip_reason(traits)


class FileKills(FileFailures):
    errors: ClassVar[Errors] = {
        f"{STORE}write": ("kill-before", "kill-midway"),
        **{
            STORE + call: ("kill-before",)
            for call in ("create", "fsync", "truncate", "rename", "link", "unlink")
        },
    }
    effect = Effect.PROCESS_DIES


class RequestFailures(TurnFaults):
    errors: ClassVar[Errors] = {STORE_REQUEST: ("cut", "lost-reply")}
    effect = Effect.CONNECTION_BREAKS

    def skip_reason(self, traits: Traits) -> str | None:
        if traits.agent and not traits.agent.wired:
            return "the agent's store sends no requests through the checker: give --server"
        return super().skip_reason(traits)


class RequestKills(RequestFailures):
    errors: ClassVar[Errors] = {STORE_REQUEST: ("kill-before", "kill-after")}
    effect = Effect.PROCESS_DIES


SOURCES = (
    *(TurnKills(), TurnFailures(), TurnCancellations()),
    *(FileKills(), FileFailures(), RequestKills(), RequestFailures()),
)


def for_the_tracer(fault: Json) -> Json:
    """None unless the fault is at a call to the store's files."""
    if not fault or not fault["call"].startswith(STORE) or fault["call"] == STORE_REQUEST:
        return None
    call = SYSTEM + fault["call"].removeprefix(STORE)
    return {"call": call, "nth": fault["nth"], "error": _IN_THE_TRACER[fault["error"]]}


def for_the_relay(fault: Json) -> Json:
    """Empty unless the fault is at a request to the store's server."""
    if not fault or fault["call"] != STORE_REQUEST:
        return {}
    return fault | {"call": fault["call"].removeprefix(STORE)}
