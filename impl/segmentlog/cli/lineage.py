"""A session's segments as a tree of forks and compactions."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import NamedTuple
from uuid import UUID

from segmentlog.cli.catalog import Advance, Log, is_torn, why
from segmentlog.cli.terminal import counted
from segmentlog.codec.decode import decode_each
from segmentlog.entries import Origin, SegmentStart
from segmentlog.errors import Corrupt, NotFound
from segmentlog.fs.logfile import LogFile

_MAX_INDENT = 10  # levels; a long conversation is compacted thousands of times


class Node(NamedTuple):
    segment: UUID
    origins: list[tuple[str, Origin]]
    facts: list[str]


def origins(header: SegmentStart) -> list[tuple[str, Origin]]:
    """Nothing in the format stops a header from having both."""
    both = (("forked", header.forked_from), ("compacted", header.compacted_from))
    return [(how, origin) for how, origin in both if origin]


def when(ts: int) -> str:
    try:
        return f"{datetime.fromtimestamp(ts // 1000, UTC):%Y-%m-%d %H:%M} UTC"
    except (ValueError, OverflowError, OSError):
        return f"time {ts}"


def describe(log: Log, advance: Advance) -> Node:
    """Parses the first entry only, and counts the rest."""
    node = Node(log.segment, [], [])
    try:
        with log.open() as file:
            _add_header(node, file)
            node.facts.insert(0, counted(file.count(), "entry", "entries"))
            if is_torn(file):
                node.facts.append("torn tail")
    except Corrupt as error:
        node.facts.append(f"damaged at line {error.line}")
    except (OSError, NotFound) as error:
        node.facts.append(f"cannot be read: {why(error)}")
    advance(log.size)
    return node


def tree(nodes: list[Node], session_of: Mapping[UUID, UUID]) -> Iterator[str]:
    """One line for each node, oldest first, under the segment that it came from."""
    by_id = {node.segment: node for node in nodes}
    parents = {
        node.segment: next((o.segment_id for _, o in node.origins if o.segment_id in by_id), None)
        for node in nodes
    }
    cycles = _break_cycles(parents)
    children = defaultdict(list)
    for segment in sorted(by_id):
        children[parents[segment]].append(segment)

    def origin_text(segment: UUID, how: str, origin: Origin, drawn: bool) -> str:
        source, turn = origin.segment_id, f"at turn {origin.at_turn_index}"
        if source in by_id:
            if drawn and source == parents[segment]:
                return f"{how} {turn}"
            return f"{how} from {source} {turn}{' (a cycle)' if segment in cycles else ''}"
        place = f"in session {session_of[source]}" if source in session_of else "missing"
        return f"{how} from {source} ({place}) {turn}"

    pending = [(segment, "", 0) for segment in reversed(children[None])]
    while pending:
        segment, indent, depth = pending.pop()
        node, last = by_id[segment], segment == children[parents[segment]][-1]
        came_from = [origin_text(segment, *pair, depth <= _MAX_INDENT) for pair in node.origins]
        yield f"{indent}{'└─' if last else '├─'} {segment}  {', '.join(came_from + node.facts)}"
        if depth < _MAX_INDENT:
            indent += "   " if last else "│  "
        pending += [(child, indent, depth + 1) for child in reversed(children[segment])]


def _add_header(node: Node, file: LogFile) -> None:
    lines = (line for block in file.blocks() for line in block.lines or [b"?"])
    first = next(filter(None, (decode_each([line], file.dialect)[0] for line in lines)), None)
    if isinstance(first, SegmentStart):
        node.origins.extend(origins(first))
        node.facts.append(when(first.ts))
    else:
        node.facts.append("damaged header" if isinstance(first, str) else "no header")


def _break_cycles(parents: dict[UUID, UUID | None]) -> set[UUID]:
    """Make one segment of each cycle a root, and return those."""
    reached_from: dict[UUID, UUID] = {}
    broken = set()
    for start in sorted(parents):
        segment: UUID | None = start
        while segment is not None and segment not in reached_from:
            reached_from[segment] = start
            segment = parents[segment]
        if segment is not None and reached_from[segment] == start and parents[segment] is not None:
            parents[segment] = None
            broken.add(segment)
    return broken
