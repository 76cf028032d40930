"""What the generated checks leave out: bad arguments, dialects, and many writers."""

import contextlib
import math
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from segmentlog import Conflict, Corrupt, InvalidEntry, entries
from tests.store.samples import CONVERSATION, IDS, SEGMENT, SESSION, said, turn


def test_a_batch_with_an_invalid_entry_changes_nothing(open_store):
    store = open_store()
    store.create_segment(*IDS, CONVERSATION)
    with pytest.raises(InvalidEntry):
        store.create_segment(*IDS, [turn(1), entries.Extension(1, "d", math.nan)])
    assert store.read_all(*IDS) == CONVERSATION


def test_bad_arguments_are_refused(open_store):
    store = open_store()
    store.append(*IDS, turn(1))
    with pytest.raises(TypeError, match=r"must be a uuid\.UUID, not str"):
        store.append(str(SESSION), SEGMENT, turn(2))
    with pytest.raises(ValueError, match="cannot keep -1"):
        store.truncate(*IDS, -1)
    with pytest.raises(Corrupt, match="entries of 1"):
        store.truncate(*IDS, 10**30)
    with pytest.raises(Conflict):
        store.append(*IDS, turn(2), expected_count=10**30)
    assert store.read_all(*IDS) == [turn(1)]


def test_an_entry_of_the_other_dialect_is_named_and_kept(open_store):
    written = [turn(1), entries.PausedTurnAbandoned(2)]
    open_store().create_segment(*IDS, written)
    legacy = open_store(dialect="legacy")
    with pytest.raises(InvalidEntry):
        legacy.append(*IDS, written[1])
    for call in (lambda: legacy.read_all(*IDS), lambda: legacy.truncate(*IDS, 1)):
        with pytest.raises(Corrupt, match=rf"{SEGMENT}.*:2: .*current"):
            call()
    assert open_store().read_all(*IDS) == written


def test_a_long_segment_is_created_and_cut(open_store):
    store, many = open_store(), [turn(n) for n in range(9000)]  # past Lua's limit on `unpack`
    store.create_segment(*IDS, iter(many))
    store.truncate(*IDS, 8999, expected_count=9000)
    assert store.read_all(*IDS) == many[:-1]


def test_a_closed_handle_works_on(open_store):
    store = open_store()
    store.append(*IDS, said("\0 \u2028 \U0001f600"))
    store.close()
    assert store.read_all(*IDS) == [said("\0 \u2028 \U0001f600")]


def test_one_writer_wins_each_count(open_store):
    def write(_):
        store, won = open_store(), []
        for count in range(40):
            with contextlib.suppress(Conflict):
                store.append(*IDS, turn(count), expected_count=count)
                won.append(count)
        return won

    with ThreadPoolExecutor(4) as pool:
        wins = [count for won in pool.map(write, range(4)) for count in won]
    assert sorted(wins) == list(range(40))
    assert open_store().read_all(*IDS) == [turn(count) for count in range(40)]


def test_the_manuals_example_prints_what_it_says(redis_url, tmp_path, monkeypatch, capsys):
    manual = (Path(__file__).parents[2] / "docs" / "backends.md").read_text(encoding="utf-8")
    [example] = re.findall(r"```python\n(.*?)```", manual, re.S)
    monkeypatch.chdir(tmp_path)
    exec(example.replace("redis://localhost:6379/0", redis_url), {})
    assert capsys.readouterr().out == example.rpartition("# ")[2] * 3
