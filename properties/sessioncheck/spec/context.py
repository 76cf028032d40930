"""What the type of an argument can consult when it makes a value."""

import functools
import inspect
import keyword
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import attrs
from hypothesis import strategies as st

from sessioncheck.core.compare import Json
from sessioncheck.core.steps import Op, numbered
from sessioncheck.spec import pools

T = TypeVar("T")

_FEATURE_BITS = 32


class Mix(NamedTuple):
    """Each case has its own, so that a bug in one kind of value leaves other cases clean."""

    #: Keeps everything short and ordinary, for checks that run a case many times over.
    small: bool
    #: In percent: how many values are awkward, and how many steps change the handle.
    awkwardness: int
    handle_switch_rate: int
    long_texts: bool
    #: Picks the family of ids that look alike, if the case uses one.
    alike_ids: int | None
    #: A bit for each operation and optional argument, which says whether the case uses it.
    features: int


def mixes(small: bool) -> st.SearchStrategy[Mix]:
    return st.builds(
        Mix,
        small=st.just(small),
        awkwardness=st.sampled_from([0, 30, 60, 90]),
        handle_switch_rate=st.sampled_from([0, 20, 50, 50]),
        long_texts=st.sampled_from([False] if small else [False, False, False, True]),
        # About a third of the cases get a family of ids.
        alike_ids=st.none() if small else st.sampled_from([*[None] * 60, *range(26)]),
        features=st.tuples(*[_up_to(255)] * (_FEATURE_BITS // 8)).map(int.from_bytes),
    )


@attrs.frozen
class Chooser:
    """Every choice is a draw from Hypothesis, which shrinks towards the first option."""

    draw: Callable[[st.SearchStrategy[Any]], Any]
    mix: Mix
    #: Numbers that Hypothesis has drawn in bulk, which is far quicker if it need not shrink them.
    stock: Iterator[int] = attrs.Factory(lambda: iter(()))

    def between(self, low: int, high: int) -> int:
        if low == high:
            return low
        if high - low < 2**16 and (number := next(self.stock, None)) is not None:
            return low + number % (high - low + 1)
        return low + int(self.draw(_up_to(high - low)))

    def pick(self, options: Sequence[T]) -> T:
        return options[self.between(0, len(options) - 1)]

    def chance(self, probability: float) -> bool:
        return probability > 0 and self.between(0, 99) >= 100 * (1 - probability)

    def uses(self, feature: str) -> bool:
        return bool(self.mix.features >> zlib.crc32(feature.encode()) % _FEATURE_BITS & 1)

    def several(self, make: Callable[[], T], most: int = 3, least: int = 0) -> list[T]:
        """Perhaps none, and perhaps the same one twice."""
        made = [make() for _ in range(self.between(least, most))]
        return [*made, made[-1]] if made and self.chance(0.1) else made

    def text(self) -> str:
        if self.mix.long_texts and self.chance(0.02):
            filler = self.pick(pools.FILLERS)
            return filler * (self.pick(pools.LENGTHS) // len(filler))
        if not self.chance(self.mix.awkwardness / 100):
            return self.pick(pools.WORDS)
        match self.between(0, 9):
            case 0:
                return ""
            case 1 | 2 | 3:
                return self.pick(pools.AWKWARD)
            case 4 | 5 | 6:
                return self.pick(["a{}b", "a{}", "{}b"]).replace("{}", self.pick(pools.AWKWARD))
            case 7 | 8:
                return "".join(self.pick(pools.AWKWARD) for _ in range(3))
        return str(self.draw(_ANY_TEXT))

    def integer(self, low: int = -(2**63), high: int = 2**64 - 1) -> int:
        is_awkward = self.chance(self.mix.awkwardness / 200)
        return max(low, min(high, self.pick(pools.INTEGERS) if is_awkward else self.between(0, 3)))

    def json(self, depth: int = 3) -> Json:
        match self.between(0, 19):
            case 0 | 1 | 2:
                return self.text()
            case 3 | 4:
                return self.integer()
            case 5 | 6 | 7:
                return self.pick([None, None, True, False, [], {}])
            case 8 | 9 | 10:
                return self.pick(pools.FLOATS)
            case 17 | 18 if depth == 3 and not self.mix.small:
                return pools.everything_json()
            case 11 | 12 | 13 if depth:
                return self.several(lambda: self.json(depth - 1))
            case 19 if depth == 3 and not self.mix.small:
                return pools.nested(self.pick([6, 12, 40, 110]))
        if not depth:
            return self.pick(pools.TWINS)
        return dict(self.several(lambda: (self._key(), self.json(depth - 1))))

    def _key(self) -> str:
        return self.text()[: pools.LONGEST_KEY] if self.chance(0.2) else self.pick(pools.KEYS)


# Any character but a surrogate. A plain `st.text()` would write a cache to the user's folder.
_ANY_TEXT = st.lists(
    st.integers(0, 0x7F) | st.integers(0x80, 0xD7FF) | st.integers(0xE000, 0x10FFFF), max_size=4
).map(lambda codes: "".join(map(chr, codes)))


@functools.cache
def _up_to(high: int) -> st.SearchStrategy[int]:
    return st.integers(0, high)


@attrs.define
class Context:
    #: What the contract's `details` found out about the store.
    details: Mapping[str, Json]
    #: The arguments that the call has so far.
    op: Op = attrs.Factory(dict)
    #: Gives the model's state, as the operation's own model function would get it, if it is known.
    state: Callable[[], Any] | None = None
    #: Gives a number that no other value of the trace has. None leaves `{n}` for a `repeat`.
    next_number: Callable[[], int] | None = None
    #: The ids that it has when it names none.
    defaults: Op = attrs.Factory(dict)
    extreme: pools.Extreme = pools.DISTINCT
    chooser: Chooser | None = None

    @property
    def choose(self) -> Chooser:
        if self.chooser is None:
            raise RuntimeError("only `draw` can choose")
        return self.chooser

    def fill(self, template: Json) -> Json:
        """The value, with a new number for the `{n}` in its texts."""
        return numbered(template, self.next_number()) if self.next_number else template

    def ask(self, function: Callable[..., T]) -> T | None:
        """What a function of the state makes of it here. None if the state is not known."""
        if self.state is None:
            return None
        return call_by_name(
            function,
            [self.state()],
            self.defaults | self.op | {"op": self.op, "details": self.details},
        )


def call_by_name(function: Callable[..., T], first: Sequence[Any], offered: Mapping[str, Any]) -> T:
    """After the `first` arguments, it gets those on offer that it has a parameter for.

    `as` and other keywords of Python are offered as `as_`.
    """
    wanted = parameters_of(function)[len(first) :]
    return function(*first, **{name: offered[key] for name, key in wanted if key in offered})


@functools.cache
def parameters_of(function: Callable[..., Any]) -> list[tuple[str, str]]:
    """The name of each, and the name under which it is offered."""
    try:
        names = list(inspect.signature(function).parameters)
    except ValueError:  # a built-in
        return []
    return [
        (name, name[:-1] if name[-1] == "_" and keyword.iskeyword(name[:-1]) else name)
        for name in names
    ]
