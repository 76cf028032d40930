"""What a careless caller does to its objects. Scripts hold a copy of this."""

from typing import Any


def scribble(held: list[Any]) -> None:
    """Changes every dictionary in each of these, and empties those that are lists."""
    seen: set[int] = set()

    def mark(value: Any) -> None:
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
            inner = [getattr(value, name) for name in names if not name.startswith("_")]
        for each in inner:
            mark(each)

    for value in held:
        mark(value)
        if isinstance(value, list):
            value.clear()
