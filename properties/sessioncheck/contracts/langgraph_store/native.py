"""The calls on a `BaseStore`."""

import copy
import functools
from collections.abc import Callable
from typing import Any

#: The size of a page, unless a step names another.
WHOLE = 2000


def labels(namespace: str) -> tuple[str, ...]:
    return tuple(namespace.split("."))


def shown(item: Any) -> Any:
    if item is None:
        return None
    value = copy.deepcopy(item.value)
    return {"namespace": _dotted(item.namespace), "key": item.key, "value": value}


def _dotted(namespace: Any) -> str:
    return ".".join(namespace) if isinstance(namespace, tuple | list) else repr(namespace)


def _in_order(items: Any) -> Any:
    return sorted(map(shown, items), key=lambda item: (item["namespace"], str(item["key"])))


def get(store: Any, namespace: str, key: str, scribble: bool = False) -> Any:
    answer = shown(item := store.get(labels(namespace), key))
    if scribble and item:
        item.value.clear()
    return answer


def search(
    store: Any,
    namespace: str,
    depth: int | None = None,
    filter: Any = None,
    page: int = WHOLE,
    scribble: bool = False,
) -> Any:
    """Below the first `depth` labels of the namespace."""
    ask = functools.partial(store.search, labels(namespace)[:depth], filter=filter)
    if isinstance(items := _every_page(ask, page), str):
        return items
    answer = _in_order(items)
    if scribble:
        for item in items:
            item.value.clear()
    return answer


def list_namespaces(
    store: Any, prefix: str = "", suffix: str = "", max_depth: int | None = None, page: int = WHOLE
) -> Any:
    ask = functools.partial(
        store.list_namespaces,
        prefix=labels(prefix) if prefix else None,
        suffix=labels(suffix) if suffix else None,
        max_depth=max_depth,
    )
    found = _every_page(ask, page)
    return found if isinstance(found, str) else sorted(map(_dotted, found))


def _every_page(ask: Callable[..., Any], limit: int) -> Any:
    """Reads pages up to one that is not full. From the fourth on, each doubles in size."""
    found: list[Any] = []
    for number in range(16):
        page = ask(limit=limit, offset=len(found))
        if len(page) > limit:
            return f"a page of {len(page)} for a limit of {limit}"
        found += page
        if len(page) < limit or not page:
            break
        if number >= 2:
            limit *= 2
    return found


def batch(store: Any, namespace: str, ops: list[Any]) -> Any:
    from langgraph.store.base import GetOp, PutOp, SearchOp

    def as_op(op: Any) -> Any:
        where = labels(namespace + op.get("below", ""))
        if "get" in op:
            return GetOp(where, op["get"])
        if "search" in op:
            return SearchOp(where, op["search"] or None, limit=WHOLE)
        return PutOp(where, op.get("put") or op["delete"], op.get("value"))

    results = store.batch([as_op(op) for op in ops])
    return [_in_order(each) if isinstance(each, list) else shown(each) for each in results]
