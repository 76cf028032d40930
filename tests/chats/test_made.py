"""What a store makes, in a declared contract: the manual's tree, and timestamps."""

import dataclasses
import datetime

import pytest

from sessioncheck.core.steps import on
from sessioncheck.spec import Contract, Id, ListOf, Made, Method, Param, Text, bind
from sessioncheck.targets.loading import load, on_server
from tests.chats import trees
from tests.chats.trees import tree
from tests.hunting import at_minimums, bound, first_failure, result_of, script_of, violated
from tests.language.scripts import run_script
from tests.manual.pages import ROOT, blocks

START, THREAD = {"op": "start", "chat": "chat1"}, {"op": "thread", "chat": "chat1"}
SAY = {"op": "say", "chat": "chat1", "text": "a", "id": "msg1"}


def test_the_manual_shows_the_examples_binding_and_that_is_short():
    shown = blocks("docs/chat-store.md", "python")[0]
    assert shown == (ROOT / "examples/chat_store/binding.py").read_text("utf-8")
    assert len(list(filter(None, shown.splitlines()))) <= 12


def test_a_correct_tree_passes(shard):
    assert at_minimums(trees.Tree, tree, shard=shard).findings == []


@pytest.mark.parametrize(
    ("store", "name"),
    [
        (trees.EditsInPlace, "branches"),
        (trees.EditsAnyChats, "branches"),
        (trees.OrdersByTime, "survives-clock"),
    ],
)
def test_the_minimum_catches_a_broken_tree(store, name):
    assert first_failure(store, tree, "sequential").violation.property.name == name


@pytest.mark.long
def test_the_minimum_catches_an_edit_in_two_commits_on_postgresql(server_of):
    target = on_server(load(trees.EditsInTwoCommits), server_of("postgres"))
    assert first_failure(target, tree, "network").violation.property.name == "failure-is-atomic"


def test_an_id_whose_reply_was_lost_is_known_by_its_place(server_of):
    subject = bound(on_server(load(trees.Tree), server_of("postgres")), tree)
    requests = len(result_of(subject, [START, SAY | {"dry_run": True}]).calls)
    for nth in (requests - 1, requests):  # the commit is last, unless its goodbye was counted
        lost = SAY | {"fault": {"call": "request", "nth": nth, "error": "lost-reply"}}
        assert violated(subject, [START, lost, on("B", THREAD), SAY, THREAD]) == []


AT = Made("at", unique=False)
log = Contract("log", key={"log": Id()}, initial=())


@log.write(Method("write", "log", "line"), line=Text(), at=AT, makes="at")
def write(lines, line, at):
    yield at, (*lines, {"line": line, "at": at})


@log.read(Method("read", "log"), answers=ListOf({"line": Text(), "at": AT}))
def read(lines):
    yield list(lines)


class Log:
    """Two lines at a time have the same timestamp."""

    def __init__(self, directory):
        self.lines = {}

    def write(self, log, line):
        lines = self.lines.setdefault(log, [])
        lines.append((line, datetime.datetime(2030, 1, 1, 0, 0, 0, len(lines) // 2)))
        return lines[-1][1]

    def read(self, log):
        return list(self.lines.get(log, []))


class DropsMicroseconds(Log):
    def read(self, log):
        return [(line, at.replace(microsecond=0)) for line, at in super().read(log)]


def test_timestamps_may_be_equal_but_must_come_back():
    steps = [*(write(line="a", at=f"at{n}") for n in (1, 2, 3)), read()]
    assert violated(bound(Log, log, volatile=True), steps) == []
    assert violated(bound(DropsMicroseconds, log, volatile=True), steps) == [
        "agrees-with-the-model"
    ]


@dataclasses.dataclass
class Note:
    id: str
    text: str


def note_of(message):
    return Note(**message)


NOTES = bind(
    "history",
    name="notes",
    like={"id": "note-{n}", "text": Text()},
    add=Method("add", Param("tenant", "t"), "session", Param("note", note_of)),
    get=Method("get", "session"),
)


class Notes:
    def __init__(self, directory):
        self.notes = {}

    def add(self, tenant, session, note):
        assert tenant == "t"
        assert self.notes.setdefault(note.id, new := (session, note.text)) is new, "its id is taken"

    def get(self, session):
        return [Note(id, text) for id, (held, text) in list(self.notes.items()) if held == session]


class NewestFirst(Notes):
    def get(self, session):
        return super().get(session)[::-1]


def test_a_numbered_text_never_repeats_and_a_param_may_be_a_constant_or_an_object():
    report = at_minimums(Notes, NOTES, volatile=True, only=["sequential", "exhaustive"])
    assert [finding.violation for finding in report.findings] == []


def test_a_script_builds_the_object_of_a_param():
    found = first_failure(NewestFirst, NOTES, "sequential", volatile=True).violation
    script = script_of(found, bound(NewestFirst, NOTES, volatile=True))
    assert "AssertionError" in run_script(script).stderr
    assert run_script(script.replace("NewestFirst", "Notes")).returncode == 0
