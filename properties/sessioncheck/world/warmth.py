"""What libraries load on first use. Done once before forking, it spares each process seconds.

None of the user's code is run for it, so a fork starts with no state that a new process lacks.
"""

import contextlib
import functools
import importlib
import ssl
import sys
import warnings
from collections.abc import Callable, Collection, Iterator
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


def import_all(modules: Collection[str]) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for module in modules:
            with contextlib.suppress(Exception):  # the fork that needs it will say what is wrong
                importlib.import_module(module)


def build(models: Collection[str]) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for model in list(_models()):
            if not _is_built(model) and _name(model) in models:
                with contextlib.suppress(Exception):
                    model.model_rebuild()


def put_off_certificates() -> None:
    """Until a connection needs them. Each client reads them all, which costs more than a turn."""

    def later(method: Callable[..., Any]) -> Callable[..., None]:
        def note(context: ssl.SSLContext, *arguments: Any, **options: Any) -> None:
            due = vars(context).setdefault("_sessioncheck_due", [])
            due.append(functools.partial(method, context, *arguments, **options))

        return note

    def after_loading(method: Callable[..., Any]) -> Callable[..., Any]:
        def call(context: ssl.SSLContext, *arguments: Any, **options: Any) -> Any:
            for load_them in vars(context).pop("_sessioncheck_due", ()):
                load_them()
            return method(context, *arguments, **options)

        return call

    for name in ("load_verify_locations", "set_default_verify_paths"):
        setattr(ssl.SSLContext, name, later(getattr(ssl.SSLContext, name)))
    for name in ("wrap_socket", "wrap_bio", "get_ca_certs", "cert_store_stats"):
        setattr(ssl.SSLContext, name, after_loading(getattr(ssl.SSLContext, name)))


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
