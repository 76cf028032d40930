"""A handle that takes whole steps, in a `sessioncheck serve` of another environment.

The contract's native calls are made over there, so this serves for any contract.
"""

import base64
import json
import pickle
from collections.abc import Sequence
from typing import Any

from sessioncheck.core.compare import Json
from sessioncheck.core.errors import CannotCheck, DriverError
from sessioncheck.core.linearizability import Call
from sessioncheck.core.names import CaseNames, Change
from sessioncheck.core.records import History
from sessioncheck.core.steps import RAISED, Op, Outcome
from sessioncheck.targets.errors import RemoteError
from sessioncheck.targets.stdio.link import Pool

#: The handshake asks for this in place of a contract.
STEPS = "steps"


def packed(changes: Sequence[Change]) -> str:
    """What a store has made, such as ids, may be of any Python type."""
    return base64.b64encode(pickle.dumps(list(changes))).decode()


def unpacked(text: str) -> list[Change]:
    try:
        changes: list[Change] = pickle.loads(base64.b64decode(text))
    except Exception as error:
        raise CannotCheck(
            f"one version has made an id or a cursor of a type that the other lacks: {error}"
        ) from None
    return changes


class RemoteSteps:
    """Stands for an adapter. Raises `DriverError`, or `RemoteError` if the store will not open."""

    def __init__(self, pool: Pool, opening: Json, names: CaseNames) -> None:
        self._names, self._told = names, 0
        self._pool, self._driver = pool, pool.take()
        try:
            # The first opening imports the contract, which is no call of the store.
            self._driver.ask("load", opening, starts_within=pool.timeout)
            self._driver.ask("open", opening)
        except RemoteError as error:
            pool.give_back(self._driver)
            raise (CannotCheck(str(error)) if error.kind == "usage" else error) from None

    def prepare(self, op: Op) -> None:
        self._ask("prepare", op)

    def perform(self, op: Op) -> Outcome:
        try:
            outcome: Outcome = self._ask("perform", op)
        except (DriverError, RemoteError, CannotCheck) as error:
            return {"error": RAISED, "exception": str(error)}
        return outcome

    def record(self, op: Op) -> History:
        return [Call(*call) for call in self._ask("record", op)]

    def details(self) -> Json:
        return self._driver.ask("details", {})

    def lacks(self) -> Json:
        return self._driver.ask("lacks", {})

    def close(self) -> None:
        if self._driver.alive:
            try:
                self._driver.ask("close", {})
            finally:
                self._pool.give_back(self._driver)

    def _ask(self, method: str, op: Op) -> Any:
        if not self._driver.alive:
            raise DriverError("the driver has ended")
        # As text, since the protocol gives some objects a meaning of its own.
        given = {"step": json.dumps(op), "made": packed(self._names.changes[self._told :])}
        result = self._driver.ask(method, given)
        self._names.apply(unpacked(result["made"]))
        self._told = len(self._names.changes)
        return result["answer"]
