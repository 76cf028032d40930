"""The building blocks of every stored value."""

from typing import Annotated, Any, TypeAlias, TypeVar

import msgspec
from msgspec import Meta

T = TypeVar("T")

MAX_U64 = 2**64 - 1
MIN_I64 = -(2**63)

# msgspec's bounds stop at 63 bits. Larger values fail there and pass in `codec.schema`.
U64: TypeAlias = Annotated[int, Meta(ge=0, le=2**63 - 1, extra={"le": MAX_U64})]
U32: TypeAlias = Annotated[int, Meta(ge=0, le=2**32 - 1)]
I32: TypeAlias = Annotated[int, Meta(ge=-(2**31), le=2**31 - 1)]
Base64: TypeAlias = Annotated[str, Meta(extra={"base64": True})]
Json: TypeAlias = Any


class Value(msgspec.Struct, frozen=True, gc=False, omit_defaults=True, forbid_unknown_fields=True):
    """An immutable stored value. Fields are in the format's order.

    Unknown fields are legal in a log. Forbidding them here sends such lines to the strict
    parser, because msgspec would skip their content unchecked.
    """


class Tagged(Value, frozen=True, tag_field="kind"):
    """A value whose JSON object starts with its `kind`."""


def always_written(default: T) -> T:
    """A default that is written out, where plain defaults are left out."""
    # msgspec cannot tell what a factory returns, so `omit_defaults` passes such fields by.
    field: T = msgspec.field(default_factory=lambda: default)
    return field
