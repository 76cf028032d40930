"""A finding names the lines of the store at which it was struck, and says what happened."""

import inspect

import pytest

from sessioncheck.core import defaults
from sessioncheck.core.steps import on
from sessioncheck.engine.worker import Worker
from sessioncheck.front.report import text
from sessioncheck.search.causes import grouped
from sessioncheck.search.findings import Finding
from sessioncheck.search.locating import located
from sessioncheck.targets.loading import load, on_server
from sessioncheck.world.relay import statement_in
from tests.broken.catalogue import subject
from tests.chats import stores, trees
from tests.chats.test_history import add, page, step
from tests.chats.test_made import SAY, START, THREAD
from tests.correct.openai import MemorySession
from tests.hunting import bound, hunt, result_of


def finding_of(checked, steps):
    with Worker(checked, defaults.TIMEOUT) as worker:
        violation = located(worker, worker.run(steps).violations[0])
    return Finding.of(violation, "sequential", checked)


def source_named_by(finding):
    return [line.text for place in finding.violation.places for line in place.lines]


@pytest.mark.parametrize(
    ("contract", "name", "event"),
    [
        ("segments", "AppendsInTwoWrites", "paused at"),
        ("segments", "SwallowsAFailedAppend", "the disk failed at"),
        ("segments", "TruncatesByRewriting", "at"),
        ("openai", "RetriesWhenCancelled", "the call was cancelled at"),
    ],
)
def test_a_line_of_the_faulty_class_is_named(contract, name, event):
    broken = subject(contract, name)
    finding = hunt(broken)
    source = inspect.getsource(broken.target.factory)
    assert any(line in source for line in source_named_by(finding))
    assert any(place.event.endswith(event) for place in finding.violation.places)


class LosesItsRowsInBetween(stores.Rows):
    def add(self, user, chat, role, content):
        rows = self.db.execute("DELETE FROM messages RETURNING *").fetchall()
        self.db.executemany("INSERT INTO messages VALUES (?, ?, ?, ?, ?)", rows)
        super().add(user, chat, role, content)


def test_a_kill_at_a_system_call_names_its_line_and_its_sql():
    checked = bound(LosesItsRowsInBetween, stores.CHATS)
    setup, victim = [step("create"), add("t1")], on("P", add("t2"))
    writes = result_of(checked, [*setup, victim | {"dry_run": True}]).calls.count("sys.write")
    for nth in range(1, writes + 1):
        kill = {"call": "sys.write", "nth": nth, "error": "SIGKILL"}
        steps = [*setup, victim | {"fault": kill}, page()]
        if result_of(checked, steps).violations:
            break
    finding = finding_of(checked, steps)
    [place] = finding.violation.places
    assert (place.event, place.lines[0].function) == ("the process was killed at", "add")
    assert "executemany" in place.lines[0].text
    assert place.statement.startswith("INSERT INTO messages")
    assert finding.headline == "After a kill in add, page lacks what step 2 stored."


def test_a_broken_connection_names_its_line_and_its_sql(server_of):
    target = on_server(load(trees.EditsInTwoCommits), server_of("postgres"))
    checked = bound(target, trees.tree)
    edit = {"op": "edit", "chat": "chat1", "old": "msg1", "text": "b", "id": "msg2"}
    requests = len(result_of(checked, [START, SAY, edit | {"dry_run": True}]).calls)
    versions = {"op": "versions", "chat": "chat1", "of": "msg1"}
    places = {}
    for nth in (requests - 2, requests - 1):  # whether its goodbye counts depends on timing
        cut = edit | {"fault": {"call": "request", "nth": nth, "error": "cut"}}
        [place] = finding_of(checked, [START, SAY, cut, versions, THREAD]).violation.places
        places[place.statement.split()[0]] = place
    place = places["UPDATE"]
    assert [line.function for line in place.lines] == ["run", "move_head", "edit"]
    assert place.statement.startswith("UPDATE <case>_chats SET head")
    assert "      sending UPDATE" in "\n".join(text.place_lines([place]))


def test_a_search_follows_no_lines():
    checked = bound(subject("segments", "AppendsInTwoWrites").target)
    steps = hunt(subject("segments", "AppendsInTwoWrites")).violation.steps
    assert [list(each.places) for each in result_of(checked, steps).violations] == [[]]


def test_a_password_is_no_part_of_a_command():
    assert statement_in(b"*2\r\n$4\r\nAUTH\r\n$6\r\nsecret\r\n") == "AUTH"
    assert statement_in(b"*3\r\n$5\r\nRPUSH\r\n$1\r\nk\r\n$1\r\nv\r\n") == "RPUSH k"


CREATED = [step("create"), add("t1")]


@pytest.mark.parametrize(
    ("store", "steps", "headline"),
    [
        (
            stores.ListsEverybodys,
            [step("create"), {"op": "sessions", "user": "u2"}],
            'User "u2" read a session of user "u1".',
        ),
        (
            stores.ListsEverybodys,
            [step("create"), step("create", "s2", "u2"), {"op": "sessions", "user": "u1"}],
            'User "u1" read a session of user "u2".',
        ),
        (
            stores.OwnersByPattern,
            [step("create"), add("t1", user="U1"), page()],
            'User "U1" wrote to a session of user "u1".',
        ),
        (
            stores.DeletesAnybodys,
            [*CREATED, step("delete", user="u2"), page()],
            'delete for user "u2" removed what was stored for user "u1".',
        ),
        (
            stores.TurnsTextIntoNumbers,
            [step("create"), add("007"), page()],
            "page gives back what step 2 stored altered.",
        ),
    ],
)
def test_the_headline_says_what_happened(store, steps, headline):
    checked = bound(store, stores.CHATS, volatile=issubclass(store, stores.Objects))
    assert finding_of(checked, steps).headline == headline


class RepeatsItsFirstItem(MemorySession):
    async def get_items(self, limit=None):
        items = await super().get_items(limit)
        return [items[0] for _ in items]


def test_a_stored_text_is_not_taken_for_the_start_of_another():
    items = [{"role": "user", "content": content} for content in ("t1", "t10")]
    steps = [{"op": "add_items", "items": items}, {"op": "get_items"}]
    checked = bound(RepeatsItsFirstItem, "openai", volatile=True)
    finding = finding_of(checked, [each | {"session": "s1"} for each in steps])
    assert finding.headline == "get_items mixes up what step 1 stored."


class PopsAWordForNothing(MemorySession):
    async def pop_item(self):
        return await super().pop_item() or "empty"


def test_a_short_wrong_answer_is_in_the_headline():
    checked = bound(PopsAWordForNothing, "openai", volatile=True)
    finding = finding_of(checked, [{"op": "pop_item", "session": "s1"}])
    assert finding.headline == 'pop_item gives "empty" in place of null.'


def test_findings_are_one_entry_only_if_one_cause_explains_them():
    checked = bound(stores.TurnsTextIntoNumbers, stores.CHATS)
    altered = [step("create"), add("007")]
    read, popped = (finding_of(checked, [*altered, last]) for last in (page(), step("pop")))
    other = bound(stores.DeletesAnybodys, stores.CHATS, volatile=True)
    removed = finding_of(other, [*CREATED, step("delete", user="u2"), page()])
    assert grouped([read, removed, popped]) == [[read, popped], [removed]]
