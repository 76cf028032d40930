"""The declaration, over the model in `sessionspec.langgraph`."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import attrs

from sessioncheck.contracts.langgraph import (
    arguments,
    chatting,
    graphs,
    javascript,
    methods,
    native,
    properties,
    release,
)
from sessioncheck.contracts.langgraph.arguments import FILTER, ID, NAMESPACE, THREAD
from sessioncheck.contracts.langgraph.examples import add_examples
from sessioncheck.contracts.langgraph.objects import with_our_classes
from sessioncheck.contracts.langgraph.reference import on_the_model
from sessioncheck.spec import (
    BATCH_IS_WHOLE,
    Batch,
    Binding,
    Contract,
    Count,
    Error,
    Int,
    ListOf,
    New,
    OneOf,
    Op,
    Optional,
    OrAll,
    Text,
    same,
    same_but_for_zeros,
)
from sessioncheck.spec.dependent import Undrawn
from sessioncheck.spec.languages import LANGUAGES
from sessionspec.langgraph import reading, threads, writing
from sessionspec.langgraph.values import Place, Saver
from sessionspec.langgraph.writing import Results
from sessionspec.values import Entry, Weaker

Details: TypeAlias = Mapping[str, Any]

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
#: Real savers do these in several statements, and LangGraph never overlaps them with a run.
_ON_A_WHOLE_THREAD: Any = {"overlaps": "never", "cancellable": False}
_OF_A_CHECKPOINT = ("values", "emptied", "metadata", "ts", "source", "parents", "from_config")
_TORN = {"part_of_a_batch": True}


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


def _in_order(found: Any, details: Details) -> Any:
    """With the writes as the model has them, if the release leaves their order open."""
    if details["orders_writes"] or found is None:
        return found
    return found | {"pending_writes": reading.by_task(found["pending_writes"])}


def _settled(saver: Saver, found: Any, alongside: Sequence[Op] = ()) -> Any:
    """Without the writes of tasks that are under way. A saver may read those at another moment."""
    batches = [other for other in alongside if other["op"] == "put_writes"]
    if not batches or found is None:
        return found
    busy = [batch["task"] for batch in batches]
    settled = found | {"pending_writes": [w for w in found["pending_writes"] if w[0] not in busy]}
    return settled | _TORN if any(_has_part_of(batch, found) for batch in batches) else settled


def _has_part_of(batch: Op, found: Any) -> bool:
    sent = [[batch["task"], write["channel"], write["value"]] for write in batch["writes"]]
    seen = [write for write in found["pending_writes"] if write[0] == batch["task"]]
    return 0 < len(seen) < len(sent) and seen == sent[: len(seen)]


def _observed(saver: Saver, found: Any, details: Details, alongside: Sequence[Op] = ()) -> Any:
    return _settled(saver, _in_order(found, details), alongside)


@langgraph.read(native.get_tuple, id=Optional(ID), observe=_observed)
def get_tuple(
    saver: Saver, thread: str, ns: str = "", id: str | None = None, alongside: Sequence[Op] = ()
) -> Iterator[Any]:
    newest, *weaker = reading.get_tuple(saver, Place(thread, ns), id)
    yield _settled(saver, newest, alongside)
    if newest and alongside:
        yield Weaker("batch-is-contiguous", _settled(saver, newest, alongside) | _TORN)
    for each in weaker:
        yield attrs.evolve(each, answer=_settled(saver, each.answer, alongside))


@langgraph.read(native.updated_channels, id=ID, audit="never", generated=False)
def updated_channels(saver: Saver, thread: str, id: str, ns: str = "") -> Iterator[Any]:
    return reading.updated_channels(saver, Place(thread, ns), id)


def _places(saver: Saver, op: Op) -> list[Place]:
    if "thread" not in op:
        return sorted(saver.checkpoints)
    ns = op.get("ns", "")
    return saver.places(op["thread"]) if ns is None else [Place(op["thread"], ns)]


def _matching(saver: Saver, op: Op) -> list[Any]:
    wanted = (op.get(name) for name in ("id", "before", "filter"))
    return reading.listing(saver, _places(saver, op), *wanted)


def _listings(saver: Saver, op: Op) -> Iterator[Any]:
    limit, weaker = op.get("limit"), properties.LIST_SCOPE.broken_by
    every = _matching(saver, op)
    yield every[:limit]
    if limit == 0:
        yield from (weaker(every), weaker(every[:1]))
    if "id" in op:
        yield weaker(_matching(saver, op | {"id": None})[: limit or None])
    if "thread" not in op or op.get("ns", "") is None:
        yield Error("unsupported")
        roots = [each for each in every if not each["ns"]][:limit]
        yield from map(weaker, (roots, [], Error("unforeseen")))


def _in_any_turn(saver: Saver, listing: Any, op: Op, details: Details) -> Any:
    """A limit may take the newest few of whichever namespaces and threads come first."""
    listing = [_in_order(each, details) for each in listing]
    if op.get("limit") is None:
        return listing
    every = _matching(saver, op)
    newest = []
    for place, group in itertools.groupby(listing, lambda each: (each["thread"], each["ns"])):
        newest += [each for each in every if (each["thread"], each["ns"]) == place][: len([*group])]
    is_right = len(listing) == len(every[: op["limit"]]) and same(newest, listing)
    return every[: op["limit"]] if is_right else listing


def _by_arrival(expected: Any, actual: Any, state: Saver, op: Op) -> bool:
    """The right checkpoints in another order, where some arrived after newer ones."""
    if not any(each.is_late for place in _places(state, op) for each in state[place]):
        return False
    stored = {(c["thread"], c["ns"], c["id"]): c for c in _matching(state, op | {"before": None})}
    is_whole = len(actual) == len(expected) or "before" in op
    return is_whole and all(same(stored.pop((c["thread"], c["ns"], c["id"])), c) for c in actual)


def _size(saver: Saver, op: Op) -> int:
    return sum(len(saver[place]) for place in _places(saver, op))


_LISTING: Any = {
    "checks": properties.LIST,
    "observe": _in_any_turn,
    "tolerates": {properties.NEWEST_BY_ID: _by_arrival},
    "overlaps": "free",
}


@langgraph.read(
    native.list_checkpoints,
    ns=OrAll(NAMESPACE),
    filter=Optional(FILTER),
    before=Optional(ID),
    limit=Optional(Count(near=_size)),
    id=Optional(ID),
    bare_before=Undrawn(True),
    **_LISTING,
)
def list_checkpoints(saver: Saver, op: Op) -> Iterator[Any]:
    return _listings(saver, op)


@langgraph.read(
    native.list_checkpoints,
    key=[],
    filter=Optional(FILTER),
    limit=Optional(Count(near=_size)),
    audit="thorough",
    generated=False,
    **_LISTING,
)
def list_all(saver: Saver, op: Op) -> Iterator[Any]:
    return _listings(saver, op)


def _as_ordered(saver: Saver, found: Any, op: Op, details: Details) -> Any:
    """The model's answer, if all that differs is an order of tasks that the release leaves open."""
    if details["orders_writes"]:
        return found

    def by_task(histories: Any) -> Any:
        return {
            c: each | {"writes": reading.by_task(each["writes"])} for c, each in histories.items()
        }

    place = Place(op["thread"], op.get("ns", ""))
    usual = {c: reading.channel_history(saver, place, op.get("id"), c) for c in op["channels"]}
    return usual if same(by_task(usual), by_task(found)) else found


