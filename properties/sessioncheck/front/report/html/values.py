"""Two values side by side, with the part in which they differ marked."""

import json
import unicodedata

from sessioncheck.core.compare import ABSENT, Json
from sessioncheck.front.report.html.markup import Content, Markup, tag
from sessioncheck.front.report.text import shared_start

_CONTEXT = 400
_MAX_MARKED = 2000
_ONE_LINE = 60


def side_by_side(
    labels: tuple[str, str], left: Json, right: Json, *, tones: str = "good bad"
) -> Markup:
    texts = _spelled(left), _spelled(right)
    if _appearance(texts[0]) == _appearance(texts[1]):
        texts = _spelled(left, escaped=True), _spelled(right, escaped=True)
    start = shared_start(*texts)
    end = shared_start(*(text[start:][::-1] for text in texts))
    sides = (
        tag(f"figure.{tone}", tag("figcaption", label), tag("pre", _marked(text, start, end)))
        for label, text, tone in zip(labels, texts, tones.split(), strict=True)
    )
    return tag("div.sides", sides)


def _spelled(value: Json, *, escaped: bool = False) -> str:
    if value == ABSENT:
        return "(nothing)"
    text = json.dumps(value, ensure_ascii=escaped)
    return text if len(text) <= _ONE_LINE else json.dumps(value, ensure_ascii=escaped, indent=2)


def _appearance(text: str) -> str:
    return unicodedata.normalize("NFKC", text)


def _marked(text: str, start: int, end: int) -> Content:
    before, middle, after = text[:start], text[start : len(text) - end], text[len(text) - end :]
    if start + end <= 2:  # they share no more than their quotes or brackets
        return _head(text, _MAX_MARKED)
    return [
        _gap(len(before) - _CONTEXT),
        before[-_CONTEXT:],
        tag("mark", _head(middle, _MAX_MARKED)),
        _head(after, _CONTEXT),
    ]


def _head(text: str, limit: int) -> Content:
    return [text[:limit], _gap(len(text) - limit)]


def _gap(characters: int) -> Content:
    return tag("span.quiet", f" [{characters:,} more characters] ") if characters > 0 else None
