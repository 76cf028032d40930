"""Which property a wrong answer breaks, going by the answer and by what led up to it."""

import re
from collections.abc import Callable

from sessioncheck.contracts.service import situations as met
from sessioncheck.contracts.service.answers import event_of
from sessioncheck.contracts.service.situations import is_plain
from sessioncheck.contracts.service.steps import key_of
from sessioncheck.contracts.service.views import DEFAULT_LIMIT
from sessioncheck.core.compare import ABSENT, Difference
from sessioncheck.core.steps import Op, Trace, without
from sessionspec.service import memory, sessions
from sessionspec.service.values import World

#: The first of these that a session has met is taken for the cause.
_HAZARDS = {
    met.FAILED_WRITE: "failed-write-is-absent",
    met.TAKEN_ID: "create-keeps-existing",
    met.OUTLIVED: "stale-session-revives-nothing",
    met.STALE_REWRITE: "stale-rewrite-loses-nothing",
    met.STALE_APPEND: "stale-append-loses-nothing",
    met.RETRY: "retry-stored-once",
    met.RETRY_WITH_TEMP: "redelivery-stored-once",
    met.PARTIAL: "partial-not-stored",
    met.HELD: "held-session-stays-true",
}
_DISORDER = {met.CLOCK_SKEW: "order-clock-skew", met.SAME_TICK: "order-same-tick"}
_ITEM_FIELD = re.compile(r"result\[\d+\]\.(parts|role|author|state|extra)(.*)", re.DOTALL)


def name_failure(calls: Trace, state: World, found: Difference, after: Callable[..., World]) -> str:
    return _Diagnosis(list(calls), state, found, after).broken_property()


