"""Rules for the values that a caller may get wrong, beside the ordinary ones."""

from hypothesis import strategies as st
from hypothesis.stateful import rule

from sessioncheck.adapters.fsstore.values import LOOSENESS
from sessioncheck.contracts.fsstore.unstorable import write_unstorable, wrong_values
from sessioncheck.contracts.segments.machine import SegmentsMachine
from sessioncheck.contracts.segments.ops import op_on
from sessioncheck.contracts.segments.places import places


class FsStoreMachine(SegmentsMachine):
    @rule(how=st.sampled_from(list(LOOSENESS)))
    def append_loosely(self, how: str) -> None:
        key = self.some_key()
        self.do(op_on("append_loosely", key, entry=self.entries.entry(key.session), how=how))

    @rule(call=st.sampled_from(["append", "create_segment"]))
    def write_unstorable(self, call: str) -> None:
        key = self.some_key()
        entry = self.entries.entry(key.session)
        place = self.values.pick(list(places(entry)))
        self.do(
            write_unstorable(key, call, entry, place.path, self.values.pick(wrong_values(place)))
        )
