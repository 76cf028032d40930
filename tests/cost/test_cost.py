"""The check `cost`: growth warns with its figures, and a flat store passes."""

import json
import re
import shlex
import sys
import threading
from pathlib import Path

import pytest

from sessioncheck import contracts
from sessioncheck.core.costs import SIZES
from sessioncheck.derive.cost import traces
from sessioncheck.engine.validation import validate
from sessioncheck.front.report import data
from sessioncheck.front.report.html import page
from sessioncheck.plan import checks
from sessioncheck.search.run import Options, run_checks
from sessioncheck.spec import Contract, Method, Text
from sessioncheck.targets.loading import load, on_server
from tests.cost import stores
from tests.cost.stores import CHAT
from tests.engine.samples import serving
from tests.hunting import bound, verdicts

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="files are counted only on Linux")
STORES = Path(stores.__file__)
WRITTEN, READ, REQUESTS = "bytes_written", "bytes_read", "requests"


def measured(target, contract=CHAT, **held_to):
    return run_checks(bound(target, contract, **held_to), checks.select("cost"), Options(seed=0))


def growth_in(report):
    """By operation. Whatever grows must have warned, and nothing else."""
    [tally] = report.checks
    growth = {cost.operation: cost.growing for cost in tally.costs}
    warned = [(f.violation.property.name, f.violation.difference.path) for f in report.findings]
    assert sorted(warned) == [("flat-cost", name) for name in sorted(growth) if growth[name]]
    assert report.exit_status == 0, verdicts(report)
    return growth


@pytest.mark.parametrize(
    ("store", "of_add", "of_get"),
    [
        (stores.Rows, (), ()),
        (stores.Lines, (), ()),
        (stores.CompactsNowAndThen, (), ()),
        (stores.RefusesAStaleWriter, (), ()),
        (stores.SlicesInPython, (), (READ, REQUESTS)),
        (stores.ScansForDuplicates, (READ, REQUESTS), ()),
        (stores.Document, (WRITTEN, READ), (READ,)),
    ],
)
def test_on_files(store, of_add, of_get):
    report = measured(store)
    assert growth_in(report) == {"add": of_add, "get": of_get}
    assert {tuple(cost.usage) for cost in report.checks[0].costs} == {SIZES}


@pytest.mark.parametrize(
    ("kind", "store", "of_get"),
    [
        ("redis", stores.RedisList, ()),
        ("redis", stores.RedisSlicesInPython, (READ,)),
        pytest.param(
            "redis", stores.RedisOneByOne, (WRITTEN, READ, REQUESTS), marks=pytest.mark.long
        ),
        ("postgres", stores.PostgresRows, ()),
        ("postgres", stores.PostgresSlicesInPython, (READ,)),
    ],
)
def test_on_a_server(kind, store, of_get, server_of):
    report = measured(on_server(load(store), server_of(kind)))
    assert growth_in(report) == {"add": (), "get": of_get}
    assert {usage.requests for usage in report.checks[0].costs[0].usage.values()} == {1}


@pytest.mark.parametrize(
    ("target", "contract", "growing"),
    [
        ("fs", "service", ()),
        ("sqlite", "service", ()),
        pytest.param(serving("fs"), "segments", (), marks=pytest.mark.long),
        (serving(f"{STORES}:ReadsBeforeItAppends"), "segments", (READ,)),
    ],
    ids=["service on fs", "service on sqlite", "a flat driver", "a growing driver"],
)
def test_other_contracts_and_drivers(target, contract, growing):
    assert growth_in(measured(target, contract)) == {"append": growing}


def test_the_counts_are_the_stores_own():
    [add, _] = measured(stores.Lines).checks[0].costs
    [[step]] = traces(bound(stores.Lines, CHAT).cases)
    line = json.dumps(step["message"]).replace("{n}", "990") + "\n"
    assert add.usage[1000] == (len(line), 0, 1)


def test_a_read_of_the_whole_history_is_not_measured():
    assert growth_in(measured(stores.SlicesInPython, stores.WITHOUT_A_LIMIT)) == {"add": ()}
    assert growth_in(measured(stores.SlicesInPython, limits=["no:limit"])) == {"add": ()}


@pytest.mark.parametrize(
    ("store", "why"),
    [(stores.FileForEach, "too costly to go on"), (stores.CappedDocument, "add failed at 501")],
)
def test_growth_that_has_shown_need_not_be_followed_to_the_end(store, why):
    report = measured(store)
    assert growth_in(report)["add"]
    assert list(report.checks[0].costs[0].usage) == [100, 400]
    assert why in report.findings[0].violation.notes[-1]


def test_a_store_that_cannot_be_measured_has_not_passed():
    report = measured(stores.FailsWhenLong)
    assert re.match("undecided: add failed at 501 items: .*no more", verdicts(report)["cost"])
    assert report.exit_status == 2


