"""`bind("history")` with ids that the store makes, owners, pages and deletion."""

import pytest

from sessioncheck.core.steps import concurrently, on, restart
from tests.chats import stores
from tests.chats.stores import CHATS, NAMED
from tests.hunting import at_minimums, bound, first_failure, script_of, violated
from tests.language.scripts import run_script

long = pytest.mark.long


def step(op, session="s1", user="u1", **arguments):
    return {"op": op, "session": session, "user": user, **arguments}


def add(text, **ids):
    return step("add", message={"role": "user", "content": text}, **ids)


def page(cursor=None, limit=1, **ids):
    return step("page", cursor=cursor, limit=limit, next="cursor1", **ids)


@pytest.mark.parametrize(
    ("store", "contract", "name"),
    [
        (stores.ReusesIds, CHATS, "new-ids"),
        (stores.OwnersByPattern, CHATS, "owners"),
        (stores.TrustsACursor, CHATS, "owners"),
        (stores.NewIdsOnEachRead, CHATS, "added-fields-stay"),
        (stores.CountsFromTheEnd, CHATS, "pages"),
        (stores.PutsTheTextInItsCursor, CHATS, "no-unexpected-error"),
        (stores.TurnsTextIntoNumbers, CHATS, "messages-unaltered"),
        (stores.ComesBackOnAdd, CHATS, "delete"),
        (stores.DeletesAnybodys, CHATS, "owners"),
        (stores.ListsEverybodys, CHATS, "owners"),
        (stores.SharedByAll, NAMED, "owners"),
        pytest.param(stores.PagesByTime, CHATS, "survives-clock", marks=long),
        pytest.param(stores.IdsFromTheClock, CHATS, "survives-clock", marks=long),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_the_minimum_catches_a_broken_store(store, contract, name):
    found = first_failure(store, contract, "sequential", volatile=issubclass(store, stores.Objects))
    assert found.violation.property.name == name


@pytest.mark.parametrize(
    ("store", "contract"),
    [(stores.Rows, CHATS), (stores.Objects, CHATS), (stores.Named, NAMED)],
    ids=["rows", "objects", "named"],
)
def test_a_correct_store_passes(store, contract, shard):
    report = at_minimums(store, contract, volatile=store is not stores.Rows, shard=shard)
    assert [finding.violation for finding in report.findings] == []


def test_pages_of_messages_with_one_timestamp():
    stopped = [add(text) | {"clock": "stop"} for text in "ab"]
    steps = [step("create"), *stopped, page(), page("cursor1")]
    assert violated(bound(stores.PagesByTime, CHATS), steps) == ["survives-clock"]
    assert violated(bound(stores.Rows, CHATS), steps) == []


def test_an_id_and_a_cursor_reach_other_processes():
    steps = [on("P", step("create")), add("a"), on("Q", add("b")), on("Q", page()), restart()]
    assert violated(bound(stores.Rows, CHATS), [*steps, on("P", page("cursor1"))]) == []
    stolen = on("P", page("cursor1", user="u2"))
    assert violated(bound(stores.TrustsACursor, CHATS), [*steps, stolen]) == ["survives-restart"]


def test_a_cursor_is_not_taken_to_another_session():
    steps = [step("create"), add("a"), add("b"), page(), step("create", "s2")]
    assert violated(bound(stores.Rows, CHATS), [*steps, page("cursor1", session="s2")]) == []


class TakesItsProcessForUnique(stores.Rows):
    def create(self, user):
        with self.transaction():
            self.db.execute("INSERT OR IGNORE INTO chats VALUES (1, ?)", [user])
        return 1


def test_two_processes_that_are_given_one_id_are_noticed():
    race = concurrently([("P", [step("create")]), ("Q", [step("create", "s2")])], "free")
    subject = bound(TakesItsProcessForUnique, CHATS)
    assert violated(subject, [race, page(), page(session="s2")]) != []


def test_a_crash_in_create_frees_its_id():
    subject = bound(stores.Rows, CHATS, promises=["kill"])
    assert violated(subject, [step("create") | {"crash": "kill"}]) == []


def test_a_snapshot_of_the_first_page_only_warns():
    class Snapshot(stores.Objects):
        def page(self, user, chat, cursor, limit):
            rest = cursor or list(self.held(user, chat))
            return rest[:limit], rest[limit:] or None

    steps = [step("create"), add("a"), add("b"), page(), add("c"), page("cursor1")]
    assert violated(bound(Snapshot, CHATS, volatile=True), steps) == ["pages-show-later-messages"]


def test_a_read_that_hands_out_the_stored_object_warns():
    steps = [step("create"), add("a"), page() | {"scribble": True}, page()]
    assert violated(bound(stores.HandsOutItsOwn, CHATS, volatile=True), steps) == ["no-aliasing"]
    assert violated(bound(stores.Objects, CHATS, volatile=True), steps) == []


def test_a_script_hands_back_ids_and_cursors_and_its_messages_differ():
    found = first_failure(stores.CountsFromTheEnd, CHATS, "sequential", volatile=True).violation
    texts = [each["message"]["content"] for each in found.steps if each["op"] == "add"]
    assert sorted(texts) == ["t1", "t2", "t3"]
    script = script_of(found, bound(stores.CountsFromTheEnd, CHATS, volatile=True))
    assert "sessioncheck" not in script
    assert "AssertionError" in run_script(script).stderr
    assert run_script(script.replace("CountsFromTheEnd", "Objects")).returncode == 0
