"""For a contract whose framework has other values in JavaScript than in Python."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any

from sessioncheck.core.compare import Json
from sessioncheck.spec.context import Context
from sessioncheck.spec.dependent import Given
from sessioncheck.spec.shapes import Shape, shape_of

PYTHON, JAVASCRIPT = {"dialect": "Python"}, {"dialect": "JavaScript"}
#: For a contract's `dialects`. Its `details` must then hold what `language_of` gives.
LANGUAGES = (PYTHON, JAVASCRIPT)


def language_of(target: Any) -> dict[str, Json]:
    return dict(JAVASCRIPT if target.export else PYTHON)


def is_javascript(details: Mapping[str, Json]) -> bool:
    return JAVASCRIPT.items() <= details.items()


class ByLanguage(Given):
    def __init__(self, python: Any, javascript: Any) -> None:
        self._python, self._javascript = shape_of(python), shape_of(javascript)
        super().__init__(self._of_the_store)

    def accepts(self, value: Json, at: Context) -> bool:
        if not at.details:  # the shrinker asks without them
            return self._python.accepts(value, at) or self._javascript.accepts(value, at)
        return super().accepts(value, at)

    def simpler(self, value: Json) -> Iterator[Json]:
        return itertools.chain(self._python.simpler(value), self._javascript.simpler(value))

    def _of_the_store(self, details: Mapping[str, Json]) -> Shape:
        return self._javascript if is_javascript(details) else self._python
