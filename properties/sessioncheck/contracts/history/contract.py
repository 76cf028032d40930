"""The declaration. Its calls only stand in for those that `bind` is given."""

from sessioncheck.spec import (
    JSONB,
    Batch,
    Contract,
    Count,
    Id,
    Method,
    OneOf,
    Optional,
    Payload,
    Property,
    Text,
)
from sessionspec import history as model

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

MESSAGE = Payload({"role": OneOf("user", "assistant", "system"), "content": Text()})
MESSAGES = Batch(MESSAGE, checks=UNALTERED)

CONTRACT = history = Contract(
    "history",
    key={"session": Id(checks=SEPARATE)},
    initial=(),
    properties=[KEPT, UNALTERED, LIMIT, ZERO, REPLACE, POP, CLEAR, SEPARATE, LISTING],
    tolerates=JSONB,
)

history.write(Method("add", "session", "message"), message=MESSAGE.checking(UNALTERED))(model.add)
history.write(Method("add_many", "session", "messages"), messages=MESSAGES)(model.add_many)
history.read(
    Method("get", "session", "limit"),
    limit=Optional(Count(near=len, checks=LIMIT)),
    gives_values=True,
)(model.get)
history.write(Method("pop", "session"), checks=POP, gives_values=True)(model.pop)
history.write(Method("clear", "session"), checks=CLEAR, overlaps="free")(model.clear)
history.write(
    Method("replace", "session", "messages"),
    messages=MESSAGES,
    checks=REPLACE,
    partial=model.half_replaced,
    overlaps="never",
)(model.replace)
history.read(
    Method("sessions"), key=[], checks=LISTING, observe=model.holding_messages, overlaps="free"
)(model.sessions)
