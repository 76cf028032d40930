"""The contracts find the known bugs of the pinned releases, and nothing in a correct service."""

import contextlib
import datetime
import functools
import json

import pytest
from google.adk.memory import InMemoryMemoryService
from google.adk.sessions import (
    BaseSessionService,
    BufferedSessionService,
    BufferedSessionServiceConfig,
    InMemorySessionService,
)
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from trpc_agent_sdk import sessions

from sessioncheck import contracts
from sessioncheck.contracts.service.steps import At, said
from sessioncheck.core import defaults
from sessioncheck.core.errors import CannotCheck
from sessioncheck.core.steps import concurrently
from sessioncheck.runner.store import CaseDirectory
from sessioncheck.search import traces
from sessioncheck.search.headline import headline
from sessioncheck.targets.loading import load
from tests.broken.catalogue import Subject
from tests.frameworks import adk_targets, correct_trpc, known, trpc_targets
from tests.hunting import at_minimums, bound, hunt, script_of, verdicts, violated
from tests.service.regenerate import COUNTEREXAMPLES, saved

fitted = functools.cache(known.fitted)
each_target = pytest.mark.parametrize(("name", "factory"), known.BROKEN)


def run(text):
    exec(compile(text, "script", "exec"), {"__name__": "__main__"})


@each_target
def test_the_examples_find_every_known_bug_and_no_other(name, factory):
    assert set(known.swept(fitted(name, factory))) == known.BROKEN[name, factory]


@each_target
def test_each_saved_trace_fails_and_so_does_its_script(name, factory):
    contract, scripted = fitted(name, factory), 0
    for broken in known.BROKEN[name, factory]:
        steps = traces.load(saved(name, f"{factory}-{broken}")).steps_for(contract.model)
        violation = known.violations(contract, [steps])[-1]
        assert violation.property.name == broken
        if text := script_of(violation, contract):
            scripted += 1
            with pytest.raises(AssertionError):
                run(text)
    assert scripted >= len(known.BROKEN[name, factory]) * 2 / 3


def test_every_saved_trace_is_of_a_known_bug():
    files = {path for name in ("trpc", "adk") for path in (COUNTEREXAMPLES / name).glob("*.jsonl")}
    assert files == {
        saved(name, f"{factory}-{broken}")
        for (name, factory), names in known.BROKEN.items()
        for broken in names
    }


@pytest.mark.parametrize("broken", ["summary-first", "order-same-tick", "deleted-stays-gone"])
def test_a_script_passes_once_the_bug_is_fixed(broken):
    buggy = fitted("trpc", "sql")
    [*_, violation] = known.violations(
        buggy, [traces.load(saved("trpc", f"sql-{broken}")).steps_for(buggy.model)]
    )
    run(script_of(violation, bound("tests.frameworks.correct_trpc:factory", "trpc")))


@pytest.mark.parametrize(
    ("factory", "check", "broken"),
    [
        pytest.param("sql", "sequential", "summary-first", marks=pytest.mark.long),
        ("redis", "sequential", "shared-state"),
        ("redis", "sequential", "stale-append-loses-nothing"),
        ("redis_async", "concurrency", "linearizable"),
    ],
)
def test_a_whole_run_finds_and_shrinks_it(factory, check, broken):
    target = fitted("trpc", factory).target
    subject = Subject(factory, "", "trpc", check, broken, "must", (), target, defaults.TIMEOUT)
    assert hunt(subject).violation.steps


@pytest.mark.parametrize(
    ("name", "factory", "volatile", "warnings"),
    [
        ("trpc", correct_trpc.factory, False, set()),
        ("adk", adk_targets.with_memory, True, {"redelivery-stored-once"}),
    ],
)
def test_a_correct_service_passes(name, factory, volatile, warnings, shard):
    report = at_minimums(factory, name, volatile=volatile, shard=shard)
    ran = {check for check, status in verdicts(report).items() if status == "passed"}
    assert (report.exit_status, ran) == (0, {"sequential", "concurrency", "exhaustive"})
    found = {finding.violation.property.name for finding in report.findings}
    assert found == warnings if shard.total == 1 else found <= warnings


class CountsFromTheWrongEnd(InMemorySessionService):
    async def get_session(self, *, config=None, **ids):
        session = await super().get_session(**ids)
        if config and config.num_recent_events is not None:
            del session.events[config.num_recent_events :]
        return session


class ListsTheNewestFirst(InMemorySessionService):
    async def list_sessions(self, **ids):
        listing = await super().list_sessions(**ids)
        listing.sessions.reverse()
        return listing


class RefusesEveryKeptSession(InMemorySessionService):
    async def append_event(self, session, event):
        if session.state.get("temp:used"):
            raise ValueError("stale")
        session.state["temp:used"] = True
        return await super().append_event(session, event)


@pytest.mark.parametrize(
    ("service", "broken"),
    [
        (CountsFromTheWrongEnd, "recent-events"),
        (ListsTheNewestFirst, "listing-order"),
        (RefusesEveryKeptSession, "held-session-stays-true"),
    ],
)
def test_what_only_adk_promises_is_checked(service, broken):
    target = bound(lambda directory: service(), "adk", volatile=True).target
    assert hunt(Subject("", "", "adk", "sequential", broken, "must", (), target, defaults.TIMEOUT))


class OverridesWithALoop(InMemorySessionService):
    async def append_event(self, session, event):
        json.dumps(event.actions.state_delta)
        return await super().append_event(session, event)

    async def append_events(self, session, events):
        return [await self.append_event(session, event) for event in events]


