"""The rules that damage the real files, beside the ordinary ones."""

import json
from urllib.parse import quote

from hypothesis import strategies as st
from hypothesis.stateful import rule

from sessioncheck.adapters.segment_files import FOREIGN_MARK
from sessioncheck.compare import Json
from sessioncheck.contracts.segments.machine import SegmentsMachine
from sessioncheck.contracts.segments.ops import op_on
from sessioncheck.steps import Op, operations
from sessionspec.values import Key

_PRINTABLE = "".join(chr(code) for code in range(0x20, 0x7F) if chr(code) != "%")
_WHOLE = b'{"kind":"turn_end","ts":1,"turn_count":1}'
_GARBAGE = [b"garbage", b"# a comment", b"// a comment", b"}", b"<<<<<<< HEAD", b"{'ts': 1}"]
# White space to `str.strip()` or to the eye, but not to the format.
_NEARLY_BLANK = [b"\x1c", b"\x1f", "\u200b".encode(), " \ufeff".encode()]
_NO_ENTRY = [
    b'{"kind":"from_the_future","ts":1}',
    b'{"kind":"turn_end","ts":1}',
    b'{"kind":"turn_end","ts":1,"turn_count":"1"}',
    b'{"kind":"turn_end","ts":1,"turn_count":-1}',
    b'{"kind":"assistant_item","ts":1,"item":{"kind":"from_the_future"}}',
    *(b'{"ts":1}', b"{}", b"[]", b"42", b'"text"', b"true"),
]
_BLANKS = ["", "", " ", "\t", "\r", " \t ", "\v", "\f", "\x85", "\xa0", "\u2028", "\u3000"]


def encoded(data: bytes) -> str:
    return quote(data, safe=_PRINTABLE)


def written_elsewhere(entry: Json, *, spaced: bool = False) -> Op:
    """The fields of a damage step for a valid entry, spelled as no store would spell it."""
    separators = (", ", ": ") if spaced else (",", ":")
    text = json.dumps(entry | {FOREIGN_MARK: True}, separators=separators, ensure_ascii=spaced)
    return {"is": "entry", "bytes": encoded(text.encode()), "entry": entry}


class DamageMachine(SegmentsMachine):
    """Each rule goes on to use the damaged segment, since that is where stores go wrong."""

    @rule(kind=st.sampled_from(["garbage", "cut", "glued", "no entry", "NULs"]))
    def insert_a_bad_line(self, kind: str) -> None:
        values = self.values
        nuls = bytes(values.pick([1, 8, 512]))
        line = {
            "garbage": values.pick(_GARBAGE + _NEARLY_BLANK),
            "cut": self._cut().decode(errors="ignore").encode(),
            "glued": values.pick([_WHOLE, _WHOLE[:20], _WHOLE + b"\r", _WHOLE + b" "]) + _WHOLE,
            "no entry": values.pick([*_NO_ENTRY, b"null"]),
            "NULs": values.pick([nuls, nuls + _WHOLE, _WHOLE + nuls]),
        }[kind]
        self._insert({"is": "bad", "bytes": encoded(line)})

    @rule()
    def insert_bad_utf8(self) -> None:
        byte = self.values.pick([b"\xff", b"\xe9", b"\xe2\x82", b"\xc0\xaf", b"\xed\xa0\x80"])
        inside = b'{"kind":"run_errored","ts":1,"interrupted":true,"message":"a%sb"}' % byte
        self._insert(
            {"is": "not UTF-8", "bytes": encoded(self.values.pick([inside, inside, byte]))}
        )

    @rule()
    def insert_a_blank_line(self) -> None:
        self._insert({"is": "blank", "bytes": encoded(self.values.pick(_BLANKS).encode())})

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
        fields = written_elsewhere(self._entry(), spaced=self.values.chance(0.5))
        self._insert(fields | {"bytes": fields["bytes"] + self.values.pick(["", "%0D", " "])})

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
        """Longer than the window in which a store may look for the last line feed."""
        filler = b"x" * (
            20 if self.values.small else self.values.pick([600, 5000, 9000, 70_000, 140_000])
        )
        self._end_with_fragment(b'{"kind":"run_errored","ts":1,"message":"' + filler)

    @rule(valid=st.sampled_from([True, True, False]))
    def leave_out_the_last_line_feed(self, valid: bool) -> None:
        key = self.filled_key()
        bad = {"is": "bad", "bytes": encoded(self.values.pick(_NO_ENTRY))}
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
        self.do(op_on("end_with", key) | {"is": "fragment", "bytes": encoded(fragment)})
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
