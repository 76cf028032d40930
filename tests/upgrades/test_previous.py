"""`--previous` in the command, in a suite and in reports, and in another environment."""

import json
import shlex
import shutil
from pathlib import Path

import pytest

from sessioncheck.core.errors import CannotCheck
from sessioncheck.core.steps import OLD, on, reopen
from sessioncheck.plan.upgrade_traces import UpgradeTraces
from sessioncheck.spec import Method, bind
from tests.engine.conftest import Command
from tests.engine.samples import serving
from tests.hunting import bound, planner_for, report_on, verdicts, violated
from tests.upgrades import on_sqlite as sqlite
from tests.upgrades.binding import chat
from tests.upgrades.test_migrations import GET, add

HERE = Path(__file__).parent
OURS = "--contract binding.py:chat"
DOUBLE = [on(OLD, add("a")), on(OLD, add("a")), reopen(OLD), GET]


@pytest.fixture
def command(tmp_path):
    command = Command(tmp_path)
    for name in ("binding.py", "on_sqlite.py"):
        shutil.copy(HERE / name, command.folder)
    return command


def test_a_finding_names_the_versions_and_replays_only_with_the_previous_one(command):
    new, old = "on_sqlite.py:DropsRepeats", "on_sqlite.py:First"
    options = "--checks upgrade --time 0 --jobs 1 --seed 1 -x --report r.json"
    found = command(f"check {new} --previous {old} {OURS} {options}")
    assert found.returncode == 1
    assert f"Checking {new} after {old} against" in found.stdout
    for step in ("2. old: add(", "3. old: close()", "4. new: get("):
        assert step in found.stdout
    report = json.loads((command.folder / "r.json").read_text())
    failure = report["violations"][0]
    assert (report["previous"], failure["versions"]) == (old, ["old", "old", "old", "new"])

    again = command([*shlex.split(failure["command"])[1:], "--report", "r.html"])
    assert (again.returncode, "FAILED survives-upgrade" in again.stdout) == (1, True)
    page = (command.folder / "r.html").read_text()
    assert all(text in page for text in (">old</span>", ">new</span>", f"previous version {old}"))
    mended = f"replay {failure['file']} --target on_sqlite.py:MovesTheRows"
    assert command(f"{mended} --previous {old}").returncode == 0
    without = command(mended)
    assert (without.returncode, "give --previous" in without.stdout) == (2, True)


def test_without_the_option_the_check_is_skipped(command):
    result = command("check --checks upgrade")
    assert result.returncode == 2
    assert "skipped   give the store's earlier version with --previous" in result.stdout


@pytest.mark.parametrize(
    ("previous", "cause"),
    [
        ("gone.py:Store", "gone.py: no such file"),
        (7, "7 is no factory"),
        ("fs", "has no add()"),
        (lambda directory: 1 / 0, "will not open: ZeroDivisionError"),
        (lambda directory, url: None, "needs a `url`"),
        (sqlite.StoresNothing, "leaves nothing to upgrade"),
        ("exec:true", "does not serve the my-history contract.*ended with status 0"),
        (serving("gone.py:Store"), "gone.py: no such file"),
        (serving("fs", "--contract", "gone.py:chat"), "no such file; give `serve` a --contract"),
    ],
    ids=range(9),
)
def test_a_bad_previous_version_is_refused_with_the_cause(previous, cause):
    with pytest.raises(CannotCheck, match=f"^--previous: .*{cause}"):
        bound(sqlite.AddsAColumn, chat, previous=previous)


def test_an_agent_takes_none(command):
    result = command("check my.py:FsStore --contract agent --previous fs")
    assert (result.returncode, "not for a whole agent" in result.stderr) == (2, True)


def test_a_suite_takes_it_with_fixtures_and_replays_what_it_saved(pytester):
    for name in ("binding.py", "on_sqlite.py"):
        shutil.copy(HERE / name, pytester.path)
    pytester.makepyfile(
        test_chat="""
        import pytest, sessioncheck, on_sqlite
        from binding import chat

        @pytest.fixture
        def kind():
            return on_sqlite.First

        def old(directory, kind):
            return kind(directory)

        TestChat = sessioncheck.suite(
            on_sqlite.DropsRepeats, contract=chat, previous=old, checks="upgrade", exitfirst=True
        )
        """
    )
    pytester.runpytest_subprocess().stdout.fnmatch_lines(
        ["*FAILED survives-upgrade*", "*pytest -k*"]
    )
    pytester.runpytest_subprocess("-k", "saved and survives").assert_outcomes(failed=1)


def test_a_bound_contract_is_served_from_another_process():
    previous = serving(f"{sqlite.__name__}:First")
    assert violated(bound(sqlite.DropsRepeats, chat, previous=previous), DOUBLE) == [
        "survives-upgrade"
    ]


def test_the_old_version_may_have_a_binding_of_its_own(tmp_path):
    (tmp_path / "old.py").write_text(
        "from sessioncheck.spec import Method, bind\n"
        "from tests.upgrades.on_sqlite import First\n"
        "class Old(First):\n"
        "    say, add = First.add, None\n"
        "say, get = Method('say', 'session', 'message'), Method('get', 'session')\n"
        "chat = bind('history', add=say, get=get)\n"
    )
    previous = serving(f"{tmp_path}/old.py:Old", "--contract", f"{tmp_path}/old.py:chat")
    subject = bound(sqlite.MovesTheRows, chat, previous=previous)
    assert "clear" in subject.traits.previous.lacks
    assert violated(subject, DOUBLE) == []


numbered = bind(
    "history",
    name="numbered",
    create=Method("create"),
    add=Method("add", "session", "message"),
    get=Method("get", "session"),
)


def test_ids_that_either_version_makes_reach_the_other():
    subject = bound(sqlite.MakesIds, numbered, previous=serving(f"{sqlite.__name__}:MakesIds"))
    creates = [on(OLD, {"op": "create", "session": "s1"}), {"op": "create", "session": "s2"}]
    calls = [add("a"), on(OLD, add("b", "s2")), on(OLD, GET), GET | {"session": "s2"}]
    assert violated(subject, [*creates, *calls]) == []
    forgetful = bound(sqlite.ForgetsIds, numbered, previous=serving(f"{sqlite.__name__}:MakesIds"))
    assert violated(forgetful, [*creates, *calls])[0] == "side-by-side"


@pytest.mark.parametrize("contract", ["pod", "service"])
def test_a_layer_is_served_whole(contract):
    subject = bound("fs", contract, previous=serving("fs"))
    traces = UpgradeTraces(planner_for(subject))
    steps = [*traces.hand_overs(traces.setup), traces.side_by_side(traces.setup, OLD)]
    report = report_on(subject, steps)
    assert set(verdicts(report).values()) == {"passed"}
    assert (report.findings, report.checks[0].counts["old_bugs"]) == ([], 0)
    assert f"the previous {contract}" not in report.skipped
