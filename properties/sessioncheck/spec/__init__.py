"""The language in which a contract is declared, or a class is bound to one: docs/your-contract.md.

`__all__` is the public interface. The other names are for the built-in contracts, and may change.
"""

from sessioncheck.core.compare import same as same
from sessioncheck.core.compare import same_but_for_zeros as same_but_for_zeros
from sessioncheck.core.properties import BATCH_IS_WHOLE as BATCH_IS_WHOLE
from sessioncheck.core.properties import Property
from sessioncheck.core.steps import FREE as FREE
from sessioncheck.core.steps import Op as Op
from sessioncheck.core.steps import Trace as Trace
from sessioncheck.core.steps import on as on
from sessioncheck.core.steps import reopen as reopen
from sessioncheck.spec.batch import Batch
from sessioncheck.spec.binding import Attribute, Binding, Codec, Method, Param
from sessioncheck.spec.binding import Wire as Wire
from sessioncheck.spec.contract import Contract
from sessioncheck.spec.dependent import Given as Given
from sessioncheck.spec.dependent import Hazard as Hazard
from sessioncheck.spec.ids import Id
from sessioncheck.spec.ids import New as New
from sessioncheck.spec.ids import OrAll as OrAll
from sessioncheck.spec.made import Made
from sessioncheck.spec.numbers import JSONB
from sessioncheck.spec.payload import Payload
from sessioncheck.spec.rebinding import bind, extend
from sessioncheck.spec.scalars import Count, Float, From, Int, Json, Ref, Text
from sessioncheck.spec.serial import Earlier as Earlier
from sessioncheck.spec.serial import Serial as Serial
from sessioncheck.spec.shapes import ListOf, OneOf, Optional
from sessioncheck.spec.shapes import Shape as Shape
from sessioncheck.spec.users import User
from sessionspec.values import Error

__all__ = [
    "JSONB",
    "Attribute",
    "Batch",
    "Binding",
    "Codec",
    "Contract",
    "Count",
    "Error",
    "Float",
    "From",
    "Id",
    "Int",
    "Json",
    "ListOf",
    "Made",
    "Method",
    "OneOf",
    "Optional",
    "Param",
    "Payload",
    "Property",
    "Ref",
    "Text",
    "User",
    "bind",
    "extend",
]
