import time

import pytest

import segmentlog as sl
from segmentlog import Config, Message, State, ToolCall, ToolResult, Usage, inputs, system
from segmentlog import entries as log
from tests.store.samples import CONVERSATION, IDS, SEGMENT, SESSION, header, said, turn


def test_new_ids_list_newest_first(store):
    heads = [sl.create(store) for _ in range(50)]
    assert store.list_sessions() == [head.session for head in reversed(heads)]
    forks = [sl.fork_at(store, *heads[0][:2], 0).segment for _ in range(50)]
    assert store.list_segments(heads[0].session) == [*reversed(forks), heads[0].segment]
    assert {identifier.version for identifier in forks} == {7}


def test_create_with_ids_in_use_adds_a_header(store):
    for ts in (1, 2):
        sl.create(store, new_session=SESSION, new_segment=SEGMENT, ts=ts)
    assert store.read_all(*IDS) == [header(ts=1), header(ts=2)]


def test_fork_at_takes_the_first_matching_turn(store):
    store.create_segment(*IDS, [*CONVERSATION, said("later"), turn(1)])
    head = sl.fork_at(store, *IDS, 1)
    [start] = store.read_all(*head[:2])
    assert (head.session, start.forked_from) == (SESSION, log.Origin(SEGMENT, 1))
    state, source = sl.restore_by_segment(store, head.segment), sl.replay(CONVERSATION)
    assert (state.history, state.user_segments) == (source.history, source.user_segments)
    assert (state.turn_count, state.config.temperature) == (0, 0.7)


def test_fork_at_zero_takes_the_leading_headers(store):
    store.create_segment(*IDS, [header(), header(system_prompt="b"), turn(0), header()])
    assert sl.restore(store, *sl.fork_at(store, *IDS, 0)[:2]).system_prompt == "b"


def test_fork_at_an_unknown_turn_creates_nothing(store):
    store.create_segment(*IDS, CONVERSATION)
    with pytest.raises(sl.UnknownTurn):
        sl.fork_at(store, *IDS, 2)
    assert store.list_segments(SESSION) == [SEGMENT]


def test_fork_and_compaction_start_from_the_given_state(store):
    typed = ((inputs.Text("dropped"),), (inputs.FileRef("a"),))
    state = State(history=(Message.of("user", "@a"),), turn_count=4, user_segments=typed)
    common = {"history": state.history, "user_segments": typed[1:]}
    forked = sl.fork(store, state, ts=1)
    assert store.read_all(*forked[:2]) == [header(session_id=forked.session, **common)]
    compacted = sl.create_compacted_segment(store, *IDS, state, ts=1)
    origin = log.Origin(SEGMENT, 4)
    assert store.read_all(*compacted[:2]) == [header(compacted_from=origin, **common)]
    with pytest.raises(sl.NotFound):
        sl.restore_by_segment(store, SEGMENT)


@pytest.mark.parametrize(("tally", "forks"), [(1, True), (2, False), (3, True)])
def test_ensure_head_or_fork(store, tally, forks):
    store.create_segment(*IDS, [header(), turn(1)])
    head = sl.ensure_head_or_fork(store, sl.Head(*IDS, tally), State(turn_count=1))
    assert (head.segment != SEGMENT, head.tally) == (forks, 1 if forks else 2)
    origin = store.read_all(*head[:2])[0].forked_from
    assert origin == (log.Origin(SEGMENT, 1) if forks else None)


def test_save_delta_stamps_all_entries_once(store, monkeypatch):
    monkeypatch.setattr(time, "time_ns", iter(range(7_000_000, 10**9, 10**6)).__next__)
    note, call, result = Message.of("system", "s"), ToolCall("c", "n", ""), ToolResult("c", "s")
    items = [Message.of("user", "u"), note, call, result]
    assert sl.save_delta(store, *IDS, items, expected_count=0) == 3
    monkeypatch.undo()
    assert store.read_all(*IDS) == [
        log.AssistantItem(7, note),
        log.AssistantItem(7, call),
        log.ToolResultEntry(7, result),
    ]


SAVES = [
    (sl.save_invoke, ["wakeup"], log.Invoke(7, "wakeup")),
    (sl.save_user_input, [[inputs.Text("a")]], log.UserInput(7, (inputs.Text("a"),))),
    (sl.save_system_item, [system.Interrupt("b")], log.SystemItemEntry(7, system.Interrupt("b"))),
    (sl.save_turn_end, [2], log.TurnEnd(7, 2)),
    (sl.save_run_completed, ["paused"], log.RunCompleted(7, False, "paused")),
    (sl.save_run_errored, ["m"], log.RunErrored(7, True, "m")),
    (sl.save_paused_turn_abandoned, [], log.PausedTurnAbandoned(7)),
    (sl.save_config_changed, [Config(top_k=1)], log.ConfigChanged(7, Config(top_k=1))),
    (sl.save_usage, [Usage(1, 2, 3, 4, 5)], log.LlmUsage(7, 1, 2, 3, 4, 5)),
    (sl.save_extension, ["d", None], log.Extension(7, "d", None)),
]


@pytest.mark.parametrize(("save", "arguments", "entry"), SAVES, ids=[s[0].__name__ for s in SAVES])
def test_each_save_appends_one_entry(store, monkeypatch, save, arguments, entry):
    with monkeypatch.context() as patch:
        patch.setattr(time, "time_ns", lambda: 7_000_000)
        save(store, *IDS, *arguments)
    with pytest.raises(sl.Conflict):
        save(store, *IDS, *arguments, expected_count=0)
    save(store, *IDS, *arguments, ts=7, expected_count=1)
    assert store.read_all(*IDS) == [entry, entry]


def test_replay_can_resume():
    for cut in range(len(CONVERSATION)):
        start = sl.replay(CONVERSATION[:cut])
        assert sl.replay(iter(CONVERSATION[cut:]), start=start) == sl.replay(CONVERSATION)
