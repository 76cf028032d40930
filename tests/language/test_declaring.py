"""Contracts of many shapes: each passes a correct store, and finds the bug in a broken one."""

import dataclasses
import threading

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import run_state_machine_as_test

import sessioncheck
from sessioncheck.spec import (
    Batch,
    Binding,
    Codec,
    Contract,
    Count,
    Error,
    From,
    Id,
    Int,
    Json,
    Method,
    OneOf,
    Optional,
    Property,
    Ref,
    Text,
    bind,
    extend,
)
from tests.correct.openai import MemorySession
from tests.hunting import at_minimums, bound


def atomic(cls):
    for name, method in list(vars(cls).items()):
        if callable(method) and not name.startswith("_"):
            setattr(cls, name, locked(method))
    return cls


def locked(method, lock=threading.RLock()):  # noqa: B008 (one for all)
    def call(*arguments, **options):
        with lock:
            return method(*arguments, **options)

    return call


# No key at all, and an operation with the name of a member of the state machine.

counter = Contract("counter", initial=0)


@counter.write(Method("add", "n"), n=From(st.integers(0, 9), edges=[1, 0, 9]))
def store(total, n):
    yield total + n, total + n


@counter.read(Method("total"))
def total(total):
    yield total


@atomic
class Counter:
    def __init__(self, directory):
        self.sum = 0

    def add(self, n):
        self.sum += n
        return self.sum

    def total(self):
        return self.sum


class WrapsAround(Counter):
    def total(self):
        return self.sum % 100


# A key of two parts, with a listing and a delete that take only the first.

files = Contract("files", key={"user": Id("u{n}"), "name": Id("f{n}")}, initial=None)
WIPE = Property("wipe", "Wiping removes one user's files.")


@files.write(Method("put", "user", "name", "value"), value={"body": Json()})
def put(held, value):
    yield None, value


@files.read(Method("get", "user", "name"))
def get(held):
    yield held


@files.read(Method("names", "user"), key=["user"], observe=lambda _, names: sorted(names))
def names(every, user):
    yield sorted(name for (owner, name), held in every.items() if owner == user and held)


@files.write(Method("wipe", "user"), key=["user"], checks=WIPE)
def wipe(every, user):
    yield None, {key: held for key, held in every.items() if key[0] != user}


@atomic
class Files:
    def __init__(self, directory):
        self.held = {}

    def put(self, user, name, value):
        self.held[user, name] = value

    def get(self, user, name):
        return self.held.get((user, name))

    def names(self, user):
        return [name for owner, name in self.held if owner == user]

    def wipe(self, user):
        self.held = {key: value for key, value in self.held.items() if key[0] != user}


class WipesByPrefix(Files):
    def wipe(self, user):
        self.held = {key: v for key, v in self.held.items() if not key[0].startswith(user)}


# Things that must be made first, rows that are named by their own ids, and paging.

threads = Contract(
    "threads",
    key={"thread": Id()},
    initial=None,
    binding=Binding(errors={KeyError: "missing", FileExistsError: "exists"}),
)
ROW = {"id": "row-{n}", "text": Text()}
PAGING = Property("paging", "A page starts after its offset.")


@threads.write(Method("create", "thread"))
def create(rows):
    yield (None, ()) if rows is None else (Error("exists"), rows)


@threads.write(Method("extend", "thread", "rows"), rows=Batch(ROW))
def extend_thread(held, rows):
    yield (Error("missing"), held) if held is None else (None, (*held, *rows))


@threads.read(
    Method("page", "thread", after="after"),
    after_=Optional(Count(near=lambda rows: len(rows or ()), checks=PAGING)),
)
def page(rows, after=0):
    yield Error("missing") if rows is None else list(rows[after:])


@threads.write(
    Method("remove", "thread", "id"),
    id=Ref(lambda rows: [row["id"] for row in rows or ()], otherwise="row-{n}"),
)
def remove(rows, id):
    if rows is None:
        yield Error("missing"), rows
    else:
        yield None, tuple(row for row in rows if row["id"] != id)


