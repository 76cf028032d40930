"""A finding is not blamed on a fault or an odd value that it does not need."""

import json

from sessioncheck.engine.worker import Worker
from sessioncheck.search.shrink import shrink
from tests.broken.catalogue import subjects
from tests.correct.openai import FileSession, MemorySession
from tests.hunting import bound, hunt


def add(text, session="s1"):
    return {"op": "add_items", "session": session, "items": [{"role": "user", "content": text}]}


def get(session="s1"):
    return {"op": "get_items", "session": session}


class SpoilsAnOnlyItem(FileSession):
    def items(self):
        items = super().items()
        return [items[0] | {"content": "spoilt"}] if len(items) == 1 else items


def test_a_failed_call_that_left_nothing_is_dropped_first():
    failed = add("a") | {"fault": {"call": "write", "nth": 1, "error": "ENOSPC"}}
    steps = [*(add("x", "s2") for _ in range(20)), failed, add("b"), get()]
    with Worker(bound(SpoilsAnOnlyItem, "openai", promises="faults"), 5) as worker:
        [found] = worker.run(steps).violations
        ran, run = [], worker.run
        worker.run = lambda steps, timeout=None: ran.append(steps) or run(steps, timeout)
        shrunk = shrink(worker, found)
    assert not any(failed in candidate for candidate in ran)
    assert found.property.name == "failure-is-atomic"
    assert shrunk.property.name == "items-unaltered"


class CannotReadItsItems(MemorySession):
    async def get_items(self, limit=None):
        if await super().get_items(limit):
            raise TypeError("bytes")
        return []


def test_an_error_on_an_odd_id_is_not_taken_for_a_refusal_of_that_id():
    odd = "a\0b"
    with Worker(bound(CannotReadItsItems, "openai"), 5) as worker:
        [found] = worker.run([add("a", odd), get(odd)]).violations
        shrunk = shrink(worker, found)
    assert (found.difference.kind, shrunk.difference.kind) == ("refused", "TypeError")
    assert shrunk.steps[-1] == get()


def test_two_values_that_differ_only_in_key_order_shrink_together():
    [subject] = [s for s in subjects("segments") if s.name == "KeepsTheCallersKeyOrder"]
    first, second, _ = hunt(subject).violation.steps
    assert first["entry"] == second["entry"]
    assert len(json.dumps(first["entry"])) < 200
