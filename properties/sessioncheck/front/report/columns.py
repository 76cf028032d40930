"""Two conversations side by side, as text."""

import difflib
import itertools
from collections.abc import Iterator, Sequence

_WIDTH = 46
#: Of a stretch in which the two agree, so many lines are shown at each end.
_CONTEXT = 3


def conversation_lines(unbroken: Sequence[str], actual: Sequence[str]) -> Iterator[str]:
    yield _row("An unbroken run sends the model", " ", "This run sent")
    matcher = difflib.SequenceMatcher(a=unbroken, b=actual, autojunk=False)
    for kind, start, end, other_start, other_end in matcher.get_opcodes():
        left, right = unbroken[start:end], actual[other_start:other_end]
        if kind == "equal" and len(left) > 2 * _CONTEXT + 1:
            left = right = [*left[:_CONTEXT], "...", *left[-_CONTEXT:]]
        for one, other in itertools.zip_longest(left, right, fillvalue=""):
            mark = " " if kind == "equal" else "|" if one and other else "<" if one else ">"
            yield _row(one, mark, other)


def _row(left: str, mark: str, right: str) -> str:
    return f"  {_cut(left):{_WIDTH}} {mark} {_cut(right)}".rstrip()


def _cut(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _WIDTH else f"{text[: _WIDTH - 3]}..."
