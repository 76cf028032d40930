"""What must hold of the model itself, stated apart from the rules that bring it about.

They assume sound seeds, and other writers that cut nothing off and add no input, call or result.
"""

from collections.abc import Iterator

from sessionspec.pod import context
from sessionspec.pod.values import World
from sessionspec.replay import Dialect, flatten, is_user_message, replay


def broken_by(before: World, after: World, dialect: Dialect) -> Iterator[str]:
    for pod in after.pods.values():
        live = pod.view.live
        history = live["history"]
        if live != replay((line.data for line in pod.view.entries), dialect):
            yield "live state is the replay of the entries counted"
        for item, parts in zip(history, context.typed_parts(live), strict=True):
            if parts is not None and flatten(parts, dialect) != context.text_of(item):
                yield "typed parts flatten to the text of their message"
        for at, item in enumerate(history):
            if item["kind"] == "tool_result" and context.call_of(history, at) is None:
                yield "every result has its call"
        for at in context.unanswered(history):
            if any(map(is_user_message, history[at:])):
                yield "no input follows an unanswered call"
    if len(after.logs) < len(before.logs) or not all(after.logs):
        yield "no segment is removed or emptied"
