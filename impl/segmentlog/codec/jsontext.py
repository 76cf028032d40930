"""The format's JSON rules: what parses, what can be stored, and how floats are spelled."""

import base64
import json
import math
import struct
from decimal import ROUND_HALF_EVEN, ROUND_UP, Context, Decimal
from typing import NoReturn

from segmentlog.errors import InvalidEntry
from segmentlog.fields import MAX_U64, MIN_I64, Json

MAX_LINE_BYTES = 64 * 2**20
MAX_DEPTH = 127
TOO_LONG = "the line is longer than the limit of 64 MiB"
TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH} levels"

# Below a power of two the floats are twice as dense, so there the nearest decimal can miss while
# the one above it, just as short, still fits.
_F32_ROUNDINGS = [
    Context(prec=digits, rounding=rounding, traps=[])
    for digits in range(1, 10)
    for rounding in (ROUND_HALF_EVEN, ROUND_UP)
]


def parse(text: str) -> Json:
    """Raises `json.JSONDecodeError` for bad syntax, and `InvalidEntry` for a forbidden value."""
    try:
        value = _decoder.decode(text)
    except RecursionError:
        raise InvalidEntry(TOO_DEEP) from None
    return storable(value, level=1)


def is_complete(text: str) -> bool:
    """Whether `text` is one whole JSON value, be it storable or not."""
    try:
        _syntax_only.decode(text)
    except RecursionError:
        # Deeper than any line that a writer could have begun: damage, not a torn write.
        return True
    except ValueError:
        return False
    return True


def storable(value: object, level: int) -> Json:
    """A copy of `value`, which sits at nesting `level`, if it would read back the same."""
    if isinstance(value, str):
        return checked_text(value)
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int):
        if not MIN_I64 <= value <= MAX_U64:
            raise InvalidEntry("an integer is outside the range -2^63 to 2^64-1")
        return int(value)
    if isinstance(value, float):
        if not math.isfinite(value):
            raise InvalidEntry(f"a number is not finite ({value})")
        return float(value)
    if not isinstance(value, dict | list | tuple):
        raise InvalidEntry(f"a value of type {type(value).__name__} is not JSON")
    if level > MAX_DEPTH:
        raise InvalidEntry(TOO_DEEP)
    if not isinstance(value, dict):
        return [storable(element, level + 1) for element in value]
    if not all(isinstance(key, str) for key in value):
        raise InvalidEntry("an object has a key that is not a string")
    return {checked_text(key): storable(field, level + 1) for key, field in value.items()}


def checked_text(text: str) -> str:
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError as error:
            code = ord(text[error.start])
            raise InvalidEntry(f"text holds the lone surrogate U+{code:04X}") from None
    return str.__str__(text)  # a plain string, even for a subclass such as an enum


def is_base64(text: str) -> bool:
    """Whether `text` is padded standard base64, with its spare bits zero."""
    try:
        return base64.b64encode(base64.b64decode(text)).decode() == text
    except ValueError:
        return False


def to_f32(number: float) -> float | None:
    """The shortest decimal that identifies `number` in 32 bits, or None if it is too large."""
    bits = _f32_bits(number)
    if bits is None:
        return None
    rounded = struct.unpack("<f", bits)[0]
    decimals = (float(context.create_decimal_from_float(rounded)) for context in _F32_ROUNDINGS)
    return next(decimal for decimal in decimals if _f32_bits(decimal) == bits)


def spell_float(number: float, *, f32: bool) -> str:
    """Shortest digits, always with a point or an exponent."""
    decimal = Decimal(repr(number))
    if number == 0 or decimal.adjusted() in (range(-6, 13) if f32 else range(-5, 16)):
        plain = f"{decimal:f}"
        return plain if "." in plain else plain + ".0"
    digits = "".join(map(str, decimal.as_tuple().digits)).rstrip("0")
    mantissa = f"{digits[0]}.{digits[1:]}".rstrip(".")
    return f"{'-' if number < 0 else ''}{mantissa}e{decimal.adjusted():+d}"


def _f32_bits(number: float) -> bytes | None:
    try:
        return struct.pack("<f", number)
    except OverflowError:
        return None


def _integer(digits: str) -> int | float:
    if len(digits) <= 20 and digits != "-0" and MIN_I64 <= (number := int(digits)) <= MAX_U64:
        return number
    return float(digits)


def _no_constant(name: str) -> NoReturn:
    raise InvalidEntry(f"{name} is not JSON")


def _check_scalars(value: Json) -> None:
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        for element in value:
            _check_scalars(element)
    else:
        storable(value, level=1)


def _object(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        for key, value in pairs:
            if value is not fields[key]:
                _check_scalars(value)  # the last value wins, but the others must be legal too
    return fields


_decoder = json.JSONDecoder(
    parse_int=_integer, parse_constant=_no_constant, object_pairs_hook=_object
)
_syntax_only = json.JSONDecoder(parse_int=len, parse_float=len, parse_constant=_no_constant)
