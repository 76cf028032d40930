"""The pytest plugin. It imports nothing more of sessioncheck unless a `suite` has run."""

import secrets
from collections.abc import Generator
from typing import Any

import pytest

SEARCH_MARK = "sessioncheck_search"
#: The seed of every suite that has none of its own. All workers of a run get the same.
SEED = pytest.StashKey[int]()
#: What a search has done, as JSON, for the process that writes the report.
PARCEL = pytest.StashKey[str]()


class Collector:
    """Gathers the searches of a run, which under pytest-xdist may come from other machines."""

    def __init__(self, config: pytest.Config) -> None:
        self.parcels: list[str] = []
        self._config = config
        self._lines: list[str] = []

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if parcel := vars(report).pop("sessioncheck", None):
            self.parcels.append(parcel)

    def pytest_sessionfinish(self) -> None:
        if self.parcels:
            from sessioncheck.front import parcels

            # Without workers, each test has shown its own findings.
            in_full = self._config.pluginmanager.has_plugin("dsession")
            self._lines = parcels.deliver(self.parcels, self._config.rootpath, in_full=in_full)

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


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """Searches go last: a known bug that is back should not wait behind any of them."""
    items.sort(key=lambda item: item.get_closest_marker(SEARCH_MARK) is not None)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, Any]:
    report = yield
    if report.when == "call" and PARCEL in item.stash:
        report.sessioncheck = item.stash[PARCEL]  # xdist sends a report's attributes along
        del item.stash[PARCEL]
    return report
