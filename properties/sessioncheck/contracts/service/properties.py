"""The named properties. They are narrow, since a run reports each way to break one only once."""

import re

from sessioncheck.core.properties import Level, Property

_EVERYWHERE = {
    "events-kept": "Every acknowledged event reads back, once, on any handle.",
    "append-order": "Events read back in the order in which they were appended.",
    "order-same-tick": "Events with equal timestamps keep the order of their appends.",
    "order-clock-skew": "An event stays behind earlier ones, even if its timestamp is older.",
    "event-content": "An event's author, role, text, tool calls and results read back exactly.",
    "event-fields": "An event's other fields read back exactly, and so does its state change.",
    "empty-text-kept": "A part with empty text reads back like any other.",
    "retry-stored-once": "An event that is sent again is stored once, and changes state once.",
    "redelivery-stored-once": "An event is stored once even if the second copy still has the "
    "`temp:` state that the first append took out.",
    "partial-not-stored": "A partial event is not stored, and changes no state.",
    "failed-write-is-absent": "A write that raises leaves nothing behind, shared state included.",
    "session-state": "A session's own state is what was last set, and is nobody else's.",
    "shared-state": "`app:` state is shared by an app's sessions, and `user:` state by a user's.",
    "state-types": "A value in the state keeps its JSON type.",
    "state-values": "Text and numbers in the state read back exactly.",
    "signed-zero": "`-0.0` keeps its sign.",
    "temp-not-stored": "`temp:` state is never stored, in the session or in an event.",
    "session-exists": "A session can be read and written from its creation to its deletion.",
    "create-keeps-existing": "Creating a session with a taken id destroys nothing.",
    "deleted-stays-gone": "Nothing of a deleted session is left, also once its id is used again.",
    "listing": "A listing holds each session of the user, or of the app, and nothing else.",
    "generated-ids": "A session that is created with no id gets a new one.",
    "caller-sees-its-write": "The session object that a write returns or updates shows that write.",
    "ids-with-separators": "Ids that differ only in where a separator falls are kept apart.",
    "ids-with-wildcards": "An id is never taken for a pattern.",
    "ids-that-look-alike": "Ids that differ in case, accents or a long tail are kept apart.",
}
_SUMMARIES = {
    "summary-first": "A summary comes first in the active window, before the events that it kept.",
    "summary-keeps-history": "A summary moves the events that it replaces to the history, and "
    "leaves the others.",
    "summary-is-latest": "A session's summary is its latest, with its owner, version and "
    "predecessor.",
    "stale-rewrite-loses-nothing": "Summarising or saving a session that was read earlier loses "
    "nothing that was written since.",
    "stale-session-revives-nothing": "A session object from before a delete brings nothing back "
    "into a new session with its id.",
    "held-session-stays-true": "Writes through one session object are each stored once.",
}
_MEMORY = {
    "memory-recall": "A search finds the stored memories that hold its words.",
    "memory-is-private": "A search finds only what was stored for that user of that app.",
    "memory-stored-once": "Storing a session again doubles no memory.",
    "memory-limit": "A search gives no more results than its limit.",
    "memory-ids-with-separators": "Users whose ids differ only in where a separator falls share "
    "no memory.",
    "memory-ids-with-wildcards": "A memory search never takes an id for a pattern.",
}
_OWN = {
    "return-values": "A write returns what it did. Listings are sorted, and memories come newest "
    "first.",
    "bad-argument-is-refused": "An argument of the wrong kind raises the error named for it, and "
    "changes nothing.",
    "values-are-frozen": "No field of a session, or of what it holds, can be assigned.",
    "timestamps": "An event keeps the timestamp that it was first given. All else is stamped with "
    "the time of its write.",
    "damage-is-reported": "A record that the service cannot read, or a session's log that is gone, "
    "fails the calls that need it with `Corrupt` at that line, and no others.",
    "no-stray-log": "A session that was deleted, or whose creation was refused, leaves no log.",
    "overlap-is-atomic": "A call takes effect at one moment, whatever comes between its calls to "
    "the store.",
    "summary-keeps-pairs": "A summary never parts a tool call from its result, be that written or "
    "still due.",
}
_OBJECTS = {
    "stale-append-loses-nothing": "An append through a session object that was read earlier is "
    "refused, or loses nothing that was written since.",
    "event-parts": "Files, bytes, code and thoughts among an event's parts read back exactly.",
}
_TRPC = {
    "summary-is-served": "`get_session_summary` gives the latest summary, on any handle.",
    "summary-keeps-pairs": "A summary never replaces a tool call and keeps its result.",
}
_ADK = {
    "append-events": "`append_events` does what appending each event would, and an override "
    "stores all of them or none.",
    "flush-session": "After `flush_session`, any handle reads what was appended to that session.",
    **{name: sentence for name, sentence in _MEMORY.items() if name != "memory-limit"},
    "recent-events": "`num_recent_events` keeps the newest, and `after_timestamp` is inclusive.",
    "listing-order": "A listing has the session that was updated longest ago first.",
    **{
        name: _SUMMARIES[name]
        for name in ("stale-session-revives-nothing", "held-session-stays-true")
    },
}
# A framework may match memories as it likes, keep summaries in a cache, and tidy events. It edits
# an event in place, so a copy from before is no longer the same event.
_IMPLIED_IN_FRAMEWORKS = (
    *("memory-recall", "summary-is-served", "empty-text-kept", "redelivery-stored-once"),
    *("signed-zero", "summary-keeps-pairs"),
)

