"""What stands between the session service and the target's store."""

import itertools
from collections.abc import Callable
from typing import Any

from segmentlog import InvalidEntry
from sessioncheck.contracts.segments.contract import segments
from sessioncheck.world.awaits import resolve

_METHODS = frozenset(segments.required_methods)


class Interrupted(OSError):
    """A failure that was scripted, and is not the store's."""


class Blocking:
    """The service awaits nothing, and a store may have coroutines. `before` hears of each call."""

    def __init__(self, store: Any, before: Callable[[str], None] = lambda method: None) -> None:
        self._store, self._before = store, before

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._store, name)

        def call(*arguments: Any, **options: Any) -> Any:
            self._before(name)
            return resolve(found(*arguments, **options))

        return call if name in _METHODS else found

    def read_from(self, session: Any, segment: Any, start: int) -> Any:
        # Not imported above, since a `--previous` service may be from before this module.
        from segmentlog.service.tails import has_read_from

        if not has_read_from(self._store):
            return self.read_all(session, segment)[start:]
        self._before("read_from")
        return resolve(self._store.read_from(session, segment, start))


def counting(store: Blocking, before: Callable[[int], None]) -> Blocking:
    """Announces each call by its number, from 1."""
    numbers = itertools.count(1)
    return Blocking(store, lambda method: before(next(numbers)))


def refusing(store: Blocking, nth: int) -> Blocking:
    """Turns down one append, as a store does with a value that it cannot hold."""
    appends = itertools.count(1)

    def before(method: str) -> None:
        if method == "append" and next(appends) == nth:
            raise InvalidEntry("the store cannot hold this entry")

    return Blocking(store, before)


def never_erasing(store: Blocking) -> Blocking:
    def before(method: str) -> None:
        if method == "delete_session":
            raise Interrupted

    return Blocking(store, before)
