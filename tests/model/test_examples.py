"""The specification by example, above all where it departs from the Rust store."""

import pytest

from sessionspec import invariants, operations
from sessionspec import store as methods
from sessionspec.replay import DIALECTS, EMPTY, message, replay
from sessionspec.values import CONFLICT, UNKNOWN_TURN, Bad, Blank, Error, Key, Store

CURRENT = DIALECTS["current"]
LOG, FORK = Key("s1", "g1"), Key("s1", "g2")


def typed(text):
    return [{"kind": "file_ref", "path": text}]


def says(text):
    return {"kind": "user_input", "ts": 0, "segments": typed(text)}


def turn_end(count):
    return {"kind": "turn_end", "ts": 0, "turn_count": count}


def holding(*entries):
    return after(methods.create_segment(Store(), LOG, entries))


def answer(allowed):
    return allowed[0][0]


def after(allowed):
    return allowed[0][1]


TWO_TURNS = holding(says("a"), turn_end(1), says("b"), turn_end(2))


def test_a_fork_holds_the_conversation_up_to_its_turn_and_counts_afresh():
    store = after(operations.fork_at(TWO_TURNS, LOG, 1, FORK.segment, 0, CURRENT))
    assert answer(operations.restore(store, FORK, CURRENT)) == EMPTY | {
        "session_id": "s1",
        "history": [message("user", "@a")],
        "user_segments": [typed("a")],
        "entries_count": 1,
    }
    assert store.logs[FORK].entries[0]["forked_from"] == {"segment_id": "g1", "at_turn_index": 1}
    assert store.logs[LOG] == TWO_TURNS.logs[LOG]


def test_a_fork_at_an_unknown_turn_creates_nothing():
    assert operations.fork_at(TWO_TURNS, LOG, 3, "g2", 0, CURRENT) == [(UNKNOWN_TURN, TWO_TURNS)]


def test_a_compaction_keeps_the_typed_input_of_the_messages_that_it_retains():
    state = replay(TWO_TURNS.logs[LOG].entries, CURRENT)
    shorter = state | {"history": [message("system", "summary"), state["history"][-1]]}
    [header] = after(operations.compact(TWO_TURNS, LOG, shorter, "g2", 0)).logs[FORK].entries
    assert header["user_segments"] == [typed("b")]
    assert header["compacted_from"] == {"segment_id": "g1", "at_turn_index": 2}
    assert "forked_from" not in header


@pytest.mark.parametrize(("tally", "head"), [(3, [*FORK, 1]), (4, [*LOG, 4]), (5, [*FORK, 1])])
def test_a_writer_stays_only_on_an_equal_count(tally, head):
    assert answer(operations.ensure_head_or_fork(TWO_TURNS, LOG, tally, EMPTY, "g2", 0)) == head


def test_a_stale_or_impossible_count_changes_nothing():
    assert methods.append(TWO_TURNS, LOG, [says("c")], expected=3) == [(CONFLICT, TWO_TURNS)]
    assert methods.truncate(TWO_TURNS, LOG, 5) == [(Error("corrupt", 5), TWO_TURNS)]


def test_a_bad_line_is_counted_and_fails_reads_and_truncations_at_its_physical_line():
    store = methods.insert_line(holding(says("a")), LOG, 1, Bad("garbage"))
    store = methods.insert_line(store, LOG, 0, Blank(""))
    assert answer(methods.read_entry_count(store, LOG)) == 2
    assert methods.read_all(store, LOG) == [(Error("corrupt", 3), store)]
    assert methods.truncate(store, LOG, 1) == [(Error("corrupt", 3), store)]


def test_an_append_sets_a_torn_tail_aside():
    torn = methods.end_without_line_feed(holding(says("a")), LOG, '{"ki')
    assert answer(methods.read_all(torn, LOG)) == [says("a")]
    log = after(methods.append(torn, LOG, [says("b")])).logs[LOG]
    assert (log.entries, log.fragment, log.set_aside) == ([says("a"), says("b")], None, {'{"ki'})


@pytest.mark.parametrize(("dialect", "interrupted"), [("current", True), ("legacy", False)])
def test_a_run_that_never_ended_is_interrupted_in_the_current_dialect(dialect, interrupted):
    invoke = {"kind": "invoke", "ts": 0, "trigger": "user_send"}
    assert replay([invoke], DIALECTS[dialect])["last_run_interrupted"] is interrupted


def test_stores_that_python_takes_to_be_equal_differ():
    assert len({holding({"payload": payload}) for payload in (1, 1.0, True)}) == 3


def forked_from(segment, history):
    origin = {"segment_id": segment, "at_turn_index": 1}
    return operations.header("s1", EMPTY | {"history": history}, 0, forked_from=origin)


GOOD_FORK = forked_from("g1", [message("user", "@a")])


@pytest.mark.parametrize(
    ("logs", "broken"),
    [
        ({FORK: [GOOD_FORK]}, None),
        ({FORK: [forked_from("g1", [])]}, "a fork holds the history of its source at that turn"),
        ({FORK: [GOOD_FORK], LOG: [says("a")]}, "a fork never changes its source"),
        ({LOG: [GOOD_FORK]}, "lineage has no cycle"),
        ({LOG: [says("c")]}, "replay of a prefix equals the state at that point"),
    ],
)
def test_each_invariant_can_be_broken(logs, broken):
    store = TWO_TURNS
    for key, entries in logs.items():
        store = after(methods.create_segment(store, key, entries))
    assert next(invariants.broken_by(TWO_TURNS, store, CURRENT), None) == broken
