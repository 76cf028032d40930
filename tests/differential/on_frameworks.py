"""Replay on the frameworks' own services. Run by name, where the pinned releases are installed."""

from sessioncheck.front.differential import replay
from sessioncheck.targets.loading import load
from tests.frameworks import adk_targets, trpc_targets


def wrong_ones(result):
    return {
        (found["wrong"].rpartition(":")[2], found["property"])
        for found in result.differences
        if found["wrong"]
    }


def test_trpc_sql_puts_the_summary_last(shipped):
    targets = [load(trpc_targets.in_memory), load(trpc_targets.sql)]
    cases = shipped("tool_call", "memory_isolation", "summary_create")
    result = replay([cases], targets, contract="trpc")
    assert [tally.status for tally in result.report.checks] == ["passed", "passed", "failed"]
    assert wrong_ones(result) == {("sql", "summary-first")}
    assert [(d["summary_id"], d["path"]) for d in result.differences] == [
        ("summary-1", "events[0]")
    ]


def test_the_public_cases_find_only_the_doubled_retry_in_trpc_memory(shared_data):
    files = sorted((shared_data / "replay-cases").glob("*.jsonl"))
    result = replay(files, [load(trpc_targets.in_memory)], contract="trpc")
    assert wrong_ones(result) == {("in_memory", "retry-stored-once")}


def test_adk_skips_what_it_lacks_and_sorts_by_timestamp_in_sqlite(shipped):
    targets = [load(adk_targets.in_memory), load(adk_targets.sqlite)]
    cases = shipped("state_scopes", "summary_create", "clock_skew")
    result = replay([cases], targets, contract="adk")
    assert [tally.status for tally in result.report.checks] == ["passed", "skipped", "failed"]
    assert wrong_ones(result) == {("sqlite", "order-clock-skew")}
