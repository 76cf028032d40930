"""The comments that tie a script's lines to the numbered steps of its finding."""

import re

from sessioncheck.core.properties import Violation
from sessioncheck.core.steps import Op, Trace, numbered, without


def caption(number: int, step: Op) -> str:
    return f"step {number}: {_name(step)}"


def captioned(violation: Violation, steps: Trace) -> list[tuple[str, Op]]:
    """`steps` are the violation's, and after a kill also the calls that show the damage.

    If the last step is repeated, the call that went wrong becomes a step of its own.
    """
    count = len(violation.steps)
    *earlier, (text, last) = (
        (caption(number, step) if number <= count else f"after the kill: {_name(step)}", step)
        for number, step in enumerate(steps, 1)
    )
    if "repeat" in last and "fault" not in last:
        if number := violation.repetition:
            earlier.append((text, last | {"repeat": number}))
            text, last = f"{text}, for n = {number}", without(last, "clock")
        last = numbered(without(last, "repeat"), number)
    return [*earlier, (text, last)]


def _name(step: Op) -> str:
    """A contract's author names its operations, so all that could end a comment is replaced."""
    return "restart" if step.get("restart") else re.sub(r"\W", "_", step["op"], flags=re.ASCII)
