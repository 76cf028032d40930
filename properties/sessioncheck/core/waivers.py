"""Findings and differences that the user allows. They are listed as allowed, never hidden."""

import codecs
import json
import re
from collections.abc import Container, Iterable
from pathlib import Path

import attrs

from sessioncheck.core.errors import CannotCheck
from sessioncheck.core.files import read_at_most

_MAX_MEBIBYTES = 1
_EXAMPLE = '{"property": "no-aliasing", "reason": "we never change what we pass in"}'


@attrs.frozen
class Waiver:
    """Names a property, a path, a kind of difference, or several. `*` stands for any text."""

    reason: str
    property: str | None = None
    #: Covers what is below it, too.
    path: str | None = None
    difference: str | None = None
    #: A saved trace. Running it gives the property and the difference, if it still fails.
    trace: str | None = None
    #: The run fails if this matches nothing.
    strict: bool = False

    def covers(self, name: str | None, path: str) -> bool:
        return self.names_property(name) and self.names_place(path, ())

    def names_property(self, name: str | None) -> bool:
        if self.property is None:
            return self.trace is None
        return name is not None and re.fullmatch(_pattern(self.property), name) is not None

    def names_place(self, path: str, kinds: Container[str]) -> bool:
        if self.difference and self.difference not in kinds:
            return False
        return not self.path or re.match(_pattern(self.path) + r"($|[.\[])", path) is not None

    def __str__(self) -> str:
        place = " at ".join(filter(None, (self.property, self.path)))
        return self.trace or ": ".join(filter(None, (place, self.difference)))


def covering(waivers: Iterable[Waiver], name: str | None, path: str) -> Waiver | None:
    """The first waiver for a finding of the named property, at this path."""
    return next((waiver for waiver in waivers if waiver.covers(name, path)), None)


def parse(data: object, where: str, folder: Path = Path()) -> tuple[Waiver, ...]:
    """Raises `CannotCheck`, with `where` at the start of the message. Traces are in `folder`."""
    if isinstance(data, dict) and len(data) == 1 and isinstance(data.get("allowed_diff"), list):
        data = data["allowed_diff"]
    if not isinstance(data, list | tuple):
        raise CannotCheck(f"{where}: waivers are a list of objects like {_EXAMPLE}")
    waivers = (_parse_one(entry, f"{where}: waiver {n}") for n, entry in enumerate(data, 1))
    return tuple(attrs.evolve(w, trace=str(folder / w.trace)) if w.trace else w for w in waivers)


def load(path: Path) -> tuple[Waiver, ...]:
    content = read_at_most(_MAX_MEBIBYTES, path)
    try:
        # Given bytes, `json` recognises UTF-16 and UTF-32 too.
        return parse(json.loads(content.removeprefix(codecs.BOM_UTF8)), str(path), path.parent)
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
        if name not in attrs.fields_dict(Waiver):
            raise CannotCheck(f"{where} has the unknown field {name!r:.60}")
        if name == "strict" and not isinstance(value, bool):
            raise CannotCheck(f'{where} needs true or false as its "strict"')
        if name != "strict" and (not isinstance(value, str) or not value.strip()):
            raise CannotCheck(f"{where} needs some text as its {name!r}")
    named = entry.keys() - {"reason", "strict"}
    if "reason" not in entry or not named:
        raise CannotCheck(
            f'{where} needs a "reason", and a "property" or a "path", a "difference" or a "trace"'
        )
    if "trace" in named and len(named) > 1:
        raise CannotCheck(f'{where} has a "trace", which says all that it allows')
    return Waiver(**entry)


def _pattern(text: str) -> str:
    return ".*".join(map(re.escape, re.split(r"\*+", text)))
