"""Makes a value that fits a JSON schema, and holds a given text and number where it has room."""

import base64
import math
import re
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from fractions import Fraction
from typing import Any
from urllib.parse import quote, unquote

from sessioncheck.provider.patterns import matching
from sessioncheck.provider.request import Json
from sessioncheck.provider.tokens import tokens_in

# Anthropic's client moves the bounds that its provider cannot enforce into the description.
_DESCRIBED_BOUND = re.compile(r"(?:\{|, )((?:min|max|exclusiveM|multipleOf)\w*): (-?\d+(?:\.\d+)?)")


class _Endless(Exception):
    """A reference leads back to itself. The nearest choice takes another way."""


def instance_of(schema: Json, text: str, number: int) -> Any:
    try:
        return _Maker(schema, text, number).make(schema)
    except (_Endless, ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        # No value fits, or the agent's schema is none. A model would still say something.
        return {}


@dataclass(frozen=True)
class _Maker:
    root: Json
    text: str
    number: int
    following: tuple[str, ...] = ()

    def make(self, schema: Any) -> Any:
        if not isinstance(schema, dict):
            return self.text
        schema = {
            key: value for key, value in schema.items() if value is not None or key == "const"
        }
        if reference := schema.pop("$ref", None) or schema.pop("ref", None):
            if reference in self.following:
                raise _Endless
            inner = replace(self, following=(*self.following, reference))
            return inner.make(_merged(self._target(reference), schema))
        if parts := schema.pop("allOf", None):
            for part in parts:
                is_reference = isinstance(part, dict) and "$ref" in part and len(parts) > 1
                schema = _merged(self._target(part["$ref"]) if is_reference else part, schema)
            return self.make(schema)
        if "const" in schema:
            return schema["const"]
        if values := schema.get("enum"):
            value = values[self.number % len(values)]
            # Gemini spells the choices of a number as strings.
            return int(value) if schema.get("type") == "INTEGER" else value
        if choices := schema.pop("anyOf", None) or schema.pop("oneOf", None):
            return self._best([_merged(choice, schema) for choice in choices])
        schema = {**dict(_DESCRIBED_BOUND.findall(schema.get("description", ""))), **schema}
        kind = schema.get("type") or _implied_type(schema)
        if isinstance(kind, list):
            return self._best([{**schema, "type": each} for each in kind])
        match kind.lower():
            case "object":
                return self._object(schema)
            case "array":
                return self._array(schema)
            case "integer":
                return self._number(schema, whole=True)
            case "number":
                return self._number(schema, whole=False)
            case "boolean":
                return True
            case "null":
                return None
        return self._string(schema)

    def _target(self, reference: str) -> Any:
        found: Any = self.root
        for step in reference.split("/")[1:]:
            step = unquote(step).replace("~1", "/").replace("~0", "~")
            if isinstance(found, list):
                found = found[int(step)]
            else:
                found = found.get(step, found.get(f"${step}", {}))
        return found

    def _best(self, choices: list[Json]) -> Any:
        """The first choice that holds a token, or else the first that is not null."""
        values = []
        for choice in choices:
            try:
                values.append(self.make(choice))
            except _Endless:
                continue
        if not values:
            raise _Endless
        return max(values, key=lambda value: (_has_token(value), value is not None))

    def _object(self, schema: Json) -> dict[str, Any]:
        properties = schema.get("properties", {})
        extra = schema.get("additionalProperties")
        made = {name: self.make(properties.get(name, extra)) for name in schema.get("required", ())}
        optional = {name: part for name, part in properties.items() if name not in made}
        if not properties and (extra or schema.get("minProperties")):
            optional = {"note": extra}
        # Defaults are left alone, unless only an optional field can tell this call from others.
        for name, part in optional.items():
            try:
                value = self.make(part)
                differs = value != replace(self, number=self.number + 1).make(part)
            except _Endless:
                continue
            is_needed = not _has_token(made) and (_has_token(value) or differs)
            if is_needed or len(made) < int(schema.get("minProperties", 0)):
                made[name] = value
        return made

    def _array(self, schema: Json) -> list[Any]:
        items = schema.get("items")
        first = items if isinstance(items, list) else schema.get("prefixItems", [])
        least = int(schema.get("minItems", 0))
        count = min(max(least, len(first), 1), int(schema.get("maxItems", max(least, 1000))))
        parts = [*first, *[items] * (count - len(first))][:count]
        try:
            made: list[Any] = []
            for place, part in enumerate(parts):
                # Items differ, since a schema may ask for that, and only one holds the token.
                text = f"item{place}" if _has_token(made) else self.text
                made.append(replace(self, text=text, number=self.number + place).make(part))
        except _Endless:
            if least:
                raise
            return []
        return made

    def _number(self, schema: Json, *, whole: bool) -> int | float:
        step = Fraction(str(schema.get("multipleOf", 1)))
        if whole:
            step = Fraction(step.numerator)
        low, high = _steps(schema, step)
        if not whole and "multipleOf" not in schema and low is not None and high is not None:
            # A range such as 0 to 1 has too few whole numbers to tell calls apart.
            step = Fraction(1, 1024) if high - low < 100 else step
            low, high = _steps(schema, step)
        count = self.number
        if low is not None and high is not None:
            count = low + (count - low) % max(1, high - low + 1)
        elif low is not None and low > 0:
            count += low - 1 if count else low
        elif high is not None:
            count = high - count
        value = count * step
        return int(value) if value.denominator == 1 else float(value)

    def _string(self, schema: Json) -> str:
        least, most = int(schema.get("minLength", 0)), int(schema.get("maxLength", 1 << 30))
        formatted = self._formatted(schema.get("format", ""))
        if formatted is not None:
            return formatted
        short = " ".join(tokens_in(self.text))
        fitting = [text for text in (self.text, short) if 0 < len(text) <= most]
        text = fitting[0] if fitting else str(self.number)[-most:][:most]
        text = text.ljust(least, "x")
        if "pattern" in schema:
            return matching(schema["pattern"], text, self.number, least)
        return text

    def _formatted(self, name: str) -> str | None:
        word = quote("-".join(tokens_in(self.text)) or f"n{self.number}")
        moment = datetime(2030, 1, 1) + timedelta(self.number % 100_000, self.number % 86_400)
        # The names and addresses are those reserved for examples, which lead nowhere.
        return {
            "date-time": f"{moment.isoformat()}Z",
            "date": moment.date().isoformat(),
            "time": f"{moment.time().isoformat()}Z",
            "duration": f"PT{self.number}S",
            "email": f"{word}@example.com",
            "hostname": f"{word}.invalid",
            "uri": f"https://example.invalid/{word}",
            "url": f"https://example.invalid/{word}",
            "uuid": f"00000000-0000-4000-8000-{self.number % 10**12:012}",
            "uuid4": f"00000000-0000-4000-8000-{self.number % 10**12:012}",
            "ipv4": f"192.0.2.{self.number % 256}",
            "ipv6": f"2001:db8::{self.number % 65536:x}",
            "byte": base64.b64encode(word.encode()).decode(),
        }.get(name)


def _steps(schema: Json, step: Fraction) -> tuple[int | None, int | None]:
    """The lowest and the highest multiple of `step` that the schema allows, counted in steps."""
    lows, highs = [], []
    for key in ("minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum"):
        if key not in schema or isinstance(schema[key], bool):
            continue
        bound = Fraction(str(schema[key])) / step
        # Draft 4 has a flag beside the bound, where later drafts have a bound of its own.
        is_open = key.startswith("exclusive") or schema.get(f"exclusive{key.title()}") is True
        if key.endswith("inimum"):
            lows.append(math.floor(bound) + 1 if is_open else math.ceil(bound))
        else:
            highs.append(math.ceil(bound) - 1 if is_open else math.floor(bound))
    return max(lows, default=None), min(highs, default=None)


def _merged(part: Any, rest: Json) -> dict[str, Any]:
    if not isinstance(part, dict):
        return dict(rest)
    merged = {**rest, **part}
    if "properties" in merged:
        merged["properties"] = {**rest.get("properties", {}), **part.get("properties", {})}
    if "required" in merged:
        merged["required"] = [*rest.get("required", ()), *part.get("required", ())]
    return merged


def _implied_type(schema: Json) -> str:
    if "properties" in schema:
        return "object"
    return "array" if "items" in schema else "string"


def _has_token(value: Any) -> bool:
    return bool(tokens_in(str(value)))
