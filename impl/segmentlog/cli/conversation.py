"""A segment as a transcript."""

from collections.abc import Iterator
from typing import NamedTuple

from segmentlog import entries
from segmentlog.cli.catalog import Log, is_torn, read_blocks, unknown_parts
from segmentlog.cli.lineage import origins, when
from segmentlog.items import Item, Message, Refusal, ToolCall, ToolResult
from segmentlog.state import replay

DAMAGE, WARNING = "red", "bright_yellow"
_ASIDE = "bright_black"
_ROLE_COLOURS = {"user": "green", "assistant": "cyan", "system": "yellow"}


class Passage(NamedTuple):
    heading: str
    colour: str
    body: str = ""

    def body_lines(self) -> list[str]:
        """Indented, so that stored text cannot pose as a heading."""
        text = self.body.replace("\r\n", "\n")
        return [f"    {line}" for line in text.split("\n")] if text else []


def transcript(log: Log) -> Iterator[Passage]:
    """Goes on past damage, which becomes a passage in the colour `DAMAGE`."""
    started = False
    with log.open() as file:
        for block, outcomes in read_blocks(file, lambda size: None):
            for number, outcome in enumerate(outcomes, block.first_line):
                if isinstance(outcome, str):
                    yield Passage(f"line {number} is damaged: {outcome}", DAMAGE)
                elif outcome is not None and block.lines:
                    line = block.lines[number - block.first_line]
                    for warning in unknown_parts(outcome, line, log.dialect):
                        yield Passage(f"line {number}: {warning}", WARNING)
                    yield from _entry(outcome, log.dialect, started)
                    started = True
        if is_torn(file):
            yield Passage(f"a torn tail of {len(file.fragment):,} bytes is left out", DAMAGE)


def _entry(entry: entries.Entry, dialect: str, started: bool) -> Iterator[Passage]:
    match entry:
        case entries.SegmentStart():
            facts = [f"{'started over' if started else 'started'} {when(entry.ts)}"]
            facts += [
                f"{how} from {origin.segment_id} at turn {origin.at_turn_index}"
                for how, origin in origins(entry)
            ]
            yield Passage(f"-- {', '.join(facts)}", _ASIDE)
            if entry.system_prompt is not None:
                yield Passage("system prompt", _ROLE_COLOURS["system"], entry.system_prompt)
        case entries.TurnEnd():
            yield Passage(f"-- end of turn {entry.turn_count}", _ASIDE)
        case entries.RunCompleted() if entry.interrupted or entry.result != "finished":
            interrupted = ", interrupted" if entry.interrupted else ""
            yield Passage(f"-- run {entry.result}{interrupted}", _ASIDE)
        case entries.RunErrored():
            yield Passage("-- run failed", _ASIDE, entry.message)
        case entries.PausedTurnAbandoned():
            yield Passage("-- paused turn abandoned", _ASIDE)
        case entries.ConfigChanged():
            yield Passage("-- settings changed", _ASIDE)
    yield from map(_item, replay([entry], dialect=dialect).history)


def _item(item: Item) -> Passage:
    if isinstance(item, Message):
        refuses = any(isinstance(part, Refusal) for part in item.content)
        heading = f"{item.role} (refusal)" if refuses else item.role
        return Passage(heading, _ROLE_COLOURS[item.role], item.text)
    if isinstance(item, ToolCall):
        return Passage(f"tool call {item.name} ({item.call_id})", "magenta", item.arguments)
    if isinstance(item, ToolResult):
        parts = [item.summary, item.content, *(f"[{i.mime_type}]" for i in item.attachments)]
        heading = f"tool {'error' if item.is_error else 'result'} ({item.call_id})"
        return Passage(heading, "magenta", "\n".join(filter(None, parts)))
    return Passage("reasoning", "blue", item.text or "\n".join(item.summary))
