"""Values that follow from the model's state, so that drawn steps land on its edges."""

from sessioncheck.contracts.pod import model, ops
from sessioncheck.core.compare import Json
from sessioncheck.core.steps import Op
from sessionspec.pod import context
from sessionspec.pod.values import HOOKS, Pod, World
from sessionspec.replay import message

#: The most tokens that a drawn input fills, since a longer one would make the trace slow.
_MOST_ROOM = 500


def budgets(world: World) -> list[int]:
    """Tokens that keep about each number of the last items, from none to all."""
    live = _pod(world).view.live
    history = live["history"]
    total = context.size(history) or 1
    tokens = max(context.estimate(history, live["usage_history"]), total // 4)
    tails = (history[len(history) - kept :] for kept in range(min(len(history), 8) + 1))
    exact = (min(context.size(tail) * tokens // total, 10**9) for tail in tails)
    return [budget + more for budget in exact for more in (0, 1)]


def thresholds(world: World) -> list[int]:
    """A threshold of zero, and ones with room for a few more inputs."""
    return [0, *(min(_tokens_with_input(_pod(world)) + room, 10**9) for room in (5, 60, 150))]


def inputs_at_the_threshold(world: World) -> list[Json]:
    """Inputs that leave the context just under the threshold, at it, or just over."""
    pod = _pod(world)
    room = (pod.settings.threshold or 0) - _tokens_with_input(pod)
    if not 0 < room < _MOST_ROOM:
        return []
    return [[ops.text("xxxx" * (room + more))] for more in (0, 0, -1, 1)]


def tipping_reminders(world: World) -> list[Json]:
    """The hooks that take such an input over the threshold."""
    if not inputs_at_the_threshold(world):
        return []
    return [[ops.hook("pre_request", "remind", hook=hook, text="mind")] for hook in HOOKS]


def turns(world: World) -> list[int]:
    entries = (line.data for line in _pod(world).view.entries)
    return [0, *(e["turn_count"] % 2**32 for e in entries if e["kind"] == "turn_end")]


def writes(world: World, op: Op, details: model.Details) -> list[int]:
    """The numbers of the writes that the step makes. The last is often a fork or a rollback."""
    count = model.perform(world, dict(op), _handle(world), details).writes
    return [count, *range(1, count + 1)] if count else []


def _tokens_with_input(pod: Pod) -> int:
    live = pod.view.live
    return context.estimate([*live["history"], message("user", "")], live["usage_history"])


def _handle(world: World) -> str:
    """A step gets its handle once it is drawn, and that is mostly the one which acted last."""
    return next(reversed(list(world.pods)), "A")


def _pod(world: World) -> Pod:
    return world.pods.get(_handle(world), Pod())
