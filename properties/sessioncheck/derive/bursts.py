"""The write that a burst repeats."""

import json
import re
import zlib

from sessioncheck.core.steps import Op, Trace
from sessioncheck.derive.draft import Draft, Vocabulary
from sessioncheck.derive.scenarios.values import with_text

#: Every number of the write starts with this, so that each can be made to follow the `repeat`.
_MARK = 7_654_000


def large_write(words: Vocabulary, task: int) -> tuple[Trace, Op] | None:
    """The steps that make a thing, and a write to it whose text and ids differ in each call."""
    text = f"burst task{task} {{n}} {'x' * 5000}."
    draft = Draft(words).fill(1)
    draft.skip_numbers(_MARK)
    if words.grow.overlaps == "never" or (write := with_text(draft, text)) is None:
        return None
    numbered_id = rf'([\w-]*){_MARK // 1000}\d{{3}}(?=")'
    own = f"{zlib.crc32(text.encode()) % 1000}-{{n}}"
    return draft.steps, json.loads(re.sub(numbered_id, rf"\g<1>{own}", json.dumps(write)))
