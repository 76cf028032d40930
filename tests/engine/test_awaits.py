"""Async stores are scheduled one await at a time, so their races repeat."""

import asyncio
import sqlite3
import weakref

import pytest

from sessioncheck.core.steps import concurrently
from tests.correct.openai import MemorySession
from tests.engine.samples import GET, POP, add
from tests.hunting import at_minimums, bound, violated


class PopsInTwoSteps(MemorySession):
    async def pop_item(self):
        newest = await self.get_items(1)
        await super().pop_item()
        return newest[0] if newest else None


class PopsInTwoStatements:
    """The race is inside one call of `to_thread`, between statements that SQLite runs."""

    def __init__(self, directory, session_id):
        self.database = sqlite3.connect(
            directory / "db", isolation_level=None, check_same_thread=False
        )
        self.database.execute("CREATE TABLE IF NOT EXISTS items (text)")

    async def add_items(self, items):
        self.database.executemany("INSERT INTO items VALUES (?)", [[i["content"]] for i in items])

    async def get_items(self, limit=None):
        rows = self.database.execute("SELECT text FROM items").fetchall()
        return [{"role": "user", "content": text} for (text,) in rows]

    async def pop_item(self):
        def pop():
            [(row, text)] = self.database.execute("SELECT max(rowid), text FROM items").fetchall()
            self.database.execute("DELETE FROM items WHERE rowid = ?", [row])
            return {"role": "user", "content": text}

        return await asyncio.to_thread(pop)

    clear_session = get_items


class KeepsATurnThatItNeverTook(MemorySession):
    """A cancel takes back the request for a turn, though the turn may have been given already."""

    taken = False

    async def pop_item(self):
        turn = asyncio.get_running_loop().create_future()

        def give():
            if not turn.cancelled():
                self.taken = True
                turn.set_result(None)

        asyncio.get_running_loop().call_later(0.01, give)
        await turn
        self.taken = False
        return await super().pop_item()

    async def get_items(self, limit=None):
        if self.taken:
            raise RuntimeError("the turn is taken")
        return await super().get_items(limit)


def test_a_late_cancel_comes_between_the_end_of_a_wait_and_the_next_line():
    pop = POP | {"fault": {"call": "await", "nth": 1, "error": "late-cancel"}}
    steps = [add("a"), concurrently([("A", [pop])], []), GET]
    assert violated(bound(KeepsATurnThatItNeverTook, "openai"), steps) == ["no-unexpected-error"]
    assert violated(bound(MemorySession, "openai"), steps) == []


class LeavesACursorOpen(MemorySession):
    """As any store on aiosqlite does, for as long as the caller keeps the `CancelledError`."""

    def __init__(self, directory, session_id):
        super().__init__(directory, session_id)
        self.cursors = weakref.WeakSet()

    async def pop_item(self):
        self.cursors.add(cursor := asyncio.Event())
        await asyncio.sleep(0)
        self.cursors.remove(cursor)
        return await super().pop_item()

    async def get_items(self, limit=None):
        if self.cursors:
            raise RuntimeError("statements in progress")
        return await super().get_items(limit)


@pytest.mark.parametrize("error", ["cancel", "late-cancel"])
def test_nothing_of_a_cancelled_call_is_kept_alive(error):
    pop = POP | {"fault": {"call": "await", "nth": 1, "error": error}}
    steps = [add("a"), concurrently([("A", [pop])], []), GET]
    contract = bound(LeavesACursorOpen, "openai")
    assert [violated(contract, steps) for _ in range(5)] == [[]] * 5


def test_a_race_across_awaits_is_found_and_repeats():
    report = at_minimums(PopsInTwoSteps, "openai", only=["concurrency"], stop_at=bool)
    [finding] = report.findings
    contract = bound(PopsInTwoSteps, "openai")
    assert finding.repeats
    assert [violated(contract, finding.violation.steps) for _ in range(20)] == [
        ["linearizable"]
    ] * 20


@pytest.mark.parametrize(("schedule", "broken"), [([], []), ([[3, 1]], ["linearizable"])])
def test_a_schedule_can_switch_between_two_statements(schedule, broken):
    race = concurrently([("A", [POP]), ("B", [POP])], schedule)
    assert violated(bound(PopsInTwoStatements, "openai"), [add("a", "b"), race, GET]) == broken


def test_a_seed_gives_the_same_findings_each_time():
    def findings():
        report = at_minimums(PopsInTwoSteps, "openai", only=["concurrency"], seed=5, stop_at=bool)
        return [finding.violation.steps for finding in report.findings]

    assert findings() == findings() != []
