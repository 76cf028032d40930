"""The `segments` contract's operations as Python source, for a standalone script."""

import re
from urllib.parse import unquote_to_bytes

from sessioncheck.adapters.ids import Ids
from sessioncheck.adapters.segment_codec import map_ids
from sessioncheck.adapters.segments import METHODS, TS
from sessioncheck.compare import Json
from sessioncheck.script import Syntax, literal
from sessioncheck.steps import Op

_OPERATIONS = {"compact": "create_compacted_segment"}
_HELPERS = {
    "state(": """

def state(turn_count=0, **fields):
    start = {"kind": "segment_start", "ts": 0, "session_id": str(UUID(int=0)), "history": []}
    seed = segmentlog.replay([from_json(start | {"config": {"stop_sequences": []}} | fields)])
    return msgspec.structs.replace(seed, turn_count=turn_count)""",
    "damage(": '''

def damage(path, at, data):
    """Puts a line into the file, or with no position leaves it at the end without a line feed."""
    lines = path.read_bytes().splitlines(keepends=True)
    lines.insert(len(lines) if at is None else at, data if at is None else data + b"\\n")
    path.write_bytes(b"".join(lines))''',
}


class SegmentsSyntax(Syntax):
    preamble = (
        "from uuid import UUID",
        "",
        "import segmentlog",
        "from segmentlog import from_json, to_json",
    )

    def __init__(self, dialect: str, root: str | None, *, awaits: bool) -> None:
        self._ids = Ids(0)
        self._dialect = "" if dialect == "current" else f", dialect={dialect!r}"
        self._root = root
        self._awaits = awaits

    def helpers(self, body: str) -> list[str]:
        symbols = sorted(set(re.findall(r"\bID_([a-z]\d+)\b", body)))
        ids = [f"ID_{symbol} = UUID('{self._ids.uuid(symbol)}')" for symbol in symbols]
        used = [
            helper
            for call, helper in _HELPERS.items()
            if f" {call}" in f" {body}".replace("\n", " ")
        ]
        return [*["import msgspec"] * (_HELPERS["state("] in used), "", *ids, *used]

    def expression(self, op: Op, store: str) -> str | None:
        name = op["op"]
        arguments = [f"ID_{op[part]}" for part in ("session", "segment") if part in op]
        if name in ("insert_line", "end_with"):
            path = f"directory / {self._root!a} / str({arguments[0]}) / f'{{{arguments[1]}}}.jsonl'"
            return f"damage({path}, {op.get('at')}, {unquote_to_bytes(op['bytes'])!a})"
        if "scribble" in op or name == "append_trace":
            return None
        options = [f"expected_count={op['expected_count']}"] if "expected_count" in op else []
        if name in METHODS or name == "save":
            return self._method(op, store, arguments, options)
        return None if self._awaits else self._operation(op, store, arguments, options)

    def literal(self, op: Op, result: Json) -> str:
        def spelled(symbol: str) -> str:
            return str(self._ids.uuid(symbol))

        if op["op"] == "read_all":
            result = [map_ids(entry, spelled) for entry in result]
        elif op["op"].startswith("restore") and result["session_id"]:
            result = result | {"session_id": spelled(result["session_id"])}
        elif isinstance(result, list):
            return f"[{', '.join(f'ID_{x}' if isinstance(x, str) else str(x) for x in result)}]"
        return f"ID_{result}" if isinstance(result, str) else literal(result)

    def _method(self, op: Op, store: str, arguments: list[str], options: list[str]) -> str | None:
        if op["op"] == "save":
            return None
        later = " | {'ts': %d + n}" if "times" in op else ""
        copies = f" for n in range({op['times']})" if later else ""

        def entry(data: Json) -> str:
            spelled = literal(map_ids(data, lambda symbol: str(self._ids.uuid(symbol))))
            return f"from_json({spelled}{later % data['ts'] if later else ''}{self._dialect})"

        if "entries" in op:
            listed = f"[{', '.join(map(entry, op['entries']))}]"
            arguments.append(f"[e{copies} for e in {listed}]" if copies else listed)
        arguments += (
            [entry(op["entry"])] if "entry" in op else [str(op["count"])] if "count" in op else []
        )
        call = f"{'await ' * self._awaits}{store}.{op['op']}({', '.join(arguments + options)})"
        if copies and "entry" in op:
            return f"[{call}{copies}][-1]"
        return f"to_json({call})" if op["op"] == "read_all" else call

    def _operation(
        self, op: Op, store: str, arguments: list[str], options: list[str]
    ) -> str | None:
        name = op["op"]
        state = f"state(**{literal(op.get('state'))})"
        new = [f"new_segment=ID_{op.get('into') or op.get('segment')}", f"ts={TS}"]
        match name:
            case "restore" | "restore_by_segment":
                return f"to_json(segmentlog.{name}({', '.join([store, *arguments])}))"
            case "save_delta":
                items = f"state(history={literal(op['items'])}).history"
                return (
                    f"segmentlog.{name}({', '.join([store, *arguments, items, *options, new[1]])})"
                )
            case "create" | "fork":
                arguments = [state, f"new_session={arguments[0]}"]
            case "fork_at":
                arguments.append(str(op["turn"]))
            case "compact":
                arguments.append(state)
            case "ensure_head_or_fork":
                arguments = [f"segmentlog.Head({', '.join(arguments)}, {op['tally']})", state]
            case _:
                return None
        listed = ", ".join([store, *arguments, *new])
        return f"list(segmentlog.{_OPERATIONS.get(name, name)}({listed}))"
