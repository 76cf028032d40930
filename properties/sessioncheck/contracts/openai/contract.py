"""The declaration. The model functions are in `sessionspec.openai`."""

from sessioncheck.contracts.openai import compaction, native
from sessioncheck.contracts.openai.items import ITEM, PLAIN_ITEM
from sessioncheck.spec import (
    JSONB,
    Batch,
    Binding,
    Codec,
    Contract,
    Count,
    Hazard,
    Id,
    ListOf,
    Method,
    New,
    OneOf,
    Optional,
    Property,
    Trace,
    Wire,
    on,
)
from sessioncheck.spec.languages import LANGUAGES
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
_COMPACTING = "OpenAIResponsesCompactionSession.run_compaction"
COMPACTION = Property(
    "compaction",
    "A summary replaces only the items that it was made from.",
    _COMPACTING,
)
FAILED_COMPACTION = Property(
    "failed-compaction", "A compaction that fails leaves the history as it was.", _COMPACTING
)
ADD_DURING_COMPACTION = Property(
    "add-during-compaction", "An item that is added during a compaction is kept.", _COMPACTING
)
SAME_WITH_WRAPPER = Property(
    "wrapper", "A call that gets a run's `wrapper` does what it would without.", "Session"
)
#: A step with one of these options names the failure of a shrunk trace.
_BY_OPTION = {
    "failing": FAILED_COMPACTION,
    "meanwhile": ADD_DURING_COMPACTION,
    "wrapper": SAME_WITH_WRAPPER,
}


def _name_failure(calls: Trace) -> str | None:
    return next((_BY_OPTION[name].name for op in calls for name in op if name in _BY_OPTION), None)


CONTRACT = openai = Contract(
    "openai",
    key={"session": Id(checks=SEPARATE)},
    initial=model.EMPTY,
    resends=True,
    properties=[
        *(ADD_GET, UNALTERED, LIMIT, ZERO, POP, CLEAR, SEPARATE, BRANCHES, COMPACTION),
        *_BY_OPTION.values(),
    ],
    name_failure=_name_failure,
    tolerates=JSONB,
    dialects=LANGUAGES,
    binding=Binding(
        factory_takes=["session"],
        is_async=True,
        codecs={"wrapper": Codec(native.run_context)},
        errors={ValueError: native.rejection},
        details=native.details,
        lacks=native.lacks,
        select=native.switch,
        wire=Wire(sends_null=["limit"]),
    ),
)
BRANCH = Id("b{n}", default=model.MAIN, checks=BRANCHES)
WRAPPER = Hazard("wrapper", True)

add_items = openai.write(
    Method("add_items", "items", wrapper="wrapper"),
    branch=Optional(BRANCH),
    items=Batch(ITEM, checks=UNALTERED),
    wrapper=WRAPPER,
)(model.add_items)

get_items = openai.read(
    Method("get_items", limit="limit", wrapper="wrapper"),
    branch=Optional(BRANCH),
    limit=Optional(Count(near=model.length, checks=LIMIT)),
    wrapper=WRAPPER,
    audit_with=native.past_any_default_limit,
)(model.get_items)

pop_item = openai.write(
    Method("pop_item", wrapper="wrapper"), branch=Optional(BRANCH), wrapper=WRAPPER, checks=POP
)(model.pop_item)

clear_session = openai.write(
    Method("clear_session", wrapper="wrapper"),
    wrapper=WRAPPER,
    checks=CLEAR,
    overlaps="free",
    cancellable=False,
)(model.clear_session)

run_compaction = openai.write(
    compaction.run_compaction,
    failing=Hazard("failing", OneOf("request", "rewrite")),
    meanwhile=Optional(ListOf(PLAIN_ITEM, least=1)),
    checks=COMPACTION,
    overlaps="never",
    cancellable=False,
)(model.run_compaction)

_ADD = add_items(items=[{"role": "user", "content": "a"}])
for _write in (_ADD, pop_item(), clear_session()):
    openai.example(_ADD, _write | {"wrapper": True}, get_items(), get_items(wrapper=True))
for _failing in ("request", "rewrite"):
    openai.example(_ADD, run_compaction(failing=_failing), get_items())
# A session may remember what it has compacted, and so miss what has happened since.
for _write in (_ADD, pop_item(), on("B", _ADD)):
    openai.example(_ADD, run_compaction(), _write, run_compaction(), get_items())

# The branches of `AdvancedSQLiteSession`. A branch without items may not exist, so it gets some.

openai.write(
    native.create_branch,
    branch=BRANCH,
    turn=Count(near=model.turns, offset=0),
    name=New(BRANCH),
    items=ListOf(PLAIN_ITEM, least=1),
    partial=model.unfinished_branch,
    overlaps="never",
)(model.create_branch)

openai.write(native.delete_branch, branch=BRANCH, overlaps="never")(model.delete_branch)

openai.read(native.list_branches, branch=BRANCH, overlaps="never", after="create_branch")(
    model.list_branches
)
