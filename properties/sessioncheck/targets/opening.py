"""Opens a handle, and refuses a factory or a store that does not fit the contract."""

import contextlib
import functools
import inspect
from typing import Any

from sessioncheck.core.errors import CannotCheck, WrongInterface
from sessioncheck.spec.binding import has
from sessioncheck.spec.contract import Contract
from sessioncheck.targets.target import Target

#: The factories that fit their contract, since a check costs more than opening a store. Each entry
#: says whether to open on the loop, and holds the factory so that its id stays its own.
_known_to_fit: dict[tuple[Contract, int, bool], tuple[bool, Any]] = {}


def open_store(
    contract: Contract,
    target: Target,
    cleanup: contextlib.ExitStack,
    *arguments: object,
    url: str | None = None,
) -> Any:
    """The factory gets the `arguments`: the directory, and any parts of the key."""
    if known := _known_to_fit.get((contract, id(target.factory), bool(url))):
        return target.open(cleanup, *arguments, on_loop=known[0], url=url)
    if not _takes(target, arguments, url):
        wanted = ", ".join(
            ["directory", *(f"{name}_id" for name in contract.binding.factory_takes)]
        )
        if _takes(target, arguments, None if url else "url"):
            raise CannotCheck(
                f"{target.name} takes no `url`: with --server, write `def factory({wanted}, url)`, "
                "and connect to that URL"
                if url
                else f"{target.name} needs a `url`: give --server, with a URL, redis or postgres"
            )
        others = arguments[:1] if len(arguments) > 1 else (*arguments, "s1")
        methods = []
        with contextlib.suppress(Exception), contextlib.ExitStack() as brief:
            methods = _methods_of(target.open(brief, *others, url=url))
        wanted += ", url" if url else ""
        raise WrongInterface(f"{target.name} cannot be called as factory({wanted})", methods)
    required = contract.required_methods
    maker = getattr(target.factory, "func", target.factory)  # a partial holds its fixtures
    has_coroutines = any(
        inspect.iscoroutinefunction(getattr(maker, name, None)) for name in required
    )
    on_loop = contract.binding.is_async or has_coroutines
    store = target.open(cleanup, *arguments, on_loop=on_loop, url=url)
    if missing := contract.missing(functools.partial(has, _first(store))):
        cleanup.close()
        has_not = f"{type(store).__name__} has no {missing[0]}()"
        raise WrongInterface(
            f"{target.name} is no {contract.name} store: {has_not}", _methods_of(store)
        )
    _known_to_fit[contract, id(target.factory), bool(url)] = on_loop, target.factory
    return store


def _takes(target: Target, arguments: tuple[object, ...], url: str | None) -> bool:
    try:
        inspect.signature(target.factory).bind(*arguments, **({"url": url} if url else {}))
    except TypeError:
        return False
    except ValueError:  # it has no signature, so only a call can tell
        pass
    return True


def _first(made: object) -> object:
    """A factory may return several services, the main one first."""
    return made[0] if isinstance(made, tuple) and made else made


def _methods_of(store: object) -> list[str]:
    return [name for name in dir(_first(store)) if not name.startswith("_")]
