"""Makes a string that fits the `pattern` of a schema, such as an order number."""

import re
import string

_ALPHABET = string.digits + string.ascii_letters + string.punctuation + " "
_ATOM = re.compile(r"\[\^?\]?(?:\\.|[^\]\\])*\]|\\.|.", re.DOTALL)
_GROUP = re.compile(r"\((?:\?:|\?P?<\w+>)?")
_REPEAT = re.compile(r"(?:([?*+])|\{(\d+)(,?)(\d*)\})\??")
# An open repeat gets this many characters, which is enough to spell the number of a call.
_OPEN_REPEAT = 4


def matching(pattern: str, preferred: str, number: int, least: int) -> str:
    """`preferred` if it fits or the pattern is beyond us, or else a string that spells `number`."""
    try:
        if re.search(pattern, preferred):
            return preferred
        places, _ = _sequence(pattern, 0, max(least, _OPEN_REPEAT))
    except re.error:
        return preferred
    made = ""
    for choices in reversed(places):
        number, digit = divmod(number, len(choices))
        made = choices[digit] + made
    return made if re.search(pattern, made) else preferred


def _sequence(pattern: str, at: int, repeat: int) -> tuple[list[str], int]:
    """The characters allowed at each place of a group's first alternative, and the group's end."""
    places: list[str] = []
    while at < len(pattern) and pattern[at] != ")":
        if pattern[at] == "|":
            return places, _sequence(pattern, at + 1, repeat)[1]
        if group := _GROUP.match(pattern, at):
            part, at = _sequence(pattern, group.end(), repeat)
            at += 1
        else:
            atom = _ATOM.findall(pattern, at)[0]
            choices = "".join(c for c in _ALPHABET + atom if re.fullmatch(atom, c))
            part, at = ["".join(dict.fromkeys(choices))] if choices else [], at + len(atom)
        times = 1
        if found := _REPEAT.match(pattern, at):
            sign, low, comma, high = found.groups()
            if sign:
                times = 1 if sign == "?" else repeat
            else:
                times = max(int(low), min(repeat, int(high or repeat))) if comma else int(low)
            at = found.end()
        places += part * times
    return places, at