@atomic
class Threads:
    def __init__(self, directory):
        self.rows = {}

    def create(self, thread):
        if thread in self.rows:
            raise FileExistsError(thread)
        self.rows[thread] = []

    def extend(self, thread, rows):
        self.rows[thread] += rows

    def page(self, thread, after=0):
        return self.rows[thread][after:]

    def remove(self, thread, id):
        self.rows[thread] = [row for row in self.rows[thread] if row["id"] != id]


class PagesFromOne(Threads):
    def page(self, thread, after=0):
        return super().page(thread, max(after - 1, 0))


# Bound: async, one object for each session, and messages of its own class.


@dataclasses.dataclass
class Turn:
    author: str
    tokens: int
    note: str | None = None


def to_turn(data):
    return Turn(data["author"], data["tokens"], data["note"])


turns = bind(
    "history",
    name="turns",
    like={"author": Text(), "tokens": Int(0), "note": OneOf(None, Text())},
    values=Codec(to_turn, dataclasses.asdict),
    add_many=Method("record", turns="messages"),
    get=Method("recent", n="limit"),
    pop=Method("undo"),
)


class Turns:
    def __init__(self, directory, session):
        self.turns = []

    async def record(self, turns):
        self.turns += turns
        return len(self.turns)

    async def recent(self, n=None):
        return self.turns[:] if n is None else self.turns[max(len(self.turns) - n, 0) :]

    async def undo(self):
        return self.turns.pop() if self.turns else None


class KeepsTheOldest(Turns):
    async def recent(self, n=None):
        return self.turns[:n]


# Bound: a single history that is saved whole, through functions.

whole = bind(
    "history",
    name="whole",
    factory_takes=[],
    replace=lambda file, messages: file.save({"messages": messages}),
    get=lambda file: file.load()["messages"],
)


class Document:
    def __init__(self, directory):
        self.document = {"messages": []}

    def save(self, document):
        self.document = document
        return "saved"

    def load(self):
        return self.document


class SavesNothingEmpty(Document):
    def save(self, document):
        self.document = document if document["messages"] else self.document


CASES = [
    (counter, Counter, WrapsAround, "agrees-with-the-model"),
    (files, Files, WipesByPrefix, "wipe"),
    (threads, Threads, PagesFromOne, "paging"),
    (turns, Turns, KeepsTheOldest, "limit"),
    (whole, Document, SavesNothingEmpty, "replace"),
]
each_case = pytest.mark.parametrize(
    ("contract", "correct", "broken", "name"), CASES, ids=[case[0].name for case in CASES]
)


def first_must(store, contract, **options):
    def is_must(finding):
        return finding.violation.property.level == "must"

    report = at_minimums(store, contract, only=["sequential"], stop_at=is_must, **options)
    return next(filter(is_must, report.findings)).violation.property.name


@each_case
def test_the_broken_store_is_caught(contract, correct, broken, name):
    assert first_must(broken, contract, volatile=True) == name


@pytest.mark.long
@each_case
def test_the_correct_store_passes(contract, correct, broken, name):
    report = at_minimums(correct, contract, volatile=True)
    assert report.exit_status == 0, [finding.violation for finding in report.findings]


@pytest.mark.long
@each_case
def test_its_state_machine_passes(contract, correct, broken, name):
    machine = sessioncheck.machine(correct, contract, volatile=True)
    run_state_machine_as_test(
        machine, settings=settings(max_examples=5, database=None, deadline=None)
    )


def test_what_is_not_bound_is_skipped():
    assert set(bound(Document, whole, volatile=True).traits.lacks) == {
        *("add", "add_many", "pop", "clear", "sessions", "get limit")
    }


def test_an_invariant_can_be_added_to_a_built_in_contract_and_leaves_that_alone():
    mine = extend("openai")

    @mine.invariant("short", "No history has over 100 items.")
    async def is_short(session):
        assert len(await session.get_items()) <= 100

    assert first_must(MemorySession, mine) == "short"
    assert "short" not in [
        listed.name for listed in bound(MemorySession, "openai").model.properties
    ]
