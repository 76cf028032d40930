"""The contract's state machine: a rule for every method."""

from collections.abc import Sequence

from hypothesis.stateful import rule

from sessioncheck.adapters.lists import POISON
from sessioncheck.compare import Json
from sessioncheck.contract import Contract
from sessioncheck.contracts.claude.entries import Entries
from sessioncheck.contracts.claude.small import MAIN, at, key_of
from sessioncheck.contracts.lists.ids import FAMILIES
from sessioncheck.generate.machine import Machine
from sessioncheck.generate.values import Values
from sessioncheck.steps import Op
from sessionspec.lists import Key, Lists

_SUBPATHS = ["subagents/agent-1", "subagents/agent-10", "subagents/agent-1/workflows/run-1"]


class ClaudeMachine(Machine[Lists]):
    def __init__(self, contract: Contract[Lists], values: Values, handles: Sequence[str]) -> None:
        super().__init__(contract, values, handles)
        self._entries = Entries(values)
        self._parts = [["p1", "p2"], ["s1", "s2"], _SUBPATHS]
        if not values.small and values.chance(0.3):
            self._parts[values.random.randrange(3)] = values.random.sample(values.pick(FAMILIES), 3)
        self._key: Key = (self._parts[0][0], self._parts[1][0], "")
        self._scribbles = not values.small and values.chance(0.1)
        self._retries = not values.small and values.chance(0.4)
        self._numbered = 0

    @rule()
    def append(self) -> None:
        entries = self.values.several(self._entries.entry, 4)
        unique = {entry.get("uuid", index): entry for index, entry in enumerate(entries)}
        self.do(at("append", self._some_key(), entries=[*unique.values()]) | self._scribble())

    @rule()
    def append_an_equal_entry(self) -> None:
        """Only a uuid makes an entry a repeat."""
        entry = self._entries.entry(self.values.pick(["tag", "mode", "custom-title"]))
        append = at("append", self._some_key(), entries=[entry] * self.values.pick([1, 2]))
        self.do(append)
        self.do(append)

    @rule()
    def append_many(self) -> None:
        count = min(self.values.count(), 130 if self._numbered < 50 else 3)
        each = {"each": 1} if count < 30 and self.values.chance(0.5) else {}
        self.do(at("append", self._some_key(), count=count, first=self._numbered) | each)
        self._numbered += count

    @rule()
    def retry(self) -> None:
        """As the SDK does after a failure: the same entries again, perhaps with newer ones."""
        key = self._filled_key()
        again = [entry for entry in self.state[key] if "uuid" in entry]
        if self._retries and again:
            again = self.values.pick([again[-2:], again[:1], [again[-1] | {"edited": True}]])
            newer = [self._entries.entry()] * self.values.chance(0.5)
            self.do(at("append", key, entries=[*again, *newer]))
        self.do(at("load", key))

    @rule()
    def fail_halfway(self) -> None:
        if self._retries:
            key, entries = self._some_key(), [self._entries.entry(k) for k in ("user", "assistant")]
            poisoned = [entries[0], {"type": "user"} | POISON, entries[1]]
            for batch in (poisoned, entries):
                self.do(at("append", key, entries=batch))
                self.do(at("load", key))

    @rule()
    def load(self) -> None:
        self.do(at("load", self._some_key()) | self._scribble())

    @rule()
    def delete(self) -> None:
        self.do(at("delete", self._some_key()))

    @rule()
    def delete_and_reuse(self) -> None:
        """With the same uuids, or as many new ones: a count or a set of uuids may outlive it."""
        key = self._filled_key()
        entries = self.state[key][-3:]
        if "delete" in self.contract.traits.lacks or self.values.chance(0.5):
            entries = [self._entries.entry() for _ in entries]
        self.do(at("load", key))
        self.do(at("delete", self.values.pick([key, (*key[:2], "")])))
        self.do(at("append", key, entries=entries))

    @rule()
    def list_everything(self) -> None:
        project, session, _ = self._some_key()
        self.do({"op": "list_sessions", "project": project})
        self.do({"op": "list_session_summaries", "project": project} | self._scribble())
        self.do(at("list_subkeys", (project, session, "")))

    def racing_ops(self, count: int) -> list[Op]:
        def racing(n: int) -> Op:
            key = self.values.pick([MAIN, MAIN, MAIN, self._key])
            one: Json = {"type": "user", "uuid": f"race-{n}"}
            one |= {self.values.pick(["customTitle", "aiTitle", "lastPrompt"]): f"race {n}"}
            batch = self.values.pick([[one], [one], [one, {"type": "user", "n": n}]])
            return at("append", key, entries=batch) if self.values.chance(0.75) else at("load", key)

        return list(map(racing, range(count)))

    def _some_key(self) -> Key:
        """Mostly the one in use, or one that differs from it in a single part."""
        if self.values.chance(0.4):
            part, parts = self.values.pick([0, 1, 2, 2]), list(self._key)
            parts[part] = self.values.pick([*self._parts[part], *["", ""] * (part == 2)])
            self._key = tuple(parts)
        elif self.state.entries and self.values.chance(0.2):
            self._key = self.values.pick(list(self.state.entries))
        return self._key

    def _filled_key(self) -> Key:
        op = at("append", self._some_key(), entries=[self._entries.entry("user")])
        if not self.state[key_of(op)]:
            self.do(op)
        return key_of(op)

    def _scribble(self) -> Op:
        return {"scribble": True} if self._scribbles and self.values.chance(0.5) else {}
