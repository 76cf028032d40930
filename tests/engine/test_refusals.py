"""What a foreign store may refuse, and how it may be built, without being flagged."""

import sqlite3

import pytest

from sessioncheck.core.errors import without_passwords
from sessioncheck.core.steps import on
from tests.correct.openai import MemorySession
from tests.engine.samples import GET, add
from tests.hunting import bound, violated


class ConflictError(Exception):
    pass


def refusing(text, error):
    class Refuses(MemorySession):
        async def add_items(self, items):
            if items[0]["content"] == text:
                raise error
            await super().add_items(items)

    return bound(Refuses, "openai")


def test_a_writer_is_stale_only_once_another_has_written():
    contract = refusing("b", ConflictError())
    assert violated(contract, [on("B", add("a")), add("b"), GET]) == []
    assert violated(contract, [add("a"), add("b"), GET]) == ["no-unexpected-error"]


def test_only_an_unusual_id_may_be_refused_whatever_the_message():
    contract = refusing("b", ValueError("blocked, or else locked"))
    assert violated(contract, [add("b") | {"session": "a/b"}]) == []
    assert violated(contract, [add("b")]) == ["no-unexpected-error"]


def test_an_async_store_is_opened_used_and_closed_in_one_thread():
    class TiedToItsThread(MemorySession):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            self.database = sqlite3.connect(":memory:")
            self.close = self.database.close

        async def get_items(self, limit=None):
            self.database.execute("SELECT 1")
            return await super().get_items(limit)

    assert violated(bound(TiedToItsThread, "openai"), [add("a"), GET]) == []


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("exec:serve redis://:p@ss@host:1/0", "exec:serve redis://host:1/0"),
        ("redis:/me:secret@host", "redis:/host"),
        ("file.py:factory", "file.py:factory"),
    ],
)
def test_a_password_is_not_shown(text, shown):
    assert without_passwords(text) == shown
