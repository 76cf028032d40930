"""The properties of a whole agent."""

from sessioncheck.core import properties
from sessioncheck.core.properties import ASSUMED, Property

_SOURCE = "docs/agents.md"

RESTART_CHANGES_NOTHING = Property(
    "restart-changes-nothing",
    "After a restart, the model is sent what it is sent in an unbroken run.",
    _SOURCE,
)
WORKERS_AGREE = Property(
    "workers-agree",
    "A turn that another worker takes goes as it does with one worker. If a session never leaves "
    "its worker, allow this with a waiver.",
    _SOURCE,
)
TURNS_SUCCEED = Property(
    "turns-succeed",
    "A turn that meets no fault ends with the model's answer, whatever became of earlier ones.",
    _SOURCE,
)
REQUESTS_ARE_VALID = Property(
    "requests-are-valid",
    "No request is one that the provider refuses, such as one with a tool call that has no result.",
    _SOURCE,
)
ANSWERED_IS_KEPT = Property(
    "answered-is-kept",
    "A turn that was answered is there after any fault, as far as it is in an unbroken run.",
    _SOURCE,
)
NOTHING_IS_DOUBLED = Property(
    "nothing-is-doubled",
    "A message, or its answer, is there no more often than the message was sent.",
    _SOURCE,
)
SESSIONS_ARE_APART = Property(
    "sessions-are-apart", "Nothing of one session is sent to the model in another.", _SOURCE
)
RESUME_FINISHES = Property(
    "resume-finishes", "After a kill, `resume` ends the turn as an unbroken run does.", _SOURCE
)
EFFECT_KEEPS_ITS_KEY = Property(
    "effect-keeps-its-key",
    "An effect that repeats, as after a kill, a model's error or an approval, has the same key, "
    "and no other effect has that key.",
    _SOURCE,
)
EFFECT_IS_NOT_REPEATED = Property(
    "effect-is-not-repeated",
    "An effect with no key does not repeat once the model has seen its result, and one with a key "
    "keeps it after any failure.",
    ASSUMED,
    "implied",
)
EFFECT_LEAVES_A_TRACE = Property(
    "effect-leaves-a-trace",
    "The call of a tool whose effect has run stays in the conversation.",
    ASSUMED,
    "implied",
)
TURNS_MAY_OVERLAP = Property(
    "turns-may-overlap",
    "Two workers that are in one session at once lose and double nothing.",
    ASSUMED,
    "implied",
)

ALL = (
    RESTART_CHANGES_NOTHING,
    WORKERS_AGREE,
    TURNS_SUCCEED,
    REQUESTS_ARE_VALID,
    ANSWERED_IS_KEPT,
    NOTHING_IS_DOUBLED,
    SESSIONS_ARE_APART,
    RESUME_FINISHES,
    EFFECT_KEEPS_ITS_KEY,
    EFFECT_IS_NOT_REPEATED,
    EFFECT_LEAVES_A_TRACE,
    TURNS_MAY_OVERLAP,
)
#: The properties that an agent shares with a store. All but the last two name a hang.
SHARED = (
    properties.NO_HANG,
    properties.NO_DEADLOCK,
    properties.SURVIVES_KILL,
    properties.RECOVERS_FROM_FAULT,
    properties.RECONNECTS,
    properties.OVERLAP_IS_NO_ERROR,
)
