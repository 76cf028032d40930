"""Tells what happened in a case, in the user's words."""

from collections import Counter
from collections.abc import Iterator, Sequence

from sessioncheck.core.conversations import Ending, Played


def notes(case: Sequence[Played]) -> tuple[str, ...]:
    """Where each fault struck, what the steps from then on gave, and which effects ran."""
    first = next((played.index for played in case if played.struck), case[-1].index)
    told = [_outcome(each) for each in case if each.index >= first and "session" in each.op]
    return (*told, *_effects(case))


def _outcome(played: Played) -> str:
    step = f"step {played.index + 1}"
    if played.ending is Ending.KILLED:
        return f"{step} died {played.struck}"
    if played.ending is Ending.ENDLESS:
        return f"{step} was stopped after {len(played.asked)} requests to the model"
    outcome = f"raised {played.error}" if played.error else f"gave {played.reply!r:.200}"
    return (
        f"{step} was struck {played.struck}, and {outcome}"
        if played.struck
        else f"{step} {outcome}"
    )


def _effects(case: Sequence[Played]) -> Iterator[str]:
    runs = Counter((played.index, effect) for played in case for effect in played.acted)
    for (index, effect), count in runs.items():
        key = "no key" if effect.key is None else f"key {effect.key}"
        times = f" {count} times" if count > 1 else ""
        yield f"step {index + 1} ran the effect {effect.what:.200}{times}, with {key}"
