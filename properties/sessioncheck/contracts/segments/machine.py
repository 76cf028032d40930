"""The contract's state machine: a rule for every operation."""

from collections.abc import Sequence

from hypothesis import strategies as st
from hypothesis.stateful import rule

from sessioncheck.adapters.segment_files import STRAYS
from sessioncheck.compare import Json
from sessioncheck.contract import Contract
from sessioncheck.contracts.segments.edges import TWINS
from sessioncheck.contracts.segments.entries import Entries
from sessioncheck.contracts.segments.ops import NOT_SAVED, op_on
from sessioncheck.generate.machine import Machine
from sessioncheck.generate.values import Values
from sessioncheck.steps import Op
from sessionspec.replay import DIALECTS
from sessionspec.values import Key, Log, Store

#: How far a writer's idea of the count is from the truth.
DRIFT = st.sampled_from([0, 0, 1, -1])


class SegmentsMachine(Machine[Store]):
    def __init__(self, contract: Contract[Store], values: Values, handles: Sequence[str]) -> None:
        super().__init__(contract, values, handles)
        details = contract.traits.details
        self.entries = Entries(values, DIALECTS[details.get("dialect", "current")])
        self.has_files = details.get("root") is not None
        self._keys: list[Key] = []
        self._scribbles = not values.small and values.chance(0.1)
        self._huge_steps_left = 1

    # Writing

    @rule()
    def append(self) -> None:
        key = self.some_key()
        for _ in range(self.values.pick([1, 1, 2, 4])):
            self.do(op_on("append", key, entry=self.entries.entry(key.session)) | self._scribble())

    @rule()
    def append_an_equal_entry(self) -> None:
        key = self.filled_key()
        entries = self.log(key).entries or [self.entries.entry(key.session)]
        entry = self.values.pick([entries[-1], entries[-1], self.values.pick(entries)])
        self.do(op_on("append", key, entry=self.values.reordered(entry)))

    @rule()
    def append_twins(self) -> None:
        """Entries that only key order tells apart, or that only Python takes to be equal."""
        key = self.some_key()
        entry = self.entries.entry(key.session, "extension")
        for payload in self.values.pick(TWINS):
            self.do(op_on("append", key, entry=entry | {"payload": payload}))

    @rule(drift=DRIFT)
    def append_if_unchanged(self, drift: int) -> None:
        key = self.some_key()
        entry = self.entries.entry(key.session)
        self.do(op_on("append", key, entry=entry, expected_count=self._count(key, drift)))

    @rule()
    def append_many(self) -> None:
        key = self.some_key()
        self.do(op_on("append", key, entry=self._filler(), times=self._how_many()))

    @rule()
    def run_a_turn(self) -> None:
        key = self.some_key()
        turn = {"kind": "turn_end", "ts": 1, "turn_count": len(self._turns(key)) + 1}
        for kind in ("invoke", "user_input", "assistant_item"):
            self.do(op_on("append", key, entry=self.entries.entry(key.session, kind)))
        self.do(op_on("save", key, entry=turn))

    @rule(drift=st.none() | DRIFT)
    def save(self, drift: int | None) -> None:
        key = self.some_key()
        entry = self.entries.entry(key.session)
        name = "append" if entry["kind"] in NOT_SAVED else "save"
        self.do(op_on(name, key, entry=entry) | self._condition(key, drift))

    @rule(drift=st.none() | DRIFT)
    def save_delta(self, drift: int | None) -> None:
        key = self.some_key()
        items = self.values.several(self.entries.item, 4)
        self.do(op_on("save_delta", key, items=items) | self._condition(key, drift))

    @rule()
    def append_trace(self) -> None:
        self.do(op_on("append_trace", self.some_key(), record=self.entries.trace_record()))

    @rule(over_another=st.booleans())
    def create_segment(self, over_another: bool) -> None:
        key = self.some_key() if over_another else self.new_key()
        entries = self.values.several(lambda: self.entries.entry(key.session), 4)
        op = op_on("create_segment", key, entries=entries)
        if self.values.chance(0.15):
            op |= {"entries": [self._filler()], "times": self._how_many(cheap=True)}
        self.do(op | self._scribble())

    @rule(in_one_session=st.booleans())
    def create_many(self, in_one_session: bool) -> None:
        where = {"session": self.some_key().session} if in_one_session else {}
        if self.values.chance(0.3):
            self.do({"op": "create_many", "count": min(self._how_many(), 260)} | where)

    @rule(drift=st.none() | DRIFT)
    def truncate(self, drift: int | None) -> None:
        key = self.filled_key()
        count = self.log(key).count
        keep = self.values.pick(
            [0, 1, count // 2, count - 1, count - 1, count - 2, count, count + 1]
        )
        self.do(op_on("truncate", key, count=max(keep, 0)) | self._condition(key, drift))

    @rule()
    def rewrite_the_last_entry(self) -> None:
        """Leaves the count, and often the size, as they were: all that a cache may look at."""
        key = self.filled_key()
        if entries := self.log(key).entries:
            self.do(op_on(self.values.pick(["read_all", "read_entry_count"]), key))
            self.do(op_on("truncate", key, count=len(entries) - 1))
            self.do(op_on("append", key, entry=entries[-1] | {"ts": entries[-1]["ts"] ^ 1}))

    @rule()
    def delete_session(self) -> None:
        self.do({"op": "delete_session", "session": self.some_key().session})

    # Sessions, forks and compaction

    @rule()
    def create(self) -> None:
        key = self.some_key() if self.values.chance(0.2) else self.new_key()
        self.do(op_on("create", key, state=self.entries.state()))

    @rule()
    def fork(self) -> None:
        self.do(op_on("fork", self.new_key(self._new_symbol("s")), state=self.entries.state()))

    @rule()
    def fork_at(self) -> None:
        key = self.filled_key()
        turns = self._turns(key)
        turn = self.values.pick([0, *turns, *turns, self.values.random.randint(1, 4)])
        self.do(op_on("fork_at", key, turn=turn, into=self.new_key(key.session).segment))

    @rule()
    def compact(self) -> None:
        key = self.some_key()
        into = self.new_key(key.session).segment
        self.do(op_on("compact", key, state=self.entries.state(), into=into))

    @rule(drift=DRIFT)
    def ensure_head_or_fork(self, drift: int) -> None:
        key = self.filled_key()
        tally, state = self._count(key, drift), self.entries.state()
        into = self.new_key(key.session).segment if drift else self._new_symbol("g")
        self.do(op_on("ensure_head_or_fork", key, tally=tally, state=state, into=into))

    # Reading

    @rule()
    def read_all(self) -> None:
        self.do(op_on("read_all", self.some_key()) | self._scribble())

    @rule()
    def read_entry_count(self) -> None:
        self.do(op_on("read_entry_count", self.some_key()))

    @rule(by_segment=st.booleans())
    def restore(self, by_segment: bool) -> None:
        key = self.some_key()
        alone = {"op": "restore_by_segment", "segment": key.segment}
        self.do(alone if by_segment else op_on("restore", key))

    @rule()
    def look_up(self) -> None:
        key = self.new_key() if self.values.chance(0.3) else self.some_key()
        self.do(op_on("exists", key))
        self.do({"op": "lookup_session_of", "segment": key.segment})

    @rule()
    def list_everything(self) -> None:
        session = self.some_key().session
        if self.has_files and not self.values.small and self.values.chance(0.5):
            self.do({"op": "add_stray", "session": session, "what": self.values.pick(STRAYS)})
        self.do({"op": "list_sessions"} | self._scribble())
        self.do({"op": "list_segments", "session": session} | self._scribble())

    # Choosing

    def racing_ops(self, count: int) -> list[Op]:
        focus = self.some_key()
        return [
            self._racing_op(focus if self.values.chance(0.85) else self.some_key(), n)
            for n in range(count)
        ]

    def log(self, key: Key) -> Log:
        return self.state.logs.get(key, Log())

    def some_key(self) -> Key:
        """Mostly the segment in use; it need not exist."""
        if not self._keys or self.values.chance(0.05):
            return self.new_key()
        if self.values.chance(0.3):
            self._keys.append(self._keys.pop(self.values.random.randrange(len(self._keys))))
        return self._keys[-1]

    def filled_key(self) -> Key:
        """A segment that nearly always has some entries."""
        key = self.some_key()
        if not self.log(key).count and self.values.chance(0.9):
            entries = [
                self.entries.entry(key.session, k) for k in ("segment_start", None, "turn_end")
            ]
            self.do(op_on("create_segment", key, entries=entries))
        return key

    def new_key(self, session: str | None = None) -> Key:
        segment = self._new_symbol("g")
        if session is None:
            joins = self._keys and self.values.chance(0.5)
            session = self._keys[-1].session if joins else self._new_symbol("s")
            if self._keys and not joins and self.values.chance(0.2):
                segment = self._keys[-1].segment  # the same id in two sessions
        self._keys.append(Key(session, segment))
        return self._keys[-1]

    def _new_symbol(self, letter: str) -> str:
        """Mostly above all the others, as a generated id is, but not always."""
        used = {symbol for key in self._keys for symbol in key}
        if self.values.chance(0.25):
            odd = self.values.pick([f"{letter}{n:02}" for n in (0, 40, 80)] + ["a01", "z001"])
            if odd not in used:
                return odd
        return next(
            (s for n in range(1, 99) if (s := f"{letter}{n:02}") not in used), f"{letter}98"
        )

    def _racing_op(self, key: Key, number: int) -> Op:
        entry = self.entries.entry(key.session) | {"ts": 100 + number}  # each can be told apart
        count = self.log(key).count
        append = op_on("append", key, entry=entry)
        return self.values.pick(
            [
                *[append] * 5,
                *[append | {"expected_count": count + self.values.pick([0, 0, 1])}] * 3,
                *[op_on("read_all", key)] * 3,
                op_on("read_entry_count", key),
                op_on("exists", key),
                op_on("truncate", key, count=max(count - 1, 0)),
                op_on("truncate", key, count=count // 2, expected_count=count),
                op_on("create_segment", key, entries=[entry, entry]),
                op_on(
                    "fork_at",
                    key,
                    turn=self.values.pick([0, *self._turns(key)]),
                    into=f"h{number:02}",
                ),
                op_on("append_trace", key, record=self.entries.trace_record()),
                {"op": "delete_session", "session": key.session},
            ]
        )

    def _turns(self, key: Key) -> list[int]:
        return [e["turn_count"] for e in self.log(key).entries if e["kind"] == "turn_end"]

    def _count(self, key: Key, drift: int) -> int:
        count = self.log(key).count
        return 0 if drift < 0 and self.values.chance(0.3) else max(count + drift, 0)

    def _condition(self, key: Key, drift: int | None) -> Op:
        return {} if drift is None else {"expected_count": self._count(key, drift)}

    def _how_many(self, *, cheap: bool = False) -> int:
        """Only one step of a case is large, since every later read pays for it."""
        count = self.values.count()
        if count > 50 and not self._huge_steps_left:
            return 3
        self._huge_steps_left -= count > 50
        return 10_030 if cheap and count > 1000 and self.values.chance(0.3) else count

    def _filler(self) -> Json:
        text = self.values.pick(["a", "\u20ac" * 30, "word " * 20])
        return self.values.pick(
            [
                {"kind": "turn_end", "ts": 0, "turn_count": 1},
                {"kind": "run_errored", "ts": 0, "interrupted": False, "message": text},
            ]
        )

    def _scribble(self) -> Op:
        return {"scribble": True} if self._scribbles and self.values.chance(0.5) else {}
