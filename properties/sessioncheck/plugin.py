"""The pytest plugin: options for every `suite`, and saved traces before any search."""

import pytest

SEARCH_MARK = "sessioncheck_search"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("sessioncheck")
    group.addoption("--sessioncheck-seed", type=int, metavar="N", help="the seed of every suite")
    group.addoption(
        "--sessioncheck-time", type=float, metavar="SECONDS", help="the search time of each suite"
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", f"{SEARCH_MARK}: a search, as opposed to a saved trace")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """Searches go last: a known bug that is back should not wait behind any of them."""
    items.sort(key=lambda item: item.get_closest_marker(SEARCH_MARK) is not None)
