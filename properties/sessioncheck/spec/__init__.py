"""The language in which a contract is declared: docs/add-a-contract.md."""

from sessioncheck.core.compare import same, same_but_for_zeros
from sessioncheck.core.properties import BATCH_IS_WHOLE, Property
from sessioncheck.core.steps import FREE, Op, Trace, on, reopen
from sessioncheck.spec.batch import Batch
from sessioncheck.spec.binding import Attribute, Binding, Codec, Method, Param, Wire
from sessioncheck.spec.contract import Contract
from sessioncheck.spec.ids import Id, New, OrAll
from sessioncheck.spec.numbers import JSONB
from sessioncheck.spec.scalars import Count, Float, Int, Json, Ref, Text
from sessioncheck.spec.serial import Earlier, Serial
from sessioncheck.spec.shapes import From, Given, Hazard, ListOf, OneOf, Optional, Payload, Shape
from sessionspec.values import Error

__all__ = [
    "BATCH_IS_WHOLE",
    "FREE",
    "JSONB",
    "Attribute",
    "Batch",
    "Binding",
    "Codec",
    "Contract",
    "Count",
    "Earlier",
    "Error",
    "Float",
    "From",
    "Given",
    "Hazard",
    "Id",
    "Int",
    "Json",
    "ListOf",
    "Method",
    "New",
    "OneOf",
    "Op",
    "Optional",
    "OrAll",
    "Param",
    "Payload",
    "Property",
    "Ref",
    "Serial",
    "Shape",
    "Text",
    "Trace",
    "Wire",
    "on",
    "reopen",
    "same",
    "same_but_for_zeros",
]
