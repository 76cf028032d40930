"""The contract's state machine: a rule for every method."""

from collections.abc import Sequence

from hypothesis.stateful import rule

from sessioncheck.adapters.lists import POISON
from sessioncheck.compare import Json
from sessioncheck.contract import Contract
from sessioncheck.contracts.lists.ids import FAMILIES
from sessioncheck.contracts.openai.items import item
from sessioncheck.contracts.openai.small import message
from sessioncheck.generate.machine import Machine
from sessioncheck.generate.values import Values
from sessioncheck.steps import Op
from sessionspec.lists import Lists
from sessionspec.openai import MAIN


class OpenAIMachine(Machine[Lists]):
    def __init__(self, contract: Contract[Lists], values: Values, handles: Sequence[str]) -> None:
        super().__init__(contract, values, handles)
        family = values.pick(FAMILIES) if not values.small and values.chance(0.3) else ("s1", "s2")
        self._sessions = values.random.sample(family, values.pick([1, 2, 2]))
        self._scribbles = not values.small and values.chance(0.1)
        self._has_branches = not values.small and "branch" not in contract.traits.lacks
        self._numbered = 0

    @rule()
    def add_items(self) -> None:
        items = self.values.several(lambda: item(self.values), 4)
        self.do(self._at("add_items") | {"items": items} | self._scribble())

    @rule()
    def add_an_equal_item(self) -> None:
        op = self._filled("add_items")
        items = self._items(op) or [message("a")]
        again = self.values.pick([items[-1:], items[-2:], [self.values.pick(items)]])
        self.do(op | {"items": self.values.reordered(again)})

    @rule()
    def add_many(self) -> None:
        count = min(self.values.count(), 130 if self._numbered < 50 else 3)
        each = {"each": 1} if count < 30 and self.values.chance(0.5) else {}
        self.do(self._at("add_items") | {"count": count, "first": self._numbered} | each)
        self._numbered += count

    @rule()
    def fail_halfway(self) -> None:
        if not self.values.small:
            op = self._at("add_items", on_branches=False)
            self.do(op | {"items": [message("a"), message("b") | POISON, message("c")]})
            self.do(op | {"op": "get_items"})

    @rule()
    def get_items(self) -> None:
        self.do(self._at("get_items") | self._scribble())

    @rule()
    def get_the_newest(self) -> None:
        op = self._filled("get_items")
        length = len(self._items(op))
        limit = self.values.pick([0, 1, 2, length - 1, length, length + 1, 2 * length - 1, 100])
        self.do(op | {"limit": max(limit, 0)} | self._scribble())

    @rule()
    def pop_item(self) -> None:
        op = self._filled("pop_item")
        for _ in range(self.values.pick([1, 1, 2, min(len(self._items(op)), 5) + 1])):
            self.do(op | self._scribble())

    @rule()
    def replace_the_newest(self) -> None:
        """Leaves the length as it was, which is all that a cache may look at."""
        op = self._filled("get_items")
        self.do(op)
        self.do(op | {"op": "pop_item"})
        self.do(op | {"op": "add_items", "items": [item(self.values)]})

    @rule()
    def clear_session(self) -> None:
        self.do(self._at("clear_session", on_branches=False))

    @rule()
    def branch(self) -> None:
        if not self._has_branches:
            return self.add_items()
        op = {"branch": MAIN} | self._filled("create_branch")
        turns = sum(found.get("role") == "user" for found in self._items(op))
        turn = self.values.random.randint(1, turns + 1)
        # Plain, since a store that refused the item would have made the branch all the same.
        self.do(op | {"turn": turn, "name": f"b{len(self.steps)}", "items": [message("branched")]})

    @rule()
    def delete_branch(self) -> None:
        op = self._at("delete_branch")
        self.do(op if "branch" in op else op | {"op": "get_items"})

    def racing_ops(self, count: int) -> list[Op]:
        def racing(n: int) -> Op:
            one, two = message(f"race {n}"), message(f"race {n}, again")
            return {"session": self._sessions[0]} | self.values.pick(
                [
                    *[{"op": "add_items", "items": [one]}] * 2,
                    {"op": "add_items", "items": [one, two]},
                    *[{"op": "pop_item"}] * 2,
                    self.values.pick([{"op": "get_items"}, {"op": "get_items", "limit": 2}]),
                ]
            )

        return list(map(racing, range(count)))

    def _at(self, name: str, *, on_branches: bool = True) -> Op:
        """Mostly the session in use, and where it has branches often one of those."""
        if self.values.chance(0.25):
            self._sessions.reverse()
        op = {"op": name, "session": self._sessions[0]}
        branches = [b for s, b in self.state.entries if s == op["session"] and b != MAIN]
        if on_branches and branches and self.values.chance(0.6):
            op["branch"] = self.values.pick(branches)
        return op

    def _filled(self, name: str) -> Op:
        op = self._at(name)
        if not self._items(op) and self.values.chance(0.9):
            items = [message("first"), item(self.values), message("last")]
            self.do(op | {"op": "add_items", "items": items})
        return op

    def _items(self, op: Op) -> list[Json]:
        return self.state[op["session"], op.get("branch", MAIN)]

    def _scribble(self) -> Op:
        return {"scribble": True} if self._scribbles and self.values.chance(0.5) else {}
