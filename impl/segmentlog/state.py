"""Replay: from a log's entries to the state of its conversation."""

from collections.abc import Iterable
from typing import Any, NamedTuple
from uuid import UUID

import msgspec

from segmentlog import entries as log
from segmentlog import inputs
from segmentlog.dialects import Dialect, dialect_named
from segmentlog.entries import Config, Entry
from segmentlog.fields import Json
from segmentlog.inputs import Part
from segmentlog.items import Item, Message, Text


class Usage(msgspec.Struct, frozen=True, gc=False):
    """The tokens of one request, made when the history had `history_len` items."""

    history_len: int
    input_total_tokens: int
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    output_tokens: int = 0


class State(msgspec.Struct, frozen=True, kw_only=True):
    """What a log replays to, and what a new segment is seeded from."""

    session_id: UUID | None = None
    system_prompt: str | None = None
    config: Config = Config()
    history: tuple[Item, ...] = ()
    turn_count: int = 0
    last_run_interrupted: bool = False
    entries_count: int = 0
    usage_history: tuple[Usage, ...] = ()
    extensions: tuple[tuple[str, Json], ...] = ()
    #: The typed parts of the last user messages, one tuple each.
    user_segments: tuple[tuple[Part, ...], ...] = ()


class Head(NamedTuple):
    """Where a writer is: its segment, and how many entries it knows that to hold."""

    session: UUID
    segment: UUID
    tally: int


def replay(
    entries: Iterable[Entry], *, start: State | None = None, dialect: str = "current"
) -> State:
    """The state after `entries`, from `start` or from nothing. Order is never validated."""
    rules, state = dialect_named(dialect), start or State()
    session_id, prompt, config = state.session_id, state.system_prompt, state.config
    turn_count, interrupted = state.turn_count, state.last_run_interrupted
    history, typed_input = list(state.history), list(state.user_segments)
    usage, extensions = list(state.usage_history), list(state.extensions)
    count = state.entries_count
    entry: Any
    # Comparing types is about twice as fast as `match`, and this loop is hot.
    for entry in entries:
        count += 1
        kind = type(entry)
        if kind is log.AssistantItem or kind is log.ToolResultEntry:
            history.append(entry.item)
        elif kind is log.UserInput:
            parts = entry.segments
            only_text = len(parts) == 1 and type(parts[0]) is inputs.Text
            text = parts[0].content if only_text else flatten(parts, rules)
            history.append(Message("user", (Text(text),)))
            typed_input.append(parts)
            for extension in entry.extensions:
                extensions.append((extension.domain, extension.payload))
        elif kind is log.TurnEnd:
            turn_count = entry.turn_count
        elif kind is log.Invoke:
            interrupted = interrupted or rules.invoke_marks_interrupted
        elif kind is log.RunCompleted or kind is log.RunErrored:
            interrupted = entry.interrupted
        elif kind is log.LlmUsage:
            usage.append(
                Usage(
                    entry.history_len,
                    entry.input_total_tokens,
                    entry.cache_read_tokens,
                    entry.cache_write_tokens,
                    entry.output_tokens,
                )
            )
        elif kind is log.SystemItemEntry:
            reword = rules.system_text.get(type(entry.item))
            text = reword(entry.item.slug) if reword else entry.item.body
            history.append(Message("system", (Text(text),)))
        elif kind is log.Extension:
            extensions.append((entry.domain, entry.payload))
        elif kind is log.ConfigChanged:
            config = entry.config
        elif kind is log.PausedTurnAbandoned:
            interrupted = False
        elif kind is log.SegmentStart:
            session_id, prompt, config = entry.session_id, entry.system_prompt, entry.config
            history = list(entry.history)
            if entry.user_segments is not None:
                typed_input = list(entry.user_segments)
        else:
            raise TypeError(f"a {kind.__name__} is not a log entry")
    return State(
        session_id=session_id,
        system_prompt=prompt,
        config=config,
        history=tuple(history),
        turn_count=turn_count,
        last_run_interrupted=interrupted,
        entries_count=count,
        usage_history=tuple(usage),
        extensions=tuple(extensions),
        user_segments=tuple(typed_input),
    )


def flatten(parts: Iterable[Part], dialect: Dialect) -> str:
    """Typed input as the text that the model sees."""
    text = ""
    for part in parts:
        if isinstance(part, (inputs.Text, inputs.Paste)):
            text += part.content
        elif isinstance(part, inputs.FileRef):
            text += f"@{part.path}"
        elif isinstance(part, inputs.Flow):
            text += f"[Flow: {part.selector}]"
        elif isinstance(part, inputs.KnowledgeRef):
            text += f"#{part.slug}"
        elif isinstance(part, inputs.WorkflowInvoke):
            text += f"/{part.slug}"
        else:
            text += dialect.unknown_part_text
    return text
