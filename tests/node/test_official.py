"""The frameworks' own stores: what is found, and that Node alone shows it."""

import subprocess

import pytest

from sessioncheck import contracts
from sessioncheck.engine.worker import Worker
from sessioncheck.plan.checks import CHECKS
from sessioncheck.search.run import Options, run_checks
from sessioncheck.targets.loading import load, served
from tests.hunting import script_of
from tests.language.scripts import ROOT
from tests.node.running import EXAMPLES, HERE, run_script

BIG = {"op": "put_lossy", "value": {"$BigInt": "9007199254740993"}, "to": "checkpoint"}
PUT = {"op": "put", "thread": "t1", "id": "c1", "values": {"messages": ["a"]}}
BYTES = [{"channel": "answer", "value": {"$Uint8Array": "00ff80"}}]
WRITE = {"op": "put_writes", "thread": "t1", "id": "c1", "task": 1, "writes": BYTES}
GET = {"op": "get_tuple", "thread": "t1"}
CLASH = [
    {"op": "append", "project": "a/b", "session": "s1", "entries": [{"type": "user"}]},
    {"op": "list_session_summaries", "project": "a"},
]
#: By export: its file, its contract, and the properties of level `must` that it breaks.
STORES = {
    "memory": ("savers.ts", "langgraph", {"lossy-values", "no-unexpected-error"}),
    "sqlite": ("savers.ts", "langgraph", {"lossy-values", "no-unexpected-error", "pending-writes"}),
    "postgres": ("savers.ts", "langgraph", {"lossy-values"}),
    "openai": ("sessions.ts", "openai", set()),
    "claude": ("sessions.ts", "claude", {"separator-clash"}),
}


def opened(name):
    if name == "sqlite" and not any(ROOT.glob("node_modules/better-sqlite3/build/*/*.node")):
        subprocess.run(["npm", "rebuild", "better-sqlite3"], cwd=ROOT, check=True)
    target = load(
        f"{EXAMPLES}/{STORES[name][0]}:{name}", volatile=name not in ("sqlite", "postgres")
    )
    return served(target, "postgres" if name == "postgres" else None)


def examined(name, target):
    return contracts.examine(contracts.find(STORES[name][1]), target, 20)


@pytest.mark.parametrize(
    ("name", "traces"),
    [
        ("memory", [[PUT, WRITE, GET]]),
        ("postgres", [[BIG]]),
        ("claude", [CLASH]),
        pytest.param(
            "sqlite",
            [[BIG], [PUT, WRITE, GET], [{"op": "delete_thread", "thread": "t1"}]],
            marks=pytest.mark.long,
        ),
    ],
)
def test_a_finding_shows_in_its_script_and_without_the_checker(name, traces):
    with opened(name) as target, Worker(examined(name, target), 20) as worker:
        url = [target.server.url] if target.server else []
        for steps in traces:
            [found] = worker.run(steps).violations
            error = str(found.difference.actual).partition("'exception': ")[2][1:].partition(":")[0]
            ran = run_script(script_of(found, worker.subject), *url)
            assert (error or "AssertionError") in ran.stderr
        subprocess.run(["node", HERE / "alone.mjs", name, *url], check=True)


@pytest.mark.long
@pytest.mark.parametrize("name", STORES)
def test_it_gets_a_whole_verdict(name):
    with opened(name) as target:
        report = run_checks(examined(name, target), CHECKS, Options(seed=1, work=0, jobs=2))
    broken = {finding.violation.property for finding in report.findings}
    assert {each.name for each in broken if each.level == "must"} == STORES[name][2]
    assert "undecided" not in {tally.status for tally in report.checks}
