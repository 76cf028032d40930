"""What a chat store of your own is held to."""

from sessioncheck.spec import Property

_SOURCE = "the history model"
KEPT = Property(
    "add-get",
    "Every added message comes back once, in the order of adding, on any handle.",
    _SOURCE,
)
UNALTERED = Property("messages-unaltered", "A message comes back exactly as it was added.", _SOURCE)
LIMIT = Property("limit", "A limit keeps the newest messages, oldest first.", _SOURCE)
ZERO = Property("limit-zero", "A limit of zero gives no messages.", _SOURCE, "implied")
REPLACE = Property("replace", "Replacing leaves exactly the new messages.", _SOURCE)
POP = Property(
    "pop-newest",
    "Popping removes and returns the newest message, or None if there is none.",
    _SOURCE,
)
CLEAR = Property("clear", "Clearing empties the session, which then works on.", _SOURCE)
SEPARATE = Property(
    "sessions-are-separate", "No call touches another session, however alike the ids are.", _SOURCE
)
LISTING = Property("listing", "A listing holds each session that has messages, once.", _SOURCE)
DELETE = Property("delete", "A deleted session is gone for good, and no other with it.", _SOURCE)
NEW_IDS = Property(
    "new-ids", "A new session has an id that no other has had, even a deleted one.", _SOURCE
)
PAGES = Property(
    "pages",
    "From the first page to the last, each message comes once and in order, and the pages end.",
    _SOURCE,
)
LATER_PAGES = Property(
    "pages-show-later-messages",
    "A message that is added between two pages is on a later one.",
    _SOURCE,
    "implied",
)
OWNERS = Property("owners", "A user neither sees nor changes the session of another.", _SOURCE)

#: The properties of a store without owners, pages or sessions that end.
PLAIN = (KEPT, UNALTERED, LIMIT, ZERO, REPLACE, POP, CLEAR, SEPARATE, LISTING)
ALL = (*PLAIN, DELETE, NEW_IDS, PAGES, LATER_PAGES, OWNERS)
