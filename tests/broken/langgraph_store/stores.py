"""Faults of a sync and async `BaseStore` in SQLite."""

from langgraph.store.base import (
    ListNamespacesOp,
    PutOp,
)

from tests.broken.catalogue import broken
from tests.correct.langgraph.store import ORDERINGS, TableStore, page, place


@broken("items-are-separate")
class PrefixAsText(TableStore):
    """A search compares joined namespaces, so the prefix `("user1",)` finds `("user10",)`."""

    def is_under(self, namespace, prefix):
        return ".".join(namespace).startswith(".".join(prefix))


@broken("paging")
class PageBeforeFilter(TableStore):
    """A search applies its offset and limit before its filter."""

    def run_search(self, db, op):
        found = super().run_search(db, op._replace(filter=None))
        return [item for item in found if self.matches(item.value, op.filter or {})]


@broken("put-get")
class PutMerges(TableStore):
    """A put merges into the old value, so fields that were removed stay."""

    def run_put(self, db, op):
        if op.value is not None and (old := self.run_get(db, op)):
            op = op._replace(value={**old.value, **op.value})
        super().run_put(db, op)


@broken("put-get")
class EmptyValueDeletes(TableStore):
    """Putting `{}` is taken for a delete."""

    def run_put(self, db, op):
        super().run_put(db, op._replace(value=op.value or None))


@broken("filter")
class NumbersComparedAsText(TableStore):
    """Range filters compare text, so 10 is less than 9."""

    def compare(self, name, value, bound):
        if name in ORDERINGS and value is not None:
            value, bound = str(value), str(bound)
        return super().compare(name, value, bound)


@broken("paging")
class DepthAfterPaging(TableStore):
    """Namespaces are paged before `max_depth` merges them, so pages are short and overlap."""

    def run_list(self, db, op):
        return sorted({name[: op.max_depth] for name in page(self.namespaces(db, op), op)})


@broken("items-are-separate")
class DeleteReachesChildren(TableStore):
    """A delete also removes the same key from every namespace below."""

    def run_put(self, db, op):
        super().run_put(db, op)
        if op.value is None:
            for name in self.namespaces(db, ListNamespacesOp()):
                if self.is_under(name, op.namespace):
                    super().run_put(db, op._replace(namespace=name))


@broken("batch")
class FirstPutInBatchWins(TableStore):
    """Of several puts to one key in a batch, the first is kept instead of the last."""

    def batch(self, ops):
        first = {}
        return super().batch(
            [first.setdefault(place(op), op) if isinstance(op, PutOp) else op for op in ops]
        )


@broken("delete")
class DeletesNothing(TableStore):
    """A put of None is passed over."""

    def run_put(self, db, op):
        if op.value is not None:
            super().run_put(db, op)


@broken("search")
class SearchesOneLevel(TableStore):
    """A search does not look below its own namespace."""

    def is_under(self, namespace, prefix):
        return namespace == tuple(prefix)


@broken("list-namespaces")
class IgnoresMaxDepth(TableStore):
    """Namespaces are listed whole."""

    def run_list(self, db, op):
        return super().run_list(db, op._replace(max_depth=None))
