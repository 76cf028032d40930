"""The declaration, over the model in `sessionspec.langgraph`."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import attrs

from sessioncheck.contracts.langgraph import (
    answers,
    arguments,
    chatting,
    graphs,
    javascript,
    methods,
    native,
    properties,
    reference,
    release,
)
from sessioncheck.contracts.langgraph.answers import Details, without_racing_writes
from sessioncheck.contracts.langgraph.arguments import FILTER, ID, NAMESPACE, THREAD
from sessioncheck.contracts.langgraph.examples import add_examples
from sessioncheck.contracts.langgraph.objects import with_our_classes
from sessioncheck.spec import (
    BATCH_IS_WHOLE,
    Batch,
    Binding,
    Contract,
    Count,
    Int,
    ListOf,
    New,
    OneOf,
    Op,
    Optional,
    OrAll,
    Text,
    same_but_for_zeros,
)
from sessioncheck.spec.dependent import Undrawn
from sessioncheck.spec.languages import LANGUAGES
from sessionspec.langgraph import reading, threads, writing
from sessionspec.langgraph.values import Place, Saver
from sessionspec.langgraph.writing import Results
from sessionspec.values import Weaker

#: The modules of `langchain_core` whose classes a trace can hold.
_MODELS = ("messages", "documents.base", "outputs.run_info")

CONTRACT = langgraph = Contract(
    "langgraph",
    key={"thread": THREAD, "ns": Optional(NAMESPACE)},
    initial=Saver(),
    resends=True,
    shared=True,
    properties=properties.PROPERTIES,
    name_failure=properties.name_failure,
    dialects=LANGUAGES,
    tolerates={
        properties.SIGN_OF_ZERO: same_but_for_zeros,
        properties.ID_SCOPE: lambda expected, actual, state: state.shares_ids,
    },
    binding=Binding(
        methods=methods.METHODS,
        codecs=methods.CODECS,
        errors={Exception: native.outcome_of},
        details=release.details_of,
        lacks=release.lacks,
        wrap=with_our_classes,
        imports=["langgraph.checkpoint.base", *(f"langchain_core.{each}" for each in _MODELS)],
        optional_imports=["langgraph.graph"],
        wire=methods.WIRE,
    ),
)
#: Real savers change a whole thread in several statements, and LangGraph never does so in a run.
_ON_A_WHOLE_THREAD: Any = {"overlaps": "never", "cancellable": False}
_OF_A_CHECKPOINT = ("values", "emptied", "metadata", "ts", "source", "parents", "from_config")


def _leaving(states: Iterable[Saver]) -> Results:
    return ((None, state) for state in dict.fromkeys(states))


@langgraph.write(
    native.put,
    id=arguments.NEW_ID,
    values=arguments.VALUES,
    parent=Optional(arguments.ANCESTOR),
    emptied=Optional(arguments.EMPTIED),
    metadata=Optional(arguments.METADATA),
    ts=Optional("earlier"),
    source=Undrawn(OneOf("update", "absent")),
    parents=Undrawn(arguments.PARENTS),
    from_config=Undrawn(arguments.FROM_CONFIG),
)
def put(saver: Saver, op: Op, thread: str, ns: str = "", alongside: Sequence[Op] = ()) -> Results:
    change: Any = {name: op[name] for name in _OF_A_CHECKPOINT if name in op}
    racing = [other["id"] for other in alongside if other["op"] == "put"]
    return writing.put(saver, Place(thread, ns), op["id"], change, op.get("parent"), racing)


@langgraph.write(
    native.put_writes,
    id=ID,
    task=arguments.TASK,
    writes=Batch(arguments.WRITE),
    path=Optional(arguments.PATH),
)
def put_writes(saver: Saver, op: Op, details: Details, ns: str = "") -> Results:
    batch = [(write["channel"], write["value"]) for write in native.as_sent(op["writes"])]
    path = op.get("path", "") if details["orders_writes"] else ""
    return writing.put_writes(saver, Place(op["thread"], ns), op["id"], op["task"], path, batch)


@langgraph.write(
    chatting.put_messages,
    id=arguments.NEW_ID,
    messages=Batch(Text()),
    generated=False,
    **_ON_A_WHOLE_THREAD,
)
def put_messages(saver: Saver, thread: str, id: str, messages: list[str], ns: str = "") -> Results:
    newest = saver.find(place := Place(thread, ns), None)
    earlier = newest.body.data["channel_values"].get("messages", []) if newest else []
    children = writing.put(saver, place, id, {"values": {"messages": [*earlier, *messages]}})
    return _leaving([next(children)[1]])


@langgraph.read(native.get_tuple, id=Optional(ID), observe=answers.observe_checkpoint)
def get_tuple(
    saver: Saver, thread: str, ns: str = "", id: str | None = None, alongside: Sequence[Op] = ()
) -> Iterator[Any]:
    newest, *weaker = reading.get_tuple(saver, Place(thread, ns), id)
    settled = without_racing_writes(newest, alongside)
    yield settled
    if newest and alongside:
        yield Weaker("batch-is-contiguous", settled | answers.TORN)
    for each in weaker:
        yield attrs.evolve(each, answer=without_racing_writes(each.answer, alongside))


@langgraph.read(native.updated_channels, id=ID, audit="never", generated=False)
def updated_channels(saver: Saver, thread: str, id: str, ns: str = "") -> Iterator[Any]:
    return reading.updated_channels(saver, Place(thread, ns), id)


_LISTING: Any = {
    "checks": properties.LIST,
    "observe": answers.observe_listing,
    "tolerates": {properties.NEWEST_BY_ID: answers.is_in_order_of_arrival},
    "overlaps": "free",
}


@langgraph.read(
    native.list_checkpoints,
    ns=OrAll(NAMESPACE),
    filter=Optional(FILTER),
    before=Optional(ID),
    limit=Optional(Count(near=answers.count_checkpoints)),
    id=Optional(ID),
    bare_before=Undrawn(True),
    **_LISTING,
)
def list_checkpoints(saver: Saver, op: Op) -> Iterator[Any]:
    return answers.listings(saver, op)


@langgraph.read(
    native.list_checkpoints,
    key=[],
    filter=Optional(FILTER),
    limit=Optional(Count(near=answers.count_checkpoints)),
    audit="thorough",
    generated=False,
    **_LISTING,
)
def list_all(saver: Saver, op: Op) -> Iterator[Any]:
    return answers.listings(saver, op)


@langgraph.read(
    native.channel_history,
    channels=arguments.CHANNELS,
    id=Optional(ID),
    checks=properties.DELTA,
    observe=answers.observe_history,
    audit="thorough",
    overlaps="free",
)
def get_delta_channel_history(
    saver: Saver, thread: str, channels: list[str], ns: str = "", id: str | None = None
) -> Iterator[Any]:
    def history(of: str | None) -> Any:
        return {c: reading.channel_history(saver, place, of, c) for c in channels}

    place = Place(thread, ns)
    yield history(id)
    for late in (each for each in saver[place] if each.is_late and id is None):
        yield properties.NEWEST_BY_ID.broken_by(history(late.id))


def _part_of_a_deletion(saver: Saver, thread: str) -> Iterator[Any]:
    """The checkpoints may have gone without their writes, or the writes alone."""
    gone = threads.delete(saver, [thread])
    yield saver
    yield BATCH_IS_WHOLE.broken_by(attrs.evolve(gone, writes=saver.writes))
    yield BATCH_IS_WHOLE.broken_by(attrs.evolve(saver, writes=gone.writes))


@langgraph.write(
    native.delete_thread,
    key=["thread"],
    checks=properties.DELETE,
    partial=_part_of_a_deletion,
    **_ON_A_WHOLE_THREAD,
)
def delete_thread(saver: Saver, thread: str) -> Results:
    yield None, threads.delete(saver, [thread])


@langgraph.read(
    native.values_left_behind, key=[], needs="delete_thread", audit="never", generated=False
)
def values_left_behind(saver: Saver) -> Iterator[Any]:
    yield {}
    yield properties.ERASES.broken_by({"messages": ["secret"]})


@langgraph.read(
    javascript.put_lossy,
    key=[],
    value=arguments.LOSSY,
    to=OneOf("checkpoint", "write"),
    checks=properties.LOSSY,
    audit="never",
    generated=False,
)
def put_lossy(saver: Saver) -> Iterator[Any]:
    """The call uses a thread of its own, and answers what is left of the data beside the value."""
    yield {"text": "kept"}


@langgraph.write(
    native.copy_thread, key=["thread"], to=New(THREAD), checks=properties.COPY, **_ON_A_WHOLE_THREAD
)
def copy_thread(saver: Saver, thread: str, to: str) -> Results:
    return _leaving(threads.copy(saver, thread, to))


_PRUNING: Any = {
    "strategy": Optional(OneOf("delete", "keep_latest")),
    "checks": properties.PRUNE,
    **_ON_A_WHOLE_THREAD,
}


def _pruned(saver: Saver, names: list[str], strategy: str | None) -> Results:
    if strategy == "delete":
        return _leaving([threads.delete(saver, names)])
    return _leaving(threads.keep_latest(saver, names))


@langgraph.write(native.prune, key=["thread"], **_PRUNING)
def prune(saver: Saver, thread: str, strategy: str | None = None) -> Results:
    return _pruned(saver, [thread], strategy)


@langgraph.write(
    native.prune_many, key=[], threads=ListOf(THREAD), needs="prune", generated=False, **_PRUNING
)
def prune_many(saver: Saver, op: Op, strategy: str | None = None) -> Results:
    return _pruned(saver, op["threads"], strategy)


@langgraph.write(
    native.delete_for_runs,
    key=[],
    runs=OneOf(["run-1"], ["run-2"], ["run-2", "run-10"], []),
    checks=properties.RUNS,
    **_ON_A_WHOLE_THREAD,
)
def delete_for_runs(saver: Saver, runs: list[str]) -> Results:
    return _leaving(threads.delete_runs(saver, runs))


@langgraph.write(
    graphs.run_graph,
    key=[],
    graph=OneOf(*graphs.NAMES),
    do=OneOf(*graphs.ACTIONS),
    text=Optional(Text()),
    back=Optional(Int(0, 100)),
    inside=Optional(True),
    durability=Optional(OneOf("sync", "async", "exit")),
    checks=properties.GRAPH,
    observe=reference.unless_pruned,
    generated=False,
    **_ON_A_WHOLE_THREAD,
)
def run_graph(saver: Saver, op: Op) -> Results:
    calls = reference.calls_up_to(saver, op)
    after = attrs.evolve(saver, graph_calls=(*saver.graph_calls, calls[-1]))
    yield reference.unless_pruned(saver, reference.answer_to_last(calls), op), after


add_examples(langgraph)
