"""The operations that the contract adds to those of `segments`."""

import functools
from collections.abc import Callable, Container
from typing import NamedTuple

from sessioncheck.contracts.fsstore import properties, stated
from sessioncheck.contracts.fsstore.steps import FIRST, op_on
from sessioncheck.contracts.fsstore.values import LOOSENESS, UNSTORABLE
from sessioncheck.contracts.segments.contract import key_of
from sessioncheck.contracts.segments.places import replaced
from sessioncheck.core.compare import Json
from sessioncheck.core.properties import Property
from sessioncheck.core.steps import Op, check_fields
from sessionspec.replay import DIALECTS
from sessionspec.spelling import MAX_LINE_BYTES


class Shape(NamedTuple):
    #: What a wrong answer breaks.
    property: Property
    #: The names of its fields; a question mark ends an optional one.
    fields: str = ""


#: All but `append_loosely` leave the store as it was. A `try_` uses a session of its own.
SHAPES = {
    "append_loosely": Shape(properties.TAKES_LOOSE_TYPES, "session segment entry how"),
    "write_unstorable": Shape(
        properties.REFUSES_UNSTORABLE, "session segment call entry path value dialect?"
    ),
    "read_lines": Shape(properties.EXACT_BYTES, "session segment file"),
    "verify": Shape(properties.VERIFY_AGREES, "session segment"),
    "count_open": Shape(properties.RELEASES_FILES),
    "close_files": Shape(properties.RELEASES_FILES),
    "try_release": Shape(properties.RELEASES_FILES, "call"),
    "try_file": Shape(properties.NAMES_THE_CAUSE, "bytes says call?"),
    "try_repair": Shape(properties.KEEPS_WHOLE_ENTRIES, "bytes holds encoding? call?"),
    "try_long_line": Shape(properties.LINE_LIMIT, "width ending"),
    "try_long_entry": Shape(properties.LINE_LIMIT, "width entry text"),
    "try_access": Shape(properties.KEEPS_ACCESS, "call umask mode? bytes?"),
    "try_obstacle": Shape(properties.STRANGE_FILES, "what calls"),
    "try_misuse": Shape(properties.REFUSES_MISUSE, "what"),
    "try_defaults": Shape(properties.DEFAULTS, "call"),
    "try_modified_at": Shape(properties.MODIFIED_AT, "moments"),
}
WRITES = ("append", "create_segment", "append_trace")
REMOVALS = ("truncate", "create_segment", "delete_session")
ENDINGS = ("line feed", "none", "cut")

_CHOICES: dict[str, Container[Json]] = {
    "append_loosely.how": LOOSENESS,
    "write_unstorable.call": (*WRITES, "from_json"),
    "read_lines.file": ("log", "trace"),
    "try_release.call": REMOVALS,
    "try_file.call": ("append", "truncate"),
    "try_repair.call": ("append",),
    "try_repair.encoding": ("cp1252", "utf-16", "utf-16-be", "utf-32"),
    "try_long_line.ending": ENDINGS,
    "try_long_line.width": range(100, 2 * MAX_LINE_BYTES),
    "try_long_entry.width": range(1000, 2 * MAX_LINE_BYTES),
    "try_access.call": (*WRITES, "truncate"),
    "try_access.umask": range(0o100),
    "try_access.mode": range(0o600, 0o1000),
    "try_obstacle.what": stated.OBSTACLES,
    "try_misuse.what": stated.MISUSES,
    "try_defaults.call": stated.DEFAULTS,
}
_IS_FINE: dict[str, Callable[[Json], bool]] = {
    "bytes": lambda value: isinstance(value, str) and value.isascii(),
    "says": lambda value: value.keys() <= {"line", "causes", "field", "at", "size"},
    "holds": lambda value: isinstance(value, list) and all(type(text) is str for text in value),
    "moments": lambda value: all(type(ms) is int and 0 <= ms < 2**41 for ms in value),
    "dialect": lambda value: value in DIALECTS,
    "width": lambda value: type(value) is int,
}


def validate(op: Op, dialect: str, validate_plain: Callable[[Json, Op], None]) -> None:
    name = op["op"]
    check_fields(op, SHAPES[name].fields)
    try:
        for field, value in op.items():
            is_choice = value in _CHOICES.get(f"{name}.{field}", [value])
            if not (is_choice and _IS_FINE.get(field, lambda value: True)(value)):
                raise ValueError(f"bad {field!r} in {name}: {value!r:.80}")
        _validate_parts(
            op, functools.partial(validate_plain, {"dialect": op.get("dialect", dialect)})
        )
    except (TypeError, LookupError, AttributeError) as error:
        raise ValueError(f"{name} is malformed: {error!r:.80}") from None


def _validate_parts(op: Op, validate_plain: Callable[[Op], None]) -> None:
    if "session" in op:
        key = key_of(op)
        plain = op_on("exists", key)
        if op.get("call") == "append_trace":
            plain = op_on("append_trace", key, record=op["entry"])
        elif "entry" in op:
            plain = op_on("append", key, entry=op["entry"])
        validate_plain(plain)
    if op["op"] == "try_long_entry":
        validate_plain(op_on("append", FIRST, entry=op["entry"] | {op["text"]: ""}))
    if "calls" in op and op["calls"] != list(stated.OBSTACLES[op["what"]]):
        raise ValueError(
            f"the calls for {op['what']} are {', '.join(stated.OBSTACLES[op['what']])}"
        )
    if "path" in op:
        replaced(op["entry"], op["path"], None)
        if isinstance(op["value"], dict) and "$python" in op["value"]:
            UNSTORABLE[op["value"]["$python"]]
