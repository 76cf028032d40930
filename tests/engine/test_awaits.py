"""Async stores are scheduled one await at a time, so their races repeat."""

import asyncio
import sqlite3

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