@langgraph.read(
    native.channel_history,
    channels=arguments.CHANNELS,
    id=Optional(ID),
    checks=properties.DELTA,
    observe=_as_ordered,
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
    """It works in a thread of its own, and answers what is left of the data beside the value."""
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


def _graph_calls(saver: Saver, op: Op) -> tuple[Entry, ...]:
    """All those on the step's graph, up to the step itself."""
    call = {name: op[name] for name in graphs.ARGUMENTS if name in op}
    earlier = (each for each in saver.graph_calls if each.data["graph"] == op["graph"])
    return (*earlier, Entry(call))


def _unless_pruned(saver: Saver, answer: Any, op: Op) -> Any:
    """Pruning may keep any of the past, so what looks back after it is left open."""
    calls = [each.data for each in _graph_calls(saver, op)]
    since = itertools.dropwhile(lambda call: call["do"] != "prune", calls)
    return (
        None
        if any(call.keys() & {"back", "inside"} or call["do"] == "history" for call in since)
        else answer
    )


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
    observe=_unless_pruned,
    generated=False,
    **_ON_A_WHOLE_THREAD,
)
def run_graph(saver: Saver, op: Op) -> Results:
    calls = _graph_calls(saver, op)
    after = attrs.evolve(saver, graph_calls=(*saver.graph_calls, calls[-1]))
    yield _unless_pruned(saver, on_the_model(calls), op), after


add_examples(langgraph)