#: Where each framework says so: a pattern for the names, and the first that matches counts.
_ADK_SOURCES = {
    "retry-stored-once": "BufferedSessionServiceConfig.retry_config",
    "recent-events": "GetSessionConfig",
    "append-events": "BaseSessionService.append_events",
    "flush-session": "BaseSessionService.flush_session",
    "memory-stored-once": "BaseMemoryService.add_session_to_memory",
    "memory-.*": "BaseMemoryService.search_memory",
    "listing.*": "BaseSessionService.list_sessions",
    "shared-state": "BaseSessionService.get_user_state, State.APP_PREFIX",
    "temp-not-stored": "State.TEMP_PREFIX",
    "session-.*|state-.*|ids-.*": "BaseSessionService.get_session",
    "create-keeps-existing|generated-ids": "BaseSessionService.create_session",
    "deleted-stays-gone|stale-session-revives-nothing": "BaseSessionService.delete_session",
    ".*": "BaseSessionService.append_event",
}
_TRPC_SOURCES = {
    "summary-is-served": "SessionServiceABC.get_session_summary",
    "summary-keeps-pairs": "what model providers require of a conversation",
    "summary-.*": "SessionServiceABC.create_session_summary",
    "stale-rewrite-loses-nothing": "SessionServiceABC.update_session",
    "memory-stored-once": "MemoryServiceABC.store_session",
    "memory-.*": "MemoryServiceABC.search_memory",
    "listing": "SessionServiceABC.list_sessions",
    "shared-state": "State.APP_PREFIX, State.USER_PREFIX",
    "temp-not-stored": "State.TEMP_PREFIX",
    "partial-not-stored": "BaseSessionService.append_event",
    "session-.*|state-.*|ids-.*": "SessionServiceABC.get_session",
    "create-keeps-existing|generated-ids": "SessionServiceABC.create_session",
    "deleted-stays-gone|stale-session-revives-nothing": "SessionServiceABC.delete_session",
    ".*": "SessionServiceABC.append_event",
}


def _listed(
    sentences: dict[str, str], sources: dict[str, str], implied: tuple[str, ...]
) -> list[Property]:
    def source(name: str) -> str:
        return next(where for names, where in sources.items() if re.fullmatch(names, name))

    levels: dict[str, Level] = dict.fromkeys(implied, "implied")
    return [Property(n, text, source(n), levels.get(n, "must")) for n, text in sentences.items()]


SERVICE = _listed(_EVERYWHERE | _SUMMARIES | _MEMORY | _OWN, {".*": "docs/service.md"}, ())
TRPC = _listed(
    _EVERYWHERE | _OBJECTS | _SUMMARIES | _MEMORY | _TRPC, _TRPC_SOURCES, _IMPLIED_IN_FRAMEWORKS
)
ADK = _listed(
    _EVERYWHERE | _OBJECTS | _ADK, _ADK_SOURCES, (*_IMPLIED_IN_FRAMEWORKS, "retry-stored-once")
)
