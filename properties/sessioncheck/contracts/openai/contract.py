"""The declaration. The model functions are in `sessionspec.openai`."""

from sessioncheck.contracts.openai import native
from sessioncheck.contracts.openai.items import ITEM, PLAIN_ITEM
from sessioncheck.spec import (
    Batch,
    Binding,
    Contract,
    Count,
    Id,
    ListOf,
    Method,
    New,
    Optional,
    Property,
    Wire,
)
from sessionspec import openai as model

ADD_GET = Property(
    "add-get",
    "Every added item comes back once, in the order of adding, on any handle.",
    "Session.get_items",
)
UNALTERED = Property(
    "items-unaltered", "An item comes back exactly as it was added.", "Session.add_items"
)
LIMIT = Property("limit", "A limit keeps the newest items, oldest first.", "Session.get_items")
ZERO = Property("limit-zero", "A limit of zero gives no items.", "resolve_session_limit", "should")
POP = Property(
    "pop-newest",
    "Popping removes and returns the newest item, or None if there is none.",
    "Session.pop_item",
)
CLEAR = Property(
    "clear", "Clearing empties the session, which then works on.", "Session.clear_session"
)
SEPARATE = Property(
    "sessions-are-separate",
    "No call touches another session, however alike the two ids are.",
    "Session",
)
BRANCHES = Property(
    "branches",
    "A branch starts with what came before its turn, and from then on is separate.",
    "AdvancedSQLiteSession",
)

CONTRACT = openai = Contract(
    "openai",
    key={"session": Id(checks=SEPARATE)},
    initial=model.EMPTY,
    properties=[ADD_GET, UNALTERED, LIMIT, ZERO, POP, CLEAR, SEPARATE, BRANCHES],
    binding=Binding(
        factory_takes=["session"],
        is_async=True,
        errors={ValueError: native.rejection},
        details=native.details,
        lacks=native.lacks,
        select=native.switch,
        wire=Wire(sends_null=["limit"]),
    ),
)
BRANCH = Id("b{n}", default=model.MAIN, checks=BRANCHES)

add_items = openai.write(
    Method("add_items", "items"),
    branch=Optional(BRANCH),
    items=Batch(ITEM, checks=UNALTERED),
)(model.add_items)

get_items = openai.read(
    Method("get_items", limit="limit"),
    branch=Optional(BRANCH),
    limit=Optional(Count(near=model.length, checks=LIMIT)),
    audit_with=native.past_any_default_limit,
)(model.get_items)

pop_item = openai.write(Method("pop_item"), branch=Optional(BRANCH), checks=POP)(model.pop_item)

clear_session = openai.write(
    Method("clear_session"), checks=CLEAR, overlaps="free", cancellable=False
)(model.clear_session)

# The branches of `AdvancedSQLiteSession`. A branch without items may not exist, so it gets some.

create_branch = openai.write(
    native.create_branch,
    branch=BRANCH,
    turn=Count(near=model.turns, offset=0),
    name=New(BRANCH),
    items=ListOf(PLAIN_ITEM, least=1),
    partial=model.unfinished_branch,
    overlaps="never",
)(model.create_branch)

delete_branch = openai.write(native.delete_branch, branch=BRANCH, overlaps="never")(
    model.delete_branch
)

list_branches = openai.read(
    native.list_branches, branch=BRANCH, overlaps="never", after="create_branch"
)(model.list_branches)
