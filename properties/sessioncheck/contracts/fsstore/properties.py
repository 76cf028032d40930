"""The contract's own properties."""

from sessioncheck.core.properties import Property

_FORMAT, _STORE = "docs/log-format.md", "docs/store.md"

EXACT_BYTES = Property("exact-bytes", "Each line is spelled exactly as the format says.", _FORMAT)
NAMES_THE_CAUSE = Property(
    "names-the-cause", "A bad line's error names its cause, and the field or position.", _FORMAT
)
REFUSES_UNSTORABLE = Property(
    "refuses-unstorable",
    "A value that would not read back raises `InvalidEntry`, and nothing is written.",
    _FORMAT,
)
TAKES_LOOSE_TYPES = Property(
    "takes-loose-types",
    "A list for a tuple, a subclass or an unrounded float is stored as the plain value.",
    _FORMAT,
)
LINE_LIMIT = Property(
    "line-limit", "A line of 64 MiB is written and read, and a longer one is not.", _FORMAT
)
VERIFY_AGREES = Property(
    "verify-agrees", "`verify` finds every bad line, and digests the other entries.", _STORE
)
KEEPS_WHOLE_ENTRIES = Property(
    "keeps-whole-entries",
    "Neither an append nor `repair` drops a whole entry, however its log was saved.",
    _STORE,
)
RELEASES_FILES = Property(
    "releases-files",
    "A handle keeps at most 64 files open: none that it removed, and none after `close`.",
    _STORE,
)
KEEPS_ACCESS = Property(
    "keeps-access", "A log keeps its mode and owner, and a new one follows the umask.", _STORE
)
STRANGE_FILES = Property(
    "strange-files", "A file, link or FIFO in an odd place gives the stated answer.", _STORE
)
REFUSES_MISUSE = Property(
    "refuses-misuse", "A call with a bad argument raises, and changes nothing.", _STORE
)
DEFAULTS = Property(
    "defaults", "An operation defaults to new ids, the current time and the stated values.", _STORE
)
MODIFIED_AT = Property(
    "modified-at", "`session_modified_at` is the latest time of the session's files.", _STORE
)
