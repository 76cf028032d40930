"""With no option, the loss of earlier data fails a store, and nothing less does."""

import json
from pathlib import Path

import pytest

from sessioncheck.core.errors import CannotCheck
from sessioncheck.core.waivers import Waiver
from sessioncheck.engine import outside
from sessioncheck.targets.loading import load, on_server
from sessioncheck.world import servers
from tests.engine.conftest import Command
from tests.engine.samples import GET, POP, add
from tests.hunting import at_minimums, bound, first_failure, report_on, verdicts
from tests.manual.pages import ROOT
from tests.verdicts import losing

CLEAR = GET | {"op": "clear_session"}


@pytest.fixture
def on_redis(start_redis):  # which skips the test if there is no server
    with servers.running("redis") as server:
        yield lambda store, **options: on_server(load(store, **options), server)


def name_of(finding):
    return finding.violation.property.name


@pytest.mark.parametrize(
    ("store", "check", "name"),
    [
        (losing.KeepsHundred, "sequential", "add-get"),
        (losing.RewritesInPlace, "faults", "recovers-from-fault"),
        (losing.RewritesInPlace, "crash", "survives-kill"),
        (losing.TakesAFailedReadForEmpty, "faults", "errors-surface"),
        (losing.CreatesInConstructor, "concurrency", "across-processes"),
    ],
)
def test_a_store_on_files_that_loses_data_fails(store, check, name):
    assert name_of(first_failure(store, "openai", check)) == name


def test_a_waiver_for_one_process_hides_no_loss_by_a_kill():
    target = load(losing.SavesOnClose, waivers=(Waiver("one process", "across-processes"),))
    report = at_minimums(target, "openai", only=["crash"])
    assert verdicts(report) == {"crash": "failed: survives-kill"}


@pytest.mark.parametrize(("promises", "status"), [([], 0), (["faults", "kill"], 1)])
def test_only_a_promise_covers_the_call_in_flight(promises, status):
    target = load(losing.ClearsItemByItem, promises=promises)
    report = at_minimums(target, "openai", only=["faults", "crash"], level="implied")
    assert [tally.status for tally in report.checks] == [["passed", "failed"][status]] * 2


def test_the_dates_of_files_follow_the_clock():
    report = at_minimums(losing.ExpiresByFileDate, "openai", only=["sequential"])
    assert (report.exit_status, list(map(name_of, report.findings))) == (0, ["no-expiry"])


@pytest.mark.parametrize(
    ("store", "check", "name"),
    [
        (losing.DeletesThenPushes, "crash", "survives-kill"),
        (losing.SwallowsARefusal, "network", "errors-surface"),
        (losing.StaysReadOnly, "network", "recovers-from-fault"),
    ],
)
def test_a_store_on_a_server_that_loses_data_fails(on_redis, store, check, name):
    found = first_failure(on_redis(store), "openai", check)
    assert (name_of(found), found.repeats) == (name, True)


def test_a_correct_store_on_a_server_survives_kills_and_refusals(on_redis):
    report = at_minimums(on_redis(losing.Redis), "openai", only=["crash", "network"])
    crash, network = report.checks
    assert (report.exit_status, report.findings) == (0, [])
    assert crash.situations["real SIGKILL"] and network.situations["server fails: full"]


def test_a_users_own_server_is_never_made_to_refuse(redis_url):
    target = on_server(load(losing.SwallowsARefusal), servers.Server(redis_url))
    [tally] = at_minimums(target, "openai", only=["network"]).checks
    assert tally.status == "passed" and "only a throwaway server" in tally.reason


def test_a_lease_is_waited_out_and_the_check_says_for_how_long(on_redis):
    cut = add("b") | {"fault": {"call": "request", "nth": 1, "error": "lost-reply"}}
    steps = [add("a"), cut, add("c") | {"handle": "B"}]
    report = report_on(bound(on_redis(losing.HoldsALease), "openai"), [steps], timeout=0.5)
    assert report.exit_status == 0 and "s for a lock to expire" in report.checks[0].reason


def test_cases_that_share_data_are_noticed_before_the_search(on_redis):
    def without_a_namespace(directory, session_id, url):
        return losing.Redis(Path("all"), session_id, url)

    with pytest.raises(CannotCheck, match="the factory is the cause"):
        bound(on_redis(without_a_namespace), "openai")
    with pytest.raises(CannotCheck, match="the store is the cause"):
        bound(on_redis(losing.IgnoresItsNamespace), "openai")


def test_cases_that_only_a_cleanup_keeps_apart_run_one_at_a_time(on_redis):
    def flush(directory, url):
        with losing.redis.Redis.from_url(url) as client:
            client.flushdb()

    target = on_redis(losing.IgnoresItsNamespace, cleanup=flush)
    assert at_minimums(target, "openai", only=["exhaustive"], jobs=2).exit_status == 0


def test_a_trace_that_passes_on_fresh_data_is_not_called_repeatable(on_redis):
    subject = bound(on_redis(losing.RemembersOtherCases), "openai")
    [found] = report_on(subject, [[CLEAR], [add("a"), POP]]).findings
    assert not found.repeats and outside.SHARED_DATA in found.violation.notes


def test_stated_limits_are_gone_round_and_a_trace_remembers_them(tmp_path):
    command = Command(tmp_path)
    (command.folder / "mine.py").write_text(
        f"import sys; sys.path.append({str(ROOT)!r})\nfrom tests.verdicts.losing import *\n"
        "class Forgets(TakesOnlyUuids):\n    async def clear_session(self): pass"
    )
    check = ["check", "--contract=openai", "--time=0", "--seed=1", "--limits=uuid:session no:limit"]
    passed = command([*check, "mine.py:TakesOnlyUuids", "--checks=sequential,concurrency,crash"])
    assert passed.returncode == 0 and "Skipped no:limit" in passed.stdout
    assert command([*check, "mine.py:Forgets", "--checks=exhaustive"]).returncode == 1
    [trace, *_] = (command.folder / "counterexamples").glob("*.jsonl")
    assert json.loads(trace.read_text().splitlines()[0])["limits"] == "uuid:session no:limit"
    assert command("replay counterexamples --target mine.py:Forgets").returncode == 1
    assert command("replay counterexamples --target mine.py:TakesOnlyUuids").returncode == 0


def test_a_limit_on_one_value_leaves_the_others():
    model = bound(losing.Files, "openai", limits="no:get_items.limit=0").model
    assert model.lacking(GET | {"limit": 0}) and not model.lacking(GET | {"limit": 1})


@pytest.mark.parametrize(
    ("limit", "cause"),
    [
        ("limit", "is none of no:OPERATION"),
        ("no:limt", "names 'limt', which is unknown here: .*limit"),
        ("uuid:items", "names 'items'"),
        ("no:limit=zero", "needs JSON"),
        ("no:get_items", "leave no write, or no read"),
    ],
)
def test_a_slip_in_a_limit_is_named(limit, cause):
    with pytest.raises(CannotCheck, match=cause):
        bound(losing.Files, "openai", limits=limit)
