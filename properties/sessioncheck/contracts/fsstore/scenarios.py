"""Traces through each of the contract's own promises about calls and writes."""

from collections.abc import Iterator

from sessioncheck.contracts.fsstore import ops, spellings, stated
from sessioncheck.contracts.fsstore.spellings import configured
from sessioncheck.contracts.fsstore.steps import FIRST, append, op_on
from sessioncheck.contracts.fsstore.unstorable import unstorable
from sessioncheck.contracts.fsstore.values import LOOSENESS
from sessioncheck.contracts.segments.near_misses import at_depth, holding
from sessioncheck.contracts.segments.places import entries_at, every_kind
from sessioncheck.contracts.segments.values import turn_end
from sessioncheck.core.compare import Json
from sessioncheck.core.steps import Op, Trace, without
from sessioncheck.spec.pools import EXTREMES
from sessionspec.replay import Dialect
from sessionspec.spelling import MAX_DEPTH, MAX_LINE_BYTES

READ, VERIFY = op_on("read_all", FIRST), op_on("verify", FIRST)
LINES, TRACE_LINES = (op_on("read_lines", FIRST, file=file) for file in ("log", "trace"))
_EVENTS: list[Json] = [
    {"Usage": {"total_tokens": 3, "output_tokens": 2, "input_tokens": 1}},
    {"Error": {"message": "a", "code": None}},
    {
        "BlockStart": {
            "metadata": {"ToolUse": {"name": "a", "id": "b"}},
            "block_type": "ToolUse",
            "index": 0,
        }
    },
    {
        "BlockStop": {
            "reasoning": {"summary": ["a"], "text": "a"},
            "stop_reason": "EndTurn",
            "index": 0,
        }
    },
    {"FromTheFuture": {"b": 1e-7, "a": [1e16], "index": 0}},
]


def scenarios(dialect: Dialect) -> Iterator[Trace]:
    """The quickest first."""
    yield from map(list, (_tables(), _access(), _open_files(), _records(), _floats(dialect)))
    for how in LOOSENESS:
        yield [*_loosely(how, dialect), READ, LINES]
    for extreme in (extreme for extreme in EXTREMES if not extreme.is_bulky):
        entries = list(entries_at(extreme, dialect, FIRST.session))
        header, rest = entries[0], [entry for entry in entries if entry["kind"] != "segment_start"]
        yield [*map(append, rest), VERIFY, append(header), LINES]
    yield [append(turn_end(1)), *unstorable(dialect), READ, TRACE_LINES]
    yield from ([op] for op in _limits(dialect))


def _loosely(how: str, dialect: Dialect) -> Iterator[Op]:
    header, *others = every_kind(dialect)
    settings = configured(top_p=0.7, temperature=2.0)
    untyped = without(header, "user_segments") | {"config": settings["config"]}
    for entry in (header, untyped, settings, *others):
        yield op_on("append_loosely", FIRST, entry=entry, how=how)


def _tables() -> Iterator[Op]:
    yield from (append(turn_end(1), expected_count=count) for count in (2, 0, 0, 2))
    yield {
        "op": "try_file",
        "bytes": f"{spellings.compact(turn_end(1))}%0A",
        "call": "truncate",
        "says": {"size": 0},
    }
    yield from ({"op": "try_misuse", "what": what} for what in stated.MISUSES)
    yield from ({"op": "try_defaults", "call": call} for call in stated.DEFAULTS)
    for what, answers in stated.OBSTACLES.items():
        yield {"op": "try_obstacle", "what": what, "calls": list(answers)}
    now = 1_780_000_000_123
    for moments in ([], [now], [now, 1000, 2000], [1000, now, 2000]):
        yield {"op": "try_modified_at", "moments": moments}
    yield {"op": "close_files"}


def _access() -> Iterator[Op]:
    for umask in (0o000, 0o027):
        yield from ({"op": "try_access", "call": call, "umask": umask} for call in ops.WRITES)
        for mode in (0o600, 0o640, 0o777):
            known = {"op": "try_access", "umask": umask, "mode": mode}
            yield from (known | {"call": call} for call in (*ops.WRITES, "truncate"))
            for tail in ('{"kind"', spellings.compact(turn_end(1))):
                yield known | {"call": "append", "bytes": tail}


def _open_files() -> Iterator[Op]:
    keys = [FIRST._replace(segment=f"y{number:03}") for number in range(70)]
    yield from (append(turn_end(1), key) for key in keys)
    yield from ({"op": "count_open"}, {"op": "close_files"})
    yield from ({"op": "try_release", "call": call} for call in ops.REMOVALS)


def _records() -> Iterator[Op]:
    record = {"llm_call": 2, "turn": 1, "ts": 0}
    for event in _EVENTS:
        yield op_on("append_trace", FIRST, record=record | {"kind": "stream_event", "event": event})
        lifecycle = {"data": event, "label": "a", "kind": "lifecycle"}
        yield op_on("append_trace", FIRST, record=record | lifecycle)
    yield TRACE_LINES


def _floats(dialect: Dialect) -> Iterator[Op]:
    """Around each power of ten at which the spelling changes, and the other limits."""
    powers = (*range(-8, -2), -1, 0, 1, *range(11, 18), 30)
    texts = (f"{digits}e{power}" for power in powers for digits in ("1", "-1.25", "9.5"))
    for number in (0.0, -0.0, *map(float, texts)):
        # Beside a float with an exponent, it is off an encoder's quick path.
        beside = holding([number, 1e30], dialect)[0]
        yield from map(append, [*holding(number, dialect), beside, configured(top_p=number)])
    yield from map(append, at_depth(MAX_DEPTH, dialect))
    yield from map(append, holding([-(2**63), 2**64 - 1], dialect))
    yield from (READ, LINES, VERIFY)


def _limits(dialect: Dialect) -> Iterator[Op]:
    errored = {"kind": "run_errored", "ts": 1, "interrupted": True, "message": "a"}
    header = next(every_kind(dialect))
    for width in (MAX_LINE_BYTES + 1, MAX_LINE_BYTES):
        for entry, text in ((errored, "message"), (header, "system_prompt")):
            yield {"op": "try_long_entry", "width": width, "entry": entry, "text": text}
    # With these the line feed is the first byte of a block, whatever power of two a block is.
    aligned = MAX_LINE_BYTES - len(spellings.compact(turn_end(1))) - 1
    lines = [
        *((MAX_LINE_BYTES + 1, ending) for ending in ops.ENDINGS),
        *((width, "line feed") for width in (aligned + 2**20, aligned, MAX_LINE_BYTES)),
        (MAX_LINE_BYTES, "cut"),
    ]
    yield from ({"op": "try_long_line", "width": n, "ending": ending} for n, ending in lines)
