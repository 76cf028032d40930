import pytest

from segmentlog import FsStore
from sessionspec.replay import DIALECTS
from tests.store.samples import SEGMENT, SESSION


@pytest.fixture(params=DIALECTS)
def store(request, tmp_path):
    with FsStore(tmp_path, sync=False, dialect=request.param) as store:
        yield store


@pytest.fixture
def dialect(store):
    return DIALECTS[store.dialect]


@pytest.fixture
def log(store):
    """The path of a log. Only its folder is there yet."""
    folder = store.root / str(SESSION)
    folder.mkdir()
    return folder / f"{SEGMENT}.jsonl"