class FlushesNoSingleSession(BufferedSessionService):
    def __init__(self, directory):
        late = BufferedSessionServiceConfig(max_write_delay=datetime.timedelta(seconds=1))
        super().__init__(SqliteSessionService(str(directory / "db")), config=late)

    async def flush_session(self, **ids):
        pass


class RemembersForTheWholeApp(InMemoryMemoryService):
    async def add_session_to_memory(self, session):
        await super().add_session_to_memory(session.model_copy(update={"user_id": ""}))

    async def search_memory(self, *, app_name, user_id, query):
        return await super().search_memory(app_name=app_name, user_id="", query=query)


@pytest.mark.parametrize(
    ("factory", "volatile", "broken"),
    [
        (lambda directory: OverridesWithALoop(), True, "append-events"),
        (FlushesNoSingleSession, False, "flush-session"),
        (
            lambda _: (InMemorySessionService(), RemembersForTheWholeApp()),
            True,
            "memory-is-private",
        ),
    ],
)
def test_adks_batches_flushes_and_memories_are_checked(factory, volatile, broken):
    assert broken in known.swept(bound(factory, "adk", volatile=volatile))


def test_a_buffer_and_a_memory_service_add_no_finding():
    assert set(known.swept(fitted("adk", "buffered"))) == known.BROKEN["adk", "sqlite"]


def test_an_adk_that_is_too_old_is_told_so_by_version(monkeypatch):
    monkeypatch.delattr(BaseSessionService, "flush")
    with pytest.raises(CannotCheck, match=r"google-adk 2\.17\.1 is too old"):
        bound(adk_targets.in_memory, "adk", volatile=True)


def test_settings_that_change_what_a_read_returns_are_pinned():
    def forgetful(directory):
        config = sessions.SessionServiceConfig(max_events=1, event_ttl_seconds=5)
        return sessions.InMemorySessionService(session_config=config)

    contract, at = bound(forgetful, "trpc", volatile=True), At()
    steps = [at.create(), *(at.append(said(n, at=n)) for n in (1, 2, 3)), at.summarise(2)]
    assert violated(contract, [*steps, at.op("read_events"), at.op("read_history")]) == []
    assert contract.traits.lacks["store_memory"] == "the factory returns no memory service"


def test_both_services_of_a_pair_are_closed(tmp_path):
    closed = []

    def pair(directory):
        services = trpc_targets.in_memory(directory)
        for service in services:
            service.close = functools.partial(closed.append, service)
        return services

    with contextlib.closing(bound(pair, "trpc").open(CaseDirectory(tmp_path, 1, lambda: None))):
        assert closed == []
    assert len(closed) == 2


@pytest.mark.parametrize(
    ("target", "name", "fits"),
    [
        (trpc_targets.in_memory, "adk", "trpc"),
        (trpc_targets.sql_async, "adk", "trpc"),
        (trpc_targets.in_memory, "service", "trpc"),
        (adk_targets.in_memory, "trpc", "adk"),
        ("fs", "adk", "segments"),
    ],
)
def test_a_factory_for_another_contract_is_told_so(target, name, fits):
    with pytest.raises(CannotCheck, match=f"--contract {fits}"):
        contracts.examine(contracts.find(name), load(target), defaults.TIMEOUT)


def test_a_field_that_the_framework_lacks_is_a_bad_trace():
    with pytest.raises(ValueError, match="not an event of this framework"):
        fitted("trpc", "in_memory").model.validate(At().append(said(1, extra={"colour": "red"})))


def test_a_pair_needs_a_memory_service():
    with pytest.raises(CannotCheck, match="with one memory service"):
        bound(lambda directory: (sessions.InMemorySessionService(), "memory"), "trpc")


@pytest.mark.parametrize("factory", ["sqlite", "in_memory"])
def test_a_repeated_event_may_be_refused_or_passed_over_in_any_step(factory):
    create, read = ({"op": name, "session": "s1"} for name in ("create", "read_events"))
    once = {"op": "append", "session": "s1", "event": said(1)}
    batch = {"op": "append_events", "session": "s1", "events": [said(1)]}
    tried = [[create, once, once, read], [create, batch, batch, read]]
    assert known.violations(fitted("adk", factory), tried) == []


def test_a_held_session_may_keep_the_temp_state_of_an_earlier_event():
    append = {"op": "append", "session": "s1", "via": "x"}
    steps = [
        {"op": "create", "session": "s1", "as": "x"},
        append | {"event": said(1, state={"temp:k": 1})},
        append | {"event": said(2), "show": True},
    ]
    assert violated(fitted("adk", "in_memory"), steps) == []


def test_a_repeated_event_may_be_refused_by_a_task_that_nothing_overlaps():
    append = At("s1").append(said(7, "tea"))
    one_after_the_other = concurrently([("A", [append]), ("P", [append])], [[0, 1]])
    steps = [At("s1").create(), one_after_the_other]
    assert violated(bound(adk_targets.sqlite, "adk"), steps) == []


def test_the_headline_names_the_step_of_an_event_that_was_sent_again():
    contract, append = fitted("trpc", "in_memory"), At("s1").append(said(2, "tea"))
    steps = [At("s1").create(), append, append, At("s1").op("read_events")]
    violation = known.violations(contract, [steps])[-1]
    assert headline(violation, contract.model) == "read_events has what step 2 stored twice."
