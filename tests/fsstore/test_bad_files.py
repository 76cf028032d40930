"""Logs as editors, other programs and accidents leave them, each with what its error must say."""

import json
import re
import warnings

import pytest

from segmentlog import Corrupt
from segmentlog.entries import TurnEnd
from sessioncheck.contracts.fsstore.fields import every_field, misfits
from sessioncheck.contracts.segments.near_misses import holding, is_foreign
from sessioncheck.contracts.segments.places import every_kind, places, replaced
from sessioncheck.core.steps import without
from sessionspec.replay import DIALECTS
from sessionspec.spelling import MAX_DEPTH
from tests.fsstore.fields import OPTIONAL, field_name, without_field
from tests.fsstore.spellings import compact, foreign_parts
from tests.store.samples import IDS

#: The words by which a reason names its cause.
_CAUSES = (
    *("UTF-16", "UTF-32", "NUL", "invalid UTF-8", "code page", "pretty-printed", "byte order mark"),
    *("lone CR", "glued", "cut off", "trailing comma", "not JSON", "nested", "64 MiB"),
    *("missing field", "unknown", "current dialect", "legacy dialect"),
)
_FIELD = re.compile(r"(?:([\w.\[\]]+): )?(?:missing field '(\w+)')?")
_POSITION = re.compile(r" at ((?:byte|column) \d+(?:: .*)?)")
_GOOD = '{"kind":"turn_end","ts":1,"turn_count":1}'
_MESSAGE = '{"kind":"run_errored","ts":1,"interrupted":true,"message":"%s"}'
_PAYLOAD = '{"kind":"extension","ts":1,"domain":"a","payload":%s}'
_MARKER = "\0marker"


def _says(content, *causes, line=1, **more):
    data = content.encode() if isinstance(content, str) else content
    says = {"line": line, "causes": list(causes)} | more
    return {"bytes": data, "says": says}


def saved_wrongly(dialect):
    """The whole file is of another form. It must not pass for an empty log with a torn tail."""
    for codec in ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"):
        for mark, end in (("\ufeff", "\n"), ("", "\n"), ("", "")):
            wide = _says((mark + _GOOD + end).encode(codec), codec[:6].upper())
            yield from (wide, wide | {"call": "append"})
    for mark in ("", "\ufeff"):
        yield from (_says(f"{mark}{_GOOD}\r{_GOOD}{end}", "lone CR") for end in ("", "\r", "\n"))
    for value in (json.loads(_GOOD), [json.loads(_GOOD)]):
        yield _says(json.dumps(value, indent=1) + "\n", "pretty-printed")
    for text, page in (("caf\xe9", "cp1252"), ("\u8868", "cp932"), ("\u8aa0", "gbk")):
        data, at = (_MESSAGE % text).encode(page), _MESSAGE.index("%") + len(text)
        yield _says(data + b"\n", "invalid UTF-8", "code page", at=f"byte {at}")
    # Only at the start of a file do these say anything about the file.
    yield from (_says(f"{_GOOD}\n{tail}", line=None) for tail in ("{}\r{", '{\0"\0k\0'))
    yield _says(f"{_GOOD}\n\ufeff{_GOOD}\n", "byte order mark", line=2)


def bad_syntax(dialect):
    yield _says(b'{"a\xff\n', "invalid UTF-8", at="byte 4")
    yield _says(f"{_GOOD}\0\n", "NUL")
    yield _says(f"{_GOOD}{_GOOD}\n", "glued", at=f"column {len(_GOOD) + 1}")
    for length in range(2, len(_GOOD)):
        yield from (_says(f"{_GOOD[:length]}{end}\n", "cut off") for end in ("", " "))
    for text in ('{"a":1,}', '{"a":1 , }', '{"a":[1,]}', '{"a":[1,  ],"b":2}', ",]"):
        yield _says(text + "\n", "trailing comma", "not JSON")
    for before, rest in (
        *(("", "garbage"), (_GOOD, "x"), ('{"a":', "x}"), ('{"a":1,', "x}")),
        *(("[[1],[2] ", "3,]"), ("[1", "x,]"), ('["a,]" ', "x]"), ('{"a"', "{}}"), ("[1,", ",2]")),
        ('{"a":1,', "this goes on for more than twenty characters}"),
    ):
        at = f"column {len(before) + 1}: {rest[:20]!r}"
        yield _says(f"{before}{rest}\n", "not JSON", at=at)


