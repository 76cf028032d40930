import pytest

from tests.language.scripts import ROOT


@pytest.fixture(autouse=True, scope="session")
def packages():
    if not (ROOT / "node_modules" / "tsx").is_dir():
        pytest.fail("these tests need the packages of package.json: run `tox -e node`")
