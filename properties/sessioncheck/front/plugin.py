"""The pytest plugin. It imports nothing more of sessioncheck unless a `suite` has run."""

import secrets
from collections.abc import Generator
from typing import Any

import pytest

SEARCH_MARK = "sessioncheck_search"
#: The seed of every suite that has none of its own. All workers of a run get the same.
SEED = pytest.StashKey[int]()
#: What a search has done, as JSON, for the process that writes the report.
SHARD_REPORT = pytest.StashKey[str]()


class Collector:
    """Gathers the searches of a run, which under pytest-xdist may come from other machines."""

    def __init__(self, config: pytest.Config) -> None:
        self.shards: list[str] = []
        self._config = config
        self._lines: list[str] = []

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Generator[None, None, None]:
        """JUnit XML gets a worker's findings in full. The terminal gets each once, at the end."""
        brief = report.longrepr
        if shard := vars(report).pop("sessioncheck", None):
            self.shards.append(shard)
            if report.failed and self._config.getoption("xmlpath", None):
                from sessioncheck.front import shard_reports

                findings = shard_reports.findings_in(shard, self._config.rootpath)
                report.longrepr = "\n".join([str(brief), *findings])
        try:
            return (yield)
        finally:
            report.longrepr = brief

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self.shards:
            from sessioncheck.front import shard_reports

            # Without workers, each test has shown its own findings.
            in_full = self._config.pluginmanager.has_plugin("dsession")
            delivered = shard_reports.deliver(self.shards, self._config.rootpath, in_full=in_full)
            self._lines = delivered.lines
            if delivered.has_stale_waivers and session.exitstatus == pytest.ExitCode.OK:
                session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._lines:
            terminalreporter.section("sessioncheck")
            terminalreporter.write_line("\n".join(self._lines))


COLLECTOR = pytest.StashKey[Collector]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("sessioncheck")
    group.addoption("--sessioncheck-seed", type=int, metavar="N", help="the seed of every suite")
    group.addoption(
        "--sessioncheck-time", type=float, metavar="SECONDS", help="the search time of each suite"
    )
    group.addoption(
        "--sessioncheck-work", type=int, metavar="N", help="in place of a time: how far to search"
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", f"{SEARCH_MARK}: a search, as opposed to a saved trace")
    from_controller = getattr(config, "workerinput", {})
    config.stash[SEED] = from_controller.get("sessioncheck_seed", secrets.randbelow(1_000_000))
    if not from_controller:
        config.stash[COLLECTOR] = Collector(config)
        config.pluginmanager.register(config.stash[COLLECTOR])


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    node.workerinput["sessioncheck_seed"] = node.config.stash[SEED]
    # In these modes one worker would run all the shards of a suite, one after another.
    is_spread = node.config.getoption("dist") not in ("loadfile", "loadscope", "each")
    node.workerinput["sessioncheck_shards"] = node.workerinput["workercount"] if is_spread else 1


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """Searches go last: a known bug that is back should not wait behind any of them."""
    items.sort(key=lambda item: item.get_closest_marker(SEARCH_MARK) is not None)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, Any]:
    report = yield
    if report.when == "call" and SHARD_REPORT in item.stash:
        report.sessioncheck = item.stash[SHARD_REPORT]  # xdist sends a report's attributes along
        del item.stash[SHARD_REPORT]
    return report
