"""What libraries load on first use. Done once before forking, it spares each process seconds.

None of the user's code is run for it, so a fork starts with no state that a new process lacks.
"""

import contextlib
import importlib
import sys
import warnings
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple


class Loaded(NamedTuple):
    #: Each with its file.
    modules: dict[str, str | None]
    #: The pydantic models whose validators have been built, which SDKs put off until they are used.
    models: frozenset[str]


def loaded_since(modules: Collection[str]) -> Loaded:
    new = {
        name: getattr(module, "__file__", None)
        for name, module in list(sys.modules.items())
        if name not in modules
    }
    return Loaded(new, frozenset(_name(model) for model in _models() if _is_built(model)))


def load(modules: Collection[str], models: Collection[str]) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for module in modules:
            with contextlib.suppress(Exception):  # the fork that needs it will say what is wrong
                importlib.import_module(module)
        for model in list(_models()):
            if not _is_built(model) and _name(model) in models:
                with contextlib.suppress(Exception):
                    model.model_rebuild()


def _models() -> Iterator[Any]:
    base = getattr(sys.modules.get("pydantic.main"), "BaseModel", None)
    waiting = [base] if base else []
    while waiting:
        derived = type.__subclasses__(waiting.pop())
        waiting += derived
        yield from derived


def _is_built(model: Any) -> bool:
    return bool(vars(model).get("__pydantic_complete__", True))


def _name(model: Any) -> str:
    return f"{model.__module__}:{model.__qualname__}"
