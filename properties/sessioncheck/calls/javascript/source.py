"""JavaScript source: literals, and copies of the declarations in `targets/node` that they use."""

import functools
import json
import re
import textwrap
from collections.abc import Mapping

from sessioncheck.core.compare import Json
from sessioncheck.core.steps import AS_INTEGER, NUMBER
from sessioncheck.targets.node.target import DRIVER

#: For the tags of `driver/values.mjs`, with braces for what the tag holds.
_TAGS = {
    "$undefined": "undefined",
    "$Uint8Array": 'Uint8Array.from(Buffer.from({}, "hex"))',
    "$Map": "new Map({})",
    "$Set": "new Set({})",
    "$Date": "new Date({})",
    "$BigInt": "BigInt({})",
    "$Number": "Number({})",
    "$RegExp": "new RegExp(...{})",
    "$Error": "new Error({})",
    "$unserialisable": "{{ toJSON: () => JSON.stringify(1n) }}",
}
MESSAGE = re.compile(r"\$(\w+Message(?:Chunk)?)")
_REPETITION = re.compile(r"(?s)(.{1,8}?)\1{40,}")
_DECLARATION = re.compile(
    r"(?ms)^(?P<comment>/\*\*(?:(?!\*/).)*\*/\n)?(?:export )?"
    r"(?P<code>(?:async )?function (?P<function>\w+).*?^}$|const (?P<constant>\w+) = [^\n]*;$)"
)
_BUILT_IN = re.compile(r'(?m)^import \{ (.+) \} from ("node:.+");$')


def literal(value: Json, *, numbered: bool = False, tags: bool = True) -> str:
    """If it is `numbered`, the variable `n` fills its texts."""
    inner = functools.partial(literal, numbered=numbered, tags=tags)
    if isinstance(value, list):
        return f"[{', '.join(map(inner, value))}]"
    if isinstance(value, str):
        return _text(value, numbered)
    if not isinstance(value, dict) or not value:
        return json.dumps(value)
    tag = next(iter(value)) if len(value) == 1 and tags else ""
    if tag in _TAGS:
        return _TAGS[tag].format(inner(value[tag]))
    if MESSAGE.fullmatch(tag):
        return f"new messages.{tag[1:]}({inner(value[tag])})"
    return "{ " + ", ".join(f"{_key(name)}: {inner(each)}" for name, each in value.items()) + " }"


def _key(name: str) -> str:
    if name == "__proto__":  # which would otherwise set the prototype
        return '["__proto__"]'
    return name if re.fullmatch(r"[a-zA-Z_$][\w$]*", name, re.ASCII) else json.dumps(name)


def _text(text: str, numbered: bool) -> str:
    if numbered and text == AS_INTEGER:
        return "n"
    if found := NUMBER.search(text) if numbered else None:
        middle = f'String(n).padStart({int(found[1])}, "0")' if found[1] else "String(n)"
    elif found := _REPETITION.search(text):
        middle = f"{json.dumps(found[1])}.repeat({len(found[0]) // len(found[1])})"
    else:
        return json.dumps(text)
    before, after = (
        part and _text(part, numbered) for part in (text[: found.start()], text[found.end() :])
    )
    return " + ".join(filter(None, [before, middle, after]))


@functools.cache
def declarations(contract: str) -> Mapping[str, str]:
    """By name: what a script of that contract can use. Node's own modules are imports."""
    steps = DRIVER.with_name("steps")
    files = [
        DRIVER / "values.mjs",
        DRIVER / f"{contract}.mjs",
        steps / "common.mjs",
        steps / f"{contract}.mjs",
    ]
    found = {"isDeepStrictEqual": 'import { isDeepStrictEqual } from "node:util";'}
    for text in (file.read_text() for file in files if file.exists()):
        for names, module in _BUILT_IN.findall(text):
            found |= {name: f"import {{ {name} }} from {module};" for name in names.split(", ")}
        for each in _DECLARATION.finditer(text):
            words = " ".join(
                re.sub(r"(?s)@(param|type).*|/?\*+/?", "", each["comment"] or "").split()
            )
            comment = [f"// {line}" for line in textwrap.wrap(words, 96)]
            code = re.sub(r"/\*\* @type \{\w+\} \*/ ", "", each["code"])
            found[each["function"] or each["constant"]] = "\n".join([*comment, code])
    del found["FACTORY"]
    return found


def used_by(code: str, contract: str) -> list[str]:
    """The declarations that the code uses, itself or through others."""
    known, used = declarations(contract), {"": code}
    unread = [code]
    for text in unread:
        bare = re.sub(r'(?m)"(?:\\.|[^"\\\n])*"|// .*', "", text)
        for name in re.findall(r"(?:(?<![\w.$])|(?<=\.\.\.))[A-Za-z]\w*\b(?!:)", bare):
            if name in known and name not in used:
                used[name] = known[name]
                unread.append(known[name])
    return unread[1:]
