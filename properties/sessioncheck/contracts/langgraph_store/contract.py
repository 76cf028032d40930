"""The declaration, over the model in `sessionspec.langgraph.store`."""

import itertools
from collections.abc import Iterator
from typing import Any

from sessioncheck.contracts.langgraph_store import arguments, native
from sessioncheck.contracts.langgraph_store.arguments import FILTERS, SCORES, SEPARATE, TOPICS
from sessioncheck.spec import (
    BATCH_IS_WHOLE,
    JSONB,
    Batch,
    Binding,
    Codec,
    Contract,
    Error,
    Method,
    OneOf,
    Op,
    Optional,
    Property,
    Trace,
)
from sessionspec.langgraph import store as model
from sessionspec.langgraph.store import Items

_ASSUMED = "what callers commonly assume"
_MAX_PREFIXES = 20

PUT_GET = Property("put-get", "An item comes back as it was last put.", "BaseStore.put")
DELETE = Property("delete", "Deleting removes that item alone.", "BaseStore.delete")
SEARCH = Property(
    "search", "A search finds each item whose namespace starts with its labels.", "SearchOp"
)
NAMESPACES = Property(
    "list-namespaces",
    "A listing has each namespace that matches, cut to `max_depth`, once.",
    "ListNamespacesOp",
)
FILTER = Property("filter", "A filter keeps the items that meet all of it.", "SearchOp.filter")
PAGING = Property(
    "paging",
    "No page is longer than its limit, and together they hold all once.",
    "SearchOp.offset",
)
BATCH = Property(
    "batch", "A batch answers in order, and its last write to an item stays.", "BaseStore.batch"
)
WRITTEN = Property(
    "namespaces-were-written", "Only a write makes a namespace.", _ASSUMED, "implied"
)


def _outcome_of(error: Exception, op: Op) -> Any:
    compares = any(isinstance(wanted, dict) for wanted in op.get("filter", {}).values())
    return {"error": "incomparable"} if compares else None


def _name_failure(calls: Trace, state: Items, found: Any) -> str | None:
    """So many items take several pages, though the step names none. Here none was lost or added."""
    is_paged = calls[-1]["op"] == "search" and len(state.values) > native.WHOLE
    return PAGING.name if is_paged and found.kind == "changed" else None


CONTRACT = store = Contract(
    "langgraph-store",
    key={"namespace": arguments.NAMESPACE, "key": arguments.KEY},
    initial=Items(),
    resends=True,
    shared=True,
    properties=[
        *(PUT_GET, DELETE, SEARCH, NAMESPACES, SEPARATE, BATCH, FILTER, PAGING),
        *(WRITTEN, BATCH_IS_WHOLE),
    ],
    name_failure=_name_failure,
    tolerates=JSONB,
    binding=Binding(
        methods=[Method(n, twin=f"a{n}") for n in ("get", "search", "list_namespaces", "batch")],
        codecs={"namespace": Codec(to_native=native.labels)},
        errors={TypeError: _outcome_of, KeyError: _outcome_of},
        imports=["langgraph.store.base"],
    ),
)
_PAGE = Optional(OneOf(2, 1, 10, 0, checks=PAGING))


@store.write(
    Method("put", "namespace", "key", "value", index="index", twin="aput"),
    value=arguments.VALUE,
    index=Optional(False),
)
def put(items: Items, namespace: str, key: str, value: Any) -> Iterator[Any]:
    yield None, model.put(items, {(namespace, key): value})


@store.read(native.get)
def get(items: Items, namespace: str, key: str) -> Iterator[Any]:
    yield model.get(items, (namespace, key))


@store.write(Method("delete", "namespace", "key", twin="adelete"), checks=DELETE)
def delete(items: Items, namespace: str, key: str) -> Iterator[Any]:
    yield None, model.put(items, {(namespace, key): None})


def _decided(items: Items, found: Any, filter: Any = None) -> Any:
    """Without the items that lack a field which the filter compares."""
    return [item for item in found if not model.is_left_open(item["value"], filter or {})]


@store.read(
    native.search,
    key=["namespace"],
    depth=Optional(OneOf(1, 0)),
    filter=Optional(OneOf(*FILTERS, checks=FILTER)),
    page=_PAGE,
    checks=SEARCH,
    observe=_decided,
    overlaps="free",
)
def search(items: Items, op: Op, namespace: str, depth: int | None = None) -> Iterator[Any]:
    prefix, wanted = namespace.split(".")[:depth], op.get("filter", {})
    yield [] if op.get("page") == 0 else model.search(items, prefix, wanted)
    if any(model.is_left_open(item["value"], wanted) for item in model.search(items, prefix, {})):
        yield Error("incomparable")


def _listed(names: Any, op: Op) -> set[str]:
    return model.namespaces(names, op.get("prefix", ""), op.get("suffix", ""), op.get("max_depth"))


def _holding_items(items: Items, listing: Any, op: Op) -> Any:
    emptied = _listed(items.named, op) - _listed({name for name, _ in items.values}, op)
    return [name for name in listing if name not in emptied] if type(listing) is list else listing


