import pytest
from click.testing import CliRunner

from segmentlog import FsStore
from segmentlog.cli import main
from tests.store.samples import SEGMENT, SESSION


@pytest.fixture
def store(tmp_path):
    with FsStore(tmp_path / "root", sync=False) as store:
        yield store


@pytest.fixture
def put(store):
    """Writes a log's bytes, and returns its path."""

    def put(data, segment=SEGMENT, session=SESSION):
        path = store.root / str(session) / f"{segment}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        return path

    return put


@pytest.fixture
def run(store):
    """Runs a `segmentlog` command on the store's root."""

    def run(command, *arguments, root=store.root):
        return CliRunner().invoke(main, [command, str(root), *arguments], catch_exceptions=False)

    return run