def bad_values(dialect):
    for word in ("NaN", "-Infinity"):
        yield _says(_PAYLOAD % word + "\n", "not JSON")
    # The last value of a key counts, but those before it must be legal too.
    for value in ("1e400", '"\\ud83d"', '[1,"\\ud83d"]', '{"\\ud83d":1}', '{"a":{"b":1e400}}'):
        yield from (_says(_PAYLOAD % text + "\n") for text in (value, f'{{"k":{value},"k":1}}'))
    for opening, closing in ("[]", ('{"a":', "}")):
        for levels in (MAX_DEPTH, 100_000):
            deep = opening * levels + "1" + closing * levels
            unknown_field = f'{_GOOD[:-1]},"x":{deep}}}'
            yield from (_says(f"{text}\n", "nested") for text in (_PAYLOAD % deep, unknown_field))
        yield _says(_PAYLOAD % deep, "nested")
    yield _says('{"kind":"x","ts":1}\n', "unknown")
    yield _says('{"kind":"invoke","ts":1,"trigger":"x"}\n', "unknown", field="trigger")
    yield _says('{"ts":1}\n', "missing field", field="kind")
    yield _says('{"kind":1,"ts":1}\n', field="")
    for entry in holding(None, dialect):
        yield _says(compact(entry).replace(',"payload":null', "") + "\n", "missing field")


def bad_fields(dialect):
    """Each field of each kind: missing, of a wrong type, and out of range."""

    def naming(text, field):
        return _says(text + "\n") | {"says": {"line": 1, "field": field}}

    for entry, place in every_field(every_kind(dialect)):
        field = field_name(place.path)
        for wrong in misfits(place):
            yield naming(compact(replaced(entry, place.path, wrong)), field)
        if place.name not in OPTIONAL and isinstance(place.path[-1], str):
            yield naming(compact(without_field(entry, place.path)), field)
        if isinstance(place.value, dict) and "kind" in place.value and place.misfits():
            yield naming(compact(without_field(entry, (*place.path, "kind"))), f"{field}.kind")
    # `-0` is a float. It is the only zero in its line, since a parser may look for it by those.
    header, *others = every_kind(dialect, 2)
    for entry in (without(header, "forked_from"), without(header, "compacted_from"), *others):
        for place in places(entry):
            if type(place.value) is int and not place.name.endswith("payload"):
                marked = compact(replaced(entry, place.path, _MARKER))
                yield naming(marked.replace(compact(_MARKER), "-0"), field_name(place.path))


def other_dialect(dialect):
    [(name, other)] = [pair for pair in DIALECTS.items() if pair[1] is not dialect]
    for entry in every_kind(other):
        if is_foreign(entry, dialect):
            missing = entry.get("item", {}).get("kind") == "workflow"
            yield _says(compact(entry) + "\n", *["missing field"] * missing, f"{name} dialect")
    for spelling in foreign_parts(dialect):  # which reads, with a warning
        yield _says(spelling.text + "\n", f"{name} dialect", line=None)


def said(store, call):
    """What a call says of the log, in its error or else in its warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            if call == "append":
                store.append(*IDS, TurnEnd(1, 1))
            else:
                store.read_all(*IDS)
            line, reason = None, " ".join(str(warning.message) for warning in caught)
        except Corrupt as error:
            line, reason = error.line, error.reason
    field, position = _FIELD.match(reason), _POSITION.search(reason)
    return {
        "line": line,
        "causes": [cause for cause in _CAUSES if cause in reason],
        "field": field and ".".join(filter(None, field.groups())),
        "at": position and position[1],
    }


@pytest.mark.parametrize(
    "files", [saved_wrongly, bad_syntax, bad_values, bad_fields, other_dialect]
)
def test_the_error_names_the_cause(store, log, dialect, files):
    for file in files(dialect):
        store.close()
        log.write_bytes(file["bytes"])
        found = said(store, file.get("call"))
        assert {name: found[name] for name in file["says"]} == file["says"], file["bytes"][:300]
