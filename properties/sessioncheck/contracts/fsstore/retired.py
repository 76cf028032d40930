"""Operations that the contract leaves out. A saved trace with one still opens, and is skipped."""

from collections.abc import Iterator

import attrs

from sessioncheck.contracts.fsstore.contract import fsstore
from sessioncheck.spec import Json, Optional
from sessionspec.values import Store

_ARGUMENTS = {
    "try_file": ("bytes", "says", "call"),
    "try_long_line": ("width", "ending"),
    "try_obstacle": ("what", "calls"),
    "try_misuse": ("what",),
    "try_defaults": ("call",),
}


def _never_called(store: Store) -> Iterator[None]:
    yield None


for _name, _arguments in _ARGUMENTS.items():
    fsstore.operations[_name] = attrs.evolve(
        fsstore.operations["exists"],
        name=_name,
        model=_never_called,
        native=_never_called,
        arguments={argument: Optional(Json()) for argument in _arguments},
        generated=False,
        audit="never",
    )
fsstore.binding = attrs.evolve(fsstore.binding, leaves_out=_ARGUMENTS.keys())
