"""Reads waivers from a file, or from the list that such a file holds."""

import codecs
import json
from pathlib import Path

import attrs

from sessioncheck.core.errors import CannotCheck
from sessioncheck.core.files import read_at_most
from sessioncheck.core.waivers import Waiver

_MAX_MEBIBYTES = 1
_EXAMPLE = '{"property": "no-aliasing", "reason": "we never change what we pass in"}'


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
