"""The rules that damage the real files, beside the ordinary ones."""

import json

from hypothesis import strategies as st
from hypothesis.stateful import rule

from sessioncheck.adapters.segment_files import FOREIGN_MARK
from sessioncheck.compare import Json
from sessioncheck.contracts.segments import bad_bytes
from sessioncheck.contracts.segments.bad_bytes import damage, written_elsewhere
from sessioncheck.contracts.segments.machine import SegmentsMachine
from sessioncheck.contracts.segments.ops import op_on
from sessioncheck.steps import Op, operations
from sessionspec.values import Key


class DamageMachine(SegmentsMachine):
    """Each rule goes on to use the damaged segment, since that is where stores go wrong."""

    @rule(kind=st.sampled_from(list(bad_bytes.BAD_LINES)))
    def insert_a_bad_line(self, kind: str) -> None:
        self._insert(damage("bad", self.values.pick(bad_bytes.BAD_LINES[kind])))

    @rule()
    def insert_a_cut_entry(self) -> None:
        self._insert(damage("bad", self._cut().decode(errors="ignore").encode()))

    @rule()
    def insert_bad_utf8(self) -> None:
        self._insert(damage("not UTF-8", self.values.pick(bad_bytes.NOT_UTF8)))

    @rule()
    def insert_a_blank_line(self) -> None:
        self._insert(damage("blank", self.values.pick([b"", *bad_bytes.BLANKS])))

    @rule()
    def damage_twice(self) -> None:
        """Which line is named then depends on both."""
        key = self.filled_key()
        lines = [("blank", ""), ("bad", "garbage"), ("not UTF-8", "%FF")]
        first, second = ({"is": a, "bytes": b} for a, b in self.values.random.sample(lines, 2))
        self.do(op_on("insert_line", key, at=0) | first)
        self._insert(second, key)

    @rule()
    def insert_a_respelled_entry(self) -> None:
        spaced, ending = self.values.chance(0.5), self.values.pick([b"", b"\r", b" "])
        self._insert(written_elsewhere(self._entry(), spaced=spaced, ending=ending))

    @rule()
    def add_a_byte_order_mark(self) -> None:
        key = self.filled_key()
        self.do(op_on("add_bom", key))
        self._use(key)

    @rule()
    def tear_the_tail(self) -> None:
        cut = self._cut()
        self._end_with_fragment(self.values.pick([cut, cut, cut + bytes(9), bytes(16)]))

    @rule()
    def tear_a_long_tail(self) -> None:
        fragments = bad_bytes.FRAGMENTS if self.values.small else bad_bytes.LONG_FRAGMENTS
        self._end_with_fragment(self.values.pick(fragments))

    @rule(valid=st.sampled_from([True, True, False]))
    def leave_out_the_last_line_feed(self, valid: bool) -> None:
        key = self.filled_key()
        bad = damage("bad", self.values.pick(bad_bytes.NO_ENTRY))
        self.do(op_on("end_with", key) | (written_elsewhere(self._entry()) if valid else bad))
        self._use(key)

    def finish(self) -> None:
        """A case in which Hypothesis enabled no damage would repeat the sequential check."""
        if not any(self.contract.is_external(step) for step in operations(self.steps)):
            self.values.pick([self.damage_twice, self.tear_the_tail, self.insert_bad_utf8])()

    def _end_with_fragment(self, fragment: bytes) -> None:
        key = self.some_key() if self.values.chance(0.2) else self.filled_key()
        if key not in self.state.logs:
            self.do(op_on("create_segment", key, entries=[]))
        self.do(op_on("end_with", key) | damage("fragment", fragment))
        self._use(key)

    def _insert(self, fields: Op, key: Key | None = None) -> None:
        key = key or self.filled_key()
        length = len(self.log(key).lines)
        at = self.values.pick([0, length, length, self.values.random.randint(0, length)])
        self.do(op_on("insert_line", key, at=at) | fields)
        self._use(key)

    def _use(self, key: Key) -> None:
        for _ in range(self.values.pick([0, 1, 2, 2])):
            count = self.log(key).count
            append = op_on("append", key, entry=self._entry())
            truncate = op_on(
                "truncate", key, count=self.values.pick([0, count // 2, max(count - 1, 0), count])
            )
            reads = [op_on("read_all", key), op_on("read_entry_count", key)]
            self.do(
                self.values.pick(
                    [append, append, append | {"expected_count": count}, truncate, *reads]
                )
            )

    def _entry(self) -> Json:
        """Not a header, whose ids are known only when the trace runs."""
        kind = self.values.pick(["user_input", "assistant_item", "turn_end", "extension"])
        return self.entries.entry("s01", kind)

    def _cut(self) -> bytes:
        """The start of an entry, cut anywhere: also inside a character, or after an inner brace."""
        entry = self._entry() | {FOREIGN_MARK: {"text": "\u20ac"}}
        whole = json.dumps(entry, separators=(",", ":"), ensure_ascii=False).encode()
        anywhere = self.values.random.randrange(1, len(whole))
        return whole[: self.values.pick([anywhere, anywhere, 1, -1, -4])]