@pytest.mark.parametrize(("stalls", "verdict"), [(1, "passed"), (4, "undecided")])
def test_it_is_too_slow_only_if_it_also_stalls_alone(tmp_path, stalls, verdict):
    class Stalls(stores.Rows):
        def add(self, chat, message):
            [rows] = self.db.execute("SELECT max(id) FROM t").fetchone()
            if rows == 50 and (so_far := len(list(tmp_path.iterdir()))) < stalls:
                (tmp_path / str(so_far)).touch()
                threading.Event().wait()
            super().add(chat, message)

    report = run_checks(bound(Stalls, CHAT), checks.select("cost"), Options(seed=0, timeout=0.5))
    [tally] = report.checks
    assert (tally.status, bool(tally.undecided)) == (verdict, verdict == "undecided")


NOTE = Contract("note", initial="")


@NOTE.write(Method("add", "text"), text=Text())
def put(note, text):
    yield None, text


@NOTE.read(Method("get"))
def get(note):
    yield note


class Note:
    def __init__(self, directory):
        self.path = directory / "note"
        self.path.touch()

    def add(self, text):
        self.path.write_text(text)

    def get(self):
        return self.path.read_text()


@pytest.mark.parametrize(
    ("target", "contract", "reason"),
    [
        ("memory", "segments", "in memory"),
        ("fs", "pod", "no single call that appends"),
        (Note, NOTE, "no single call that appends"),
    ],
)
def test_where_it_does_not_apply_it_says_why(target, contract, reason):
    [tally] = measured(target, contract).checks
    assert tally.status == "skipped" and reason in tally.reason


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"cost": True}, "is an object"),
        ({"repeat": 5}, "needs a write with"),
        ({"cost": {"batch": "message"}}, "names no batch"),
        ({"cost": {"read": {"op": "reopen"}}}, "must be a read"),
        ({"cost": {"read": {"op": "get"}}}, "get needs 'session'"),
    ],
)
def test_a_malformed_step_is_refused(change, problem):
    subject = bound(stores.Rows, contracts.find(CHAT))
    [[step]] = traces(subject.cases)
    with pytest.raises(ValueError, match=problem):
        validate(step | change, subject.model)


def test_the_command_warns_replays_and_takes_a_waiver(command):
    target = f"{STORES}:SlicesInPython --contract {STORES}:CHAT"
    ran = command(f"check {target} --checks cost --seed 1 --report r.json")
    assert ran.returncode == 0 and "WARNING flat-cost (implied, found by cost)" in ran.stdout
    assert "get costs more the longer the history is." in ran.stdout
    report = json.loads((command.folder / "r.json").read_text())
    [_, cost], [found] = report["checks"][0]["costs"], report["violations"]
    assert (cost["operation"], cost["items"], cost["growing"]) == (
        "get",
        [*SIZES],
        [READ, REQUESTS],
    )
    assert re.search(rf"\n +1,000 +0 +{cost[READ][-1]:,} +{cost[REQUESTS][-1]}\n", ran.stdout)

    replay = shlex.split(found["command"])[1:]
    assert command(replay).returncode == 1
    assert command([word.replace("SlicesInPython", "Rows") for word in replay]).returncode == 0

    for path, status in (("get", 0), ("add", 1)):
        waiver = {"property": "flat-cost", "path": path, "reason": "chats are short"}
        (command.folder / "allow.json").write_text(json.dumps([waiver]))
        line = f"check {target} --checks cost --seed 1 --level implied --allow allow.json"
        assert command(line).returncode == status


def test_a_suite_fails_at_level_implied_and_reports_the_figures(pytester):
    pytester.makepyfile(
        stores=STORES.read_text(),
        test_store="import sessioncheck, stores\nTestIt = sessioncheck.suite("
        "stores.SlicesInPython, contract=stores.CHAT, checks='cost', level='implied', "
        "report='r.json')",
    )
    pytester.runpytest_subprocess("-p", "no:cacheprovider").assert_outcomes(failed=1)
    [check] = json.loads((pytester.path / "r.json").read_text())["checks"]
    assert [cost["items"] for cost in check["costs"]] == [[*SIZES]] * 2


def test_the_page_plots_each_measure(browse):
    views = browse(page(data.as_json(measured(stores.SlicesInPython))))
    elements = views["light"]["elements"]
    captions = [e["text"] for e in elements if e["name"] == "figcaption"][-3:]
    assert captions == ["bytes written: flat", "bytes read: grows", "requests: grows"]
    heights = [e["box"]["y"] for e in elements if e["name"] == "circle"][-4:]
    assert heights == sorted(set(heights), reverse=True)
    assert views["phone"]["overflow"] <= 0
