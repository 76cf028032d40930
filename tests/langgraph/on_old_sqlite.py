"""The released bug of langgraph-checkpoint-sqlite 3.1.1, for an environment that has it."""

from langgraph.checkpoint.sqlite import SqliteSaver

from tests.hunting import at_minimums
from tests.language.scripts import run_script


def sqlite(directory):
    return SqliteSaver.from_conn_string(str(directory / "saver.db"))


def test_the_order_of_pending_writes_is_found():
    def is_it(finding):
        return finding.violation.property.name == "writes-order"

    target = "tests.langgraph.on_old_sqlite:sqlite"
    report = at_minimums(target, "langgraph", only=["sequential"], stop_at=is_it)
    [finding] = filter(is_it, report.findings)
    assert len(finding.violation.steps) == 4
    assert "AssertionError" in run_script(finding.script).stderr
