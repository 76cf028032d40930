"""What the contracts of the frameworks' session services have in common."""

import importlib
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from sessioncheck.compare import Json
from sessioncheck.contract import Adapter, Place, Traits
from sessioncheck.contracts.service import meaning, pools
from sessioncheck.contracts.service.contract import Service
from sessioncheck.errors import CannotCheck, describe
from sessioncheck.steps import Op, Outcome
from sessioncheck.target import Target
from sessionspec.service.values import World


class Framework(Service):
    survives: Sequence[str] = ()
    recovers = False
    lenient = True
    extras: ClassVar[Mapping[str, Json]] = pools.GENAI_EXTRAS
    native_parts: ClassVar[Sequence[Json]] = pools.GENAI_PARTS
    hazards_per_case: ClassVar[Sequence[int]] = (1, 1, 1, 2)
    small_hazards: ClassVar[Sequence[str]] = ()
    longest_session = 101

    def __init__(self, target: Target, traits: Traits) -> None:
        super().__init__(target, traits)
        # Imported here, which takes seconds, so that every worker inherits it.
        try:
            self._module: Any = importlib.import_module(f"sessioncheck.adapters.{self.name}")
        except ImportError as error:
            raise CannotCheck(
                f"the {self.name} contract needs its framework: "
                f"pip install 'sessioncheck[{self.name}]' ({describe(error)})"
            ) from None

    def open(self, place: Place) -> Adapter:
        adapter: Adapter = self._module.ADAPTER(self.target, place)
        return adapter

    def comparable(self, state: World, op: Op, outcome: Outcome) -> Outcome:
        return meaning.comparable(state, op, outcome)

    def validate(self, op: Op) -> None:
        super().validate(op)
        if "event" in op:
            self._module.ADAPTER.events.validate(op["event"])
