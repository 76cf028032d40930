"""Findings and differences that the user allows. They are listed as allowed, never hidden."""

import codecs
import json
import re
from collections.abc import Iterable
from pathlib import Path

import attrs

from sessioncheck.core.errors import CannotCheck
from sessioncheck.core.files import read_at_most

_MAX_MEBIBYTES = 1
_EXAMPLE = '{"property": "no-aliasing", "reason": "we never change what we pass in"}'


@attrs.frozen
class Waiver:
    """Names a property, a path, or both. In either, `*` stands for any text."""

    reason: str
    property: str | None = None
    #: Covers what is below it, too.
    path: str | None = None

    def covers(self, name: str | None, path: str) -> bool:
        if self.property and not (name and re.fullmatch(_pattern(self.property), name)):
            return False
        return not self.path or re.match(_pattern(self.path) + r"($|[.\[])", path) is not None

    def __str__(self) -> str:
        return " at ".join(filter(None, (self.property, self.path)))


def covering(waivers: Iterable[Waiver], name: str | None, path: str) -> Waiver | None:
    """The first waiver for a finding of the named property, at this path."""
    return next((waiver for waiver in waivers if waiver.covers(name, path)), None)


def parse(data: object, where: str) -> tuple[Waiver, ...]:
    """Raises `CannotCheck`, with `where` at the start of the message."""
    if isinstance(data, dict) and len(data) == 1 and isinstance(data.get("allowed_diff"), list):
        data = data["allowed_diff"]
    if not isinstance(data, list | tuple):
        raise CannotCheck(f"{where}: waivers are a list of objects like {_EXAMPLE}")
    return tuple(_parse_one(entry, f"{where}: waiver {n}") for n, entry in enumerate(data, 1))


def load(path: Path) -> tuple[Waiver, ...]:
    content = read_at_most(_MAX_MEBIBYTES, path)
    try:
        # Given bytes, `json` recognises UTF-16 and UTF-32 too.
        return parse(json.loads(content.removeprefix(codecs.BOM_UTF8)), str(path))
    except json.JSONDecodeError as error:
        raise CannotCheck(f"{path}:{error.lineno}: not JSON: {_cause(error)}") from None
    except UnicodeDecodeError:
        raise CannotCheck(f"{path}: not UTF-8; is it in a legacy code page?") from None
    except (ValueError, RecursionError):
        raise CannotCheck(f"{path}: a number or the nesting is too large") from None


def _cause(error: json.JSONDecodeError) -> str:
    if not error.doc.strip():
        return "the file is empty"
    return f"{error.msg.removesuffix(' at').lower()} at {error.doc[error.pos :][:20]!r}"


def _parse_one(entry: object, where: str) -> Waiver:
    if not isinstance(entry, dict):
        raise CannotCheck(f"{where} is not an object like {_EXAMPLE}")
    for name, value in entry.items():
        if name not in ("property", "path", "reason"):
            raise CannotCheck(f"{where} has the unknown field {name!r:.60}")
        if not isinstance(value, str) or not value.strip():
            raise CannotCheck(f"{where} needs some text as its {name!r}")
    if "reason" not in entry or len(entry) < 2:
        raise CannotCheck(f'{where} needs a "reason", and a "property" or a "path"')
    return Waiver(**entry)


def _pattern(text: str) -> str:
    return ".*".join(map(re.escape, re.split(r"\*+", text)))
