"""The Hypothesis machines that a careful user would write in an hour, as a baseline.

Each has a list for a model, two handles, reopening, arbitrary text and JSON, and every method.
"""

import asyncio
import copy
import itertools
import tempfile
from pathlib import Path
from typing import Any

from claude_agent_sdk import fold_session_summary
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

HANDLES = st.sampled_from([0, 1])
NUMBERS = st.integers(-(2**53), 2**53) | st.floats(allow_nan=False, allow_infinity=False)
JSON = st.recursive(
    st.none() | st.booleans() | NUMBERS | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)


class Plain(RuleBasedStateMachine):
    def __init__(self, factory: Any) -> None:
        super().__init__()
        self.factory = factory
        self.scratch = tempfile.TemporaryDirectory()
        self.loop = asyncio.new_event_loop()
        self.run = self.loop.run_until_complete
        self.handles: dict[Any, Any] = {}
        self.model: dict[Any, list[Any]] = {}

    def store(self, handle: int, *arguments: str) -> Any:
        if (handle, *arguments) not in self.handles:
            self.handles[handle, *arguments] = self.factory(Path(self.scratch.name), *arguments)
        return self.handles[handle, *arguments]

    @rule()
    def reopen(self) -> None:
        self.handles.clear()

    def teardown(self) -> None:
        self.loop.close()
        self.scratch.cleanup()


SESSIONS = st.sampled_from(["a", "b"])
ITEMS = st.fixed_dictionaries(
    {"role": st.sampled_from(["user", "assistant"]), "content": st.text()},
    optional={"id": st.text(), "provider_data": JSON},
)


class PlainOpenAI(Plain):
    @rule(handle=HANDLES, session=SESSIONS, items=st.lists(ITEMS, max_size=5))
    def add_items(self, handle: int, session: str, items: list[Any]) -> None:
        self.model.setdefault(session, []).extend(copy.deepcopy(items))
        self.run(self.store(handle, session).add_items(items))

    @rule(handle=HANDLES, session=SESSIONS, limit=st.integers(0, 10))
    def get_items(self, handle: int, session: str, limit: int) -> None:
        expected = self.model.get(session, [])[-limit:] if limit else []
        assert self.run(self.store(handle, session).get_items(limit)) == expected

    @rule(handle=HANDLES, session=SESSIONS)
    def pop_item(self, handle: int, session: str) -> None:
        expected = self.model[session].pop() if self.model.get(session) else None
        assert self.run(self.store(handle, session).pop_item()) == expected

    @rule(handle=HANDLES, session=SESSIONS)
    def clear_session(self, handle: int, session: str) -> None:
        self.model[session] = []
        self.run(self.store(handle, session).clear_session())

    @invariant()
    def history_agrees(self) -> None:
        for session, items in self.model.items():
            assert self.run(self.store(0, session).get_items()) == items


KEYS = st.tuples(SESSIONS, SESSIONS, st.sampled_from([None, None, "subagents/a", "subagents/b"]))
ENTRIES = st.fixed_dictionaries(
    {"type": st.sampled_from(["user", "assistant", "tag"])},
    optional={"uuid": st.none(), "customTitle": st.text(), "tag": st.text(), "message": JSON},
)


def native(key: tuple[str, str, str | None]) -> dict[str, str]:
    return {"project_key": key[0], "session_id": key[1]} | ({"subpath": key[2]} if key[2] else {})


class PlainClaude(Plain):
    def __init__(self, factory: Any) -> None:
        super().__init__(factory)
        self.uuids = map(str, itertools.count())

    def has_all_methods(self) -> bool:
        return hasattr(self.store(0), "delete")

    @rule(handle=HANDLES, key=KEYS, entries=st.lists(ENTRIES, min_size=1, max_size=5))
    def append(self, handle: int, key: Any, entries: list[Any]) -> None:
        entries = [e | {"uuid": next(self.uuids)} if "uuid" in e else e for e in entries]
        self.model.setdefault(key, []).extend(copy.deepcopy(entries))
        self.run(self.store(handle).append(native(key), entries))

    @rule(handle=HANDLES, key=KEYS)
    def retry(self, handle: int, key: Any) -> None:
        if again := [entry for entry in self.model.get(key, [])[-1:] if "uuid" in entry]:
            self.run(self.store(handle).append(native(key), copy.deepcopy(again)))

    @rule(handle=HANDLES, key=KEYS)
    def load(self, handle: int, key: Any) -> None:
        assert self.run(self.store(handle).load(native(key))) == self.model.get(key)

    @precondition(has_all_methods)
    @rule(handle=HANDLES, key=KEYS)
    def delete(self, handle: int, key: Any) -> None:
        prefix = key if key[2] else key[:2]
        self.model = {k: v for k, v in self.model.items() if k[: len(prefix)] != prefix}
        self.run(self.store(handle).delete(native(key)))

    @precondition(has_all_methods)
    @rule(handle=HANDLES, project=SESSIONS, session=SESSIONS)
    def listings(self, handle: int, project: str, session: str) -> None:
        store, key = self.store(handle), native((project, session, None))
        main = {k[1]: v for k, v in self.model.items() if k[0] == project and not k[2]}
        listed = self.run(store.list_sessions(project))
        assert sorted(row["session_id"] for row in listed) == sorted(main)
        assert all(row["mtime"] > 1e12 for row in listed)
        summaries = {
            s["session_id"]: s["data"] for s in self.run(store.list_session_summaries(project))
        }
        assert summaries == {s: fold_session_summary(None, key, v)["data"] for s, v in main.items()}
        subkeys = sorted(k[2] for k in self.model if k[:2] == (project, session) and k[2])
        assert sorted(self.run(store.list_subkeys(key))) == subkeys

    @invariant()
    def transcripts_agree(self) -> None:
        for key, entries in self.model.items():
            assert self.run(self.store(0).load(native(key))) == entries


MACHINES = {"claude": PlainClaude, "openai": PlainOpenAI}
