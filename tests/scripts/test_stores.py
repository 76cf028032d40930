"""Each kind of script fails on a broken store with an assertion, and passes on a mended one."""

import pytest

from segmentlog import FsStore
from sessioncheck.core.steps import OLD, on, reopen, restart
from sessioncheck.targets.loading import load, on_server
from tests.broken.catalogue import subject
from tests.broken.disk import clocks, databases
from tests.chats import stores as chats
from tests.disk.stores import Sqlite
from tests.engine.samples import APPEND, GET, POP, WHERE, add
from tests.hunting import bound, first_failure
from tests.scripts.running import (
    assert_tells_apart,
    captions_for,
    captions_in,
    name_of,
    script_for,
    struck,
)
from tests.servers import redis_stores as redis
from tests.upgrades import on_sqlite as upgraded
from tests.upgrades.binding import chat
from tests.verdicts import losing

A, B = add("a"), add("b")
CASES = {
    "a full disk": (
        losing.RewritesInPlace,
        losing.Files,
        "recovers-from-fault",
        [A, struck(B, "write", 1, "ENOSPC"), reopen(), GET],
    ),
    "a real kill": (
        losing.RewritesInPlace,
        losing.Files,
        "survives-kill",
        [A, on("P", struck(B, "write", 1, "SIGKILL")), GET],
    ),
    "a restart": (
        losing.SavesOnClose,
        losing.Files,
        "survives-kill",
        [on("P", A), restart("kill"), on("P", GET)],
    ),
    "a file's date": (
        losing.ExpiresByFileDate,
        losing.Files,
        "no-expiry",
        [A, GET | {"clock": 31 * 86_400}],
    ),
    "a full disk under SQLite": (
        databases.LogsAFailedCommit,
        Sqlite,
        "errors-surface",
        [struck(A, "sys.write", 1, "ENOSPC"), GET],
    ),
    "a short write under SQLite": (
        databases.LogsAFailedCommit,
        Sqlite,
        "errors-surface",
        [struck(A, "sys.write", 1, "short+ENOSPC"), GET],
    ),
    "SQLite's clock": (
        clocks.OrdersBySqlitesClock,
        Sqlite,
        "survives-clock",
        [A | {"clock": "stop"}, B | {"clock": -3600}, GET],
    ),
    "what has expired": (
        clocks.RevivesWhatExpired,
        clocks.ExpiresAfterADay,
        "expired-stays-gone",
        [A, GET | {"clock": 86_401}, B, GET],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_session(case):
    broken, correct, name, steps = CASES[case]
    script = script_for(bound(name_of(broken), "openai"), steps, name)
    assert_tells_apart(script, broken, correct)


def test_a_first_use():
    broken = losing.CreatesInConstructor
    found = first_failure(name_of(broken), "openai", "concurrency")
    assert any(step.get("cold") for step in found.violation.steps)
    assert_tells_apart(found.script, broken, losing.Files)
    assert captions_in(found.script) == captions_for(found.violation.steps)


def test_a_cancellation():
    broken = subject("openai", "RetriesWhenCancelled").target.factory
    steps = [struck(A, "await", 2, "cancel"), GET]
    script = script_for(bound(name_of(broken), "openai"), steps, "linearizable")
    assert_tells_apart(script, broken, broken.__base__)


def test_a_simulated_kill_is_a_real_one_and_a_power_cut_has_no_script():
    broken = subject("segments", "TripsOverItsOwnDraft").target.factory
    steps = [APPEND, {"op": "truncate", **WHERE, "count": 0, "crash": "kill"}]
    script = script_for(bound(name_of(broken)), steps, "survives-kill")
    assert "it raised FileExistsError" in assert_tells_apart(script, broken, FsStore)
    assert captions_in(script) == [*captions_for(steps), "after the kill: truncate"]
    unsynced = bound(name_of(subject("segments", "NeverSyncsAFolder").target.factory))
    assert script_for(unsynced, [APPEND | {"crash": "power-cut"}], "survives-power-cut") is None


def test_a_second_kill_during_the_recovery():
    broken = subject("disk", "ForgetsItsIntentTooSoon").target.factory
    held = bound(name_of(broken), "openai", promises="kill")
    script = script_for(held, [A | {"crash": "kill"}], "survives-kill")
    assert " and " in assert_tells_apart(script, broken, broken.__base__).split(":")[1]


def test_an_added_field():
    broken = chats.NewIdsOnEachRead
    found = first_failure(name_of(broken), chats.CHATS, "sequential", volatile=True)
    assert found.violation.property.name == "added-fields-stay"
    assert_tells_apart(found.script, broken, chats.Objects)
    assert captions_in(found.script) == captions_for(found.violation.steps)


@pytest.mark.parametrize(
    ("broken", "name", "steps"),
    [
        (redis.RewritesToPop, "failure-is-atomic", [A, B, struck(POP, "request", 3, "cut"), GET]),
        (
            redis.RewritesToPop,
            "survives-kill",
            [on("P", A), on("P", B), on("P", struck(POP, "request", 2, "kill-after")), GET],
        ),
    ],
)
def test_a_store_on_a_server(server_of, broken, name, steps):
    server = server_of("redis")
    script = script_for(bound(on_server(load(name_of(broken)), server), "openai"), steps, name)
    assert server.url not in script
    assert_tells_apart(script, broken, redis.ListSession, server.url)


READ = {"op": "get", "session": "s1"}
ONE, TWO = ({"op": "add", "session": "s1", "message": {"role": "user", "content": t}} for t in "12")
BEFORE = [on(OLD, ONE), reopen(OLD)]
UPGRADES = {
    upgraded.CommitsTheCopyFirst: (
        "upgrade-resumes",
        [*BEFORE, on("P", struck(READ, "sys.write", 8, "SIGKILL")), READ],
    ),
    upgraded.SortsByANewColumn: ("side-by-side", [on(OLD, ONE), READ, on(OLD, TWO), READ]),
}


@pytest.mark.parametrize("broken", UPGRADES, ids=lambda store: store.__name__)
def test_an_upgrade(broken):
    name, steps = UPGRADES[broken]
    script = script_for(bound(name_of(broken), chat, previous=upgraded.First), steps, name)
    assert_tells_apart(script, broken, upgraded.AddsAColumn)