def _has_unwritten_ones(expected: Any, actual: Any, op: Op) -> bool:
    """Nothing is missing or doubled, and the others match what was asked."""
    extra = set(actual) - set(expected)
    is_cut = "max_depth" in op and ("suffix" in op or "prefix" in op)  # which hides what matched
    return sorted([*expected, *extra]) == actual and (is_cut or _listed(extra, op) == extra)


@store.read(
    native.list_namespaces,
    key=[],
    prefix=Optional(arguments.PREFIX),
    suffix=Optional(arguments.SUFFIX),
    max_depth=Optional(OneOf(1, 2, 3)),
    page=_PAGE,
    checks=NAMESPACES,
    observe=_holding_items,
    tolerates={WRITTEN: _has_unwritten_ones},
    overlaps="free",
)
def list_namespaces(items: Items, op: Op) -> Iterator[Any]:
    yield [] if op.get("page") == 0 else sorted(_listed({name for name, _ in items.values}, op))


def _after(items: Items, namespace: str, ops: list[Any]) -> Items:
    writes = (op for op in ops if "put" in op or "delete" in op)
    return model.put(items, {_key(namespace, op): op.get("value") for op in writes})


def _key(namespace: str, op: Any) -> model.Key:
    return namespace + op.get("below", ""), op.get("put") or op.get("delete") or op.get("get")


def _answers(items: Items, namespace: str, ops: list[Any], at: int) -> Iterator[Any]:
    """A read may run in its place, or before or after all the batch's writes."""
    op, key = ops[at], _key(namespace, ops[at])
    if "get" not in op and "search" not in op:
        yield None
        return
    for seen in (_after(items, namespace, done) for done in (ops[:at], [], ops)):
        if "get" in op:
            yield model.get(seen, key)
        else:
            yield model.search(seen, key[0].split("."), op["search"])


def _in_their_places(items: Items, results: Any, namespace: str, ops: list[Any]) -> Any:
    if len(results) != len(ops):
        return results
    allowed = (list(_answers(items, namespace, ops, at)) for at in range(len(ops)))
    return [
        answers[0]
        if any(alike(answer, result) for answer in answers for alike in JSONB.values())
        else result
        for answers, result in zip(allowed, results, strict=True)
    ]


def _part_of_a_batch(items: Items, namespace: str, ops: list[Any]) -> Iterator[Any]:
    yield items
    deletions = [op for op in ops if "delete" in op]
    for part in (deletions, *(ops[:n] for n in range(1, min(len(ops), _MAX_PREFIXES)))):
        yield BATCH_IS_WHOLE.broken_by(_after(items, namespace, part))


@store.write(
    native.batch,
    key=["namespace"],
    ops=Batch(arguments.OP, atomic=True),
    checks=BATCH,
    observe=_in_their_places,
    partial=_part_of_a_batch,
    overlaps="never",
)
def batch(items: Items, namespace: str, ops: list[Any]) -> Iterator[Any]:
    results = [next(_answers(items, namespace, ops, at)) for at in range(len(ops))]
    yield results, _after(items, namespace, ops)


def _examples() -> Iterator[Trace]:
    """Filters and listings show their faults only among many different items."""
    pairs = enumerate(zip(SCORES * 2, TOPICS + TOPICS[::-1], strict=True))
    varied = [
        put(key=f"k{n}", value={"text": "t", "score": score, "topic": topic, "done": n % 3 == 0})
        for n, (score, topic) in pairs
    ]
    yield [*varied, *(search(filter=f, **page) for f in FILTERS for page in ({}, {"page": 1}))]
    names = [
        "a",
        "a.b",
        "a.b.c",
        "a.b.d",
        "a.bc",
        "ab.b",
        "a_.b",
        "A.b",
        "b.a.b",
        "b.ab",
        "a.c.c.c",
    ]
    tree = [put(namespace=name, value=varied[0]["value"]) for name in names]
    patterns = ("a", "b", "a.b", "a_", "*.b", "a.*", "a.*.c", "*.*.*")
    asked = itertools.product(("prefix", "suffix"), patterns, ({}, {"max_depth": 2, "page": 1}))
    yield [
        *tree,
        *(list_namespaces(**{end: pattern}, **more) for end, pattern, more in asked),
        *(list_namespaces(max_depth=depth, page=2) for depth in (1, 2, 3)),
        list_namespaces(prefix="a", suffix="c"),
        list_namespaces(prefix="a.b", suffix="a.b"),
        *(search(namespace=name) for name in names),
    ]
    one, two = ({"put": "k1", "value": each["value"]} for each in varied[:2])
    gone, look = {"delete": "k1"}, {"get": "k1"}
    below = {"below": ".more"}
    reads = [{"get": "k2"}, {"search": {}}, look | below, look, {"get": "k2"}, look]
    for ops in ([one, two], [one, gone], [gone, two], [two, gone, one], [one, two | below]):
        yield [*varied[1:3], batch(ops=[look, *ops, look]), batch(ops=reads), get(), search()]


store.examples(_examples)
