"""Judges a burst: so many overlapping writes that no search could try their orders.

Each write holds a text of its own. In whatever order they landed, a read that shows all of those
on the model must show each of them once.
"""

import json
import re
from collections import Counter
from typing import Any

from sessioncheck.core.compare import ABSENT, Difference, Json
from sessioncheck.core.records import History
from sessioncheck.core.steps import UNMADE, error_name
from sessioncheck.derive.model import Model

#: As `derive.bursts` writes them.
_TEXT = re.compile(r"burst \w+ \d+ x*\.")


def misjudged(model: Model, state: Any, history: History) -> Difference | None:
    """What is wrong with the first read that follows all the writes, or with its pages."""
    writes = sorted((c for c in history if not model.is_read(c.op)), key=lambda c: c.end)
    last = max((call.end for call in writes), default=0)
    reads = [c for c in history if c.start > last and model.is_read(c.op) and c.outcome != UNMADE]
    acknowledged = [call.op for call in writes if "ok" in call.outcome]
    if not reads:
        return None
    read, texts = reads[0], _texts_in(acknowledged)
    is_in_pages = bool(model.operation(read.op).makes)
    expected = model.step(model.after(state, acknowledged), read.op)[0].outcome
    if not texts or not _texts_in(expected) or (_texts_in(expected) != texts and not is_in_pages):
        return None
    if "ok" not in read.outcome:
        return Difference("", f"{len(texts):,} writes", read.outcome, error_name(read.outcome))
    shown = _texts_in([each.outcome.get("ok") for each in (reads if is_in_pages else [read])])
    if lost := texts - shown:
        summary = f"{len(lost):,} of {len(texts):,} acknowledged writes, such as {_first(lost)}"
        return Difference("result", summary, ABSENT, "lost")
    if extra := shown - _texts_in([call.op for call in writes]):
        return Difference(
            "result", ABSENT, f"{len(extra):,} more, such as {_first(extra)}", "extra"
        )
    return None


def _texts_in(value: Json) -> Counter[str]:
    return Counter(_TEXT.findall(json.dumps(value)))


def _first(texts: Counter[str]) -> str:
    return next(iter(texts)).rpartition(" ")[0]
