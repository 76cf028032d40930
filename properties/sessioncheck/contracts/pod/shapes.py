"""The kinds of type that the steps' arguments are made of."""

import json
from collections.abc import Callable
from typing import Any

from sessioncheck.contracts.pod.codec import Codec
from sessioncheck.contracts.pod.model import Details
from sessioncheck.contracts.segments.ids import Ids
from sessioncheck.core.compare import Json
from sessioncheck.spec import OneOf, Optional, Payload, Text, same
from sessioncheck.spec.context import Context
from sessioncheck.spec.shapes import LEFT_OUT


class Sometimes(Optional):
    """Drawn with this chance. With every kind of trouble in each step, few runs would get far."""

    def __init__(self, chance: float, shape: Any) -> None:
        super().__init__(shape)
        self._chance = chance

    def draw(self, at: Context) -> Json:
        return self.shape.draw(at) if at.choose.chance(self._chance) else LEFT_OUT


class Weighted(OneOf):
    """Each alternative comes after its weight."""

    def __init__(self, *pairs: tuple[int, Any]) -> None:
        super().__init__(*(shape for _, shape in pairs))
        weights = zip(pairs, self.alternatives, strict=True)
        self._lots = [shape for (weight, _), shape in weights for _ in range(weight)]

    def draw(self, at: Context) -> Json:
        return at.choose.pick(self._lots).draw(at)


class Stored(Payload):
    """Drawn `like` that shape. Any value is valid that `is_fine`, given a codec for the dialect."""

    def __init__(
        self, like: Any, is_fine: Callable[[Json, Codec], bool], plain: Json = None
    ) -> None:
        def valid(value: Json, details: Details) -> bool:
            return is_fine(value, Codec(Ids(0), details.get("dialect", "current")))

        super().__init__(like, plain=plain, valid=valid, keep=("kind", "role", "name"))

    def draw(self, at: Context) -> Json:
        return self.like.draw(at)


class JsonText(Text):
    def draw(self, at: Context) -> Json:
        return json.dumps({"a": [at.choose.json(2)], "b": {"c": at.choose.text()[:50]}})


def reads_back(data: Json, codec: Codec) -> bool:
    """The model compares as JSON, so an entry must be spelled as the store gives it back."""
    return same([data], codec.entries_data([codec.entry(data)]))