class _Diagnosis:
    def __init__(
        self, ops: list[Op], world: World, found: Difference, after: Callable[..., World]
    ) -> None:
        self._ops, self._op, self._world, self._found = ops, ops[-1], world, found
        self._key = key_of(self._op)
        #: What the session has met, and what any session has.
        self._here: set[str] = set()
        self._anywhere: set[str] = set()
        then = World()
        for op in map(self._as_taken, ops):
            notable = set(met.situations(then, op))
            self._anywhere |= notable
            if key_of(op) == self._key:
                # What a deleted session met is no hazard to the next one with its id.
                self._here = notable | (set() if met.DELETE in notable else self._here)
            then = after(then, [op])

    def _as_taken(self, op: Op) -> Op:
        """A poisoned write that the store has accepted is a write like any other."""
        session = self._world.sessions.get(key_of(op))
        is_poisoned = op.get("poison") and "event" in op
        if is_poisoned and session and sessions.event_with_same_id(session, event_of(op["event"])):
            return without(op, "poison")
        return op

    def broken_property(self) -> str:
        name = self._op["op"]
        if {repr(self._found.expected), repr(self._found.actual)} == {"-0.0", "0.0"}:
            return "signed-zero"
        if batches := [op for op in self._ops if op["op"] == "append_events"]:
            return "flush-session" if batches[-1].get("flush_session") else "append-events"
        if self._op.get("show") and self._found.path:
            return self._of_value() or self._of_ids() or "caller-sees-its-write"
        if not self._found.path and "exception" in self._found.actual:
            return self._of_exception()
        if name == "try_generated_ids":
            return "generated-ids"
        if name == "search_memory":
            return self._of_search()
        if name == "list_sessions":
            if self._found.kind == "reordered":
                return "listing-order"
            return self._of_ids() or "listing"
        if name in ("read_state", "read_user_state"):
            return self._of_state()
        if name in ("read_summary", "ask_summary"):
            return self._of_summary()
        if name in ("read_events", "read_history") and self._found.path:
            return self._of_events()
        return self._of_existence()

    def _of_exception(self) -> str:
        if met.FAILED_WRITE in self._anywhere:
            return "failed-write-is-absent"
        if met.SHARED_STATE in self._anywhere:
            return "shared-state"
        if met.DELETE in self._here:
            return "deleted-stays-gone"
        return "held-session-stays-true" if "via" in self._op else "no-unexpected-error"

    def _of_existence(self) -> str:
        if self._key not in self._world.sessions and met.DELETE in self._here:
            return "deleted-stays-gone"
        usual = "summary-is-latest" if self._op["op"] == "summarise" else "session-exists"
        return self._of_hazards() or self._of_ids() or usual

    def _of_events(self) -> str:
        found = self._found
        if field := _ITEM_FIELD.fullmatch(found.path):
            return self._of_field(field[1], field[2])
        is_summary = any(isinstance(side, dict) and "summary" in side for side in found[1:3])
        if found.kind == "reordered":
            return "summary-first" if is_summary else self._of_clock() or "append-order"
        if is_summary and found.path == "result[0]" and "'result'" in repr(found.actual):
            return "summary-first"  # the lengths differ only because a pair was parted as well
        if "last" in self._op or "since" in self._op:
            disorder = self._of_clock() if found.kind == "changed" else None
            return disorder or "recent-events"
        if cause := self._of_hazards() or self._of_ids():
            return cause
        if found.path.endswith(".summary"):
            return "summary-is-latest"
        if met.SUMMARY in self._here:
            return "summary-keeps-history"
        return self._of_leftovers() or ("summary-is-latest" if is_summary else "events-kept")

    def _of_field(self, name: str, below: str) -> str:
        expected = self._found.expected
        if name == "state" and below.startswith('["temp:'):
            return "temp-not-stored"
        if name in ("state", "extra"):
            return "event-fields"
        if expected == {"text": ""}:
            return "empty-text-kept"
        is_native = ".native" in below or (isinstance(expected, dict) and "native" in expected)
        return "event-parts" if is_native else "event-content"

    def _of_state(self) -> str:
        path = self._found.path
        if not path:
            return self._of_existence()
        if path.startswith('result["temp:'):
            return "temp-not-stored"
        is_shared = path.startswith(('result["app:', 'result["user:')) or not self._key.session
        if is_shared and met.FAILED_WRITE in self._anywhere:
            return self._of_value() or "failed-write-is-absent"
        cause = self._of_value() or self._of_hazards() or self._of_ids()
        return cause or ("shared-state" if is_shared else self._of_leftovers() or "session-state")

    def _of_value(self) -> str | None:
        """For a value that came back respelled, as against one from another write."""
        expected, actual = self._found.expected, self._found.actual
        if self._found.kind != "changed" or ABSENT in (expected, actual):
            return None
        if type(expected) is type(actual):
            was_written = re.search(rf"[ \[]{re.escape(repr(actual))}[,\]}}]", repr(self._ops))
            return None if was_written else "state-values"
        is_respelled = expected == actual or isinstance(actual, str) != isinstance(expected, str)
        return "state-types" if is_respelled else None

    def _of_summary(self) -> str:
        if not self._found.path:
            return self._of_existence()
        if self._found.expected is None and met.DELETE in self._here:
            return "deleted-stays-gone"
        if self._op["op"] == "ask_summary" and self._found.expected is not None:
            return "summary-is-served"
        self._here.discard(met.HELD)  # an object that is up to date explains no wrong summary
        return self._of_hazards() or self._of_ids() or "summary-is-latest"

    def _of_search(self) -> str:
        found, key = self._found, self._key
        if found.kind == "lost":
            return "memory-recall"
        matches = memory.search(self._world, key.app, key.user, self._op["query"])
        if found.kind == "extra" and len(matches) > self._op.get("limit", DEFAULT_LIMIT):
            return "memory-limit"
        own = self._world.memories.get((key.app, key.user), ())
        if any(found.actual in (m.text, {"author": m.author, "text": m.text}) for m in own):
            return "memory-stored-once" if found.kind == "extra" else "memory-recall"
        ids = self._of_ids()
        return f"memory-{ids}" if ids and ids != "ids-that-look-alike" else "memory-is-private"

    def _of_ids(self) -> str | None:
        keys = {key_of(op) for op in self._ops}
        awkward = "".join(name for key in keys if not is_plain(key) for name in key)
        if not awkward:
            return None
        if re.search(r"[*?%\[\]\\]", awkward):
            return "ids-with-wildcards"
        return "ids-with-separators" if re.search(r"[:/|_.]", awkward) else "ids-that-look-alike"

    def _of_leftovers(self) -> str | None:
        is_surplus = self._found.kind == "extra" or self._found.expected == ABSENT
        return "deleted-stays-gone" if is_surplus and met.DELETE in self._here else None

    def _of_hazards(self) -> str | None:
        return next((broken for name, broken in _HAZARDS.items() if name in self._here), None)

    def _of_clock(self) -> str | None:
        session = self._world.sessions.get(self._key)
        return _DISORDER.get(met.clock_of(session.all_events if session else ()) or "")
