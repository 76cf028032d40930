"""What a careless caller does to its objects. Scripts hold a copy of this."""

import contextlib
from collections.abc import Iterable
from typing import Any


def scribble(held: list[Any], spared: Iterable[Any] = ()) -> None:
    """Changes every dictionary in each of these, and the texts of objects that are not nested.

    Those that are lists are then emptied.
    """
    seen = set(map(id, spared))

    def mark(value: Any, is_outermost: bool) -> None:
        if id(value) in seen or isinstance(value, type):
            return
        seen.add(id(value))
        if isinstance(value, dict):
            inner = list(value.values())
            value["scribbled"] = True
        elif isinstance(value, list | tuple):
            inner = list(value)
        else:
            names = getattr(value, "__struct_fields__", None) or getattr(value, "__dict__", ())
            fields = {name: getattr(value, name) for name in names if not name.startswith("_")}
            inner = list(fields.values())
            for name, field in fields.items():
                if is_outermost and type(field) is str:
                    with contextlib.suppress(Exception):  # it is frozen
                        setattr(value, name, f"{field} scribbled")
        for each in inner:
            mark(each, is_outermost and (isinstance(value, list | tuple) or type(each) is list))

    for value in held:
        if id(value) not in seen:
            mark(value, True)
            if isinstance(value, list):
                value.clear()
