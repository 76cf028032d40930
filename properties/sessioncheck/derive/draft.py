"""A trace in the making, which follows the model so that each step can fit the state."""

import contextlib
import copy
import functools
from collections.abc import Iterator
from typing import Any, Self

from sessioncheck.core.compare import Json, fingerprint
from sessioncheck.core.errors import CannotCheck
from sessioncheck.core.steps import Op, Trace, numbered, on, operations, reopen
from sessioncheck.derive.audit import Address, addresses_of, aimed, audit, serials_of
from sessioncheck.derive.model import Model
from sessioncheck.spec import pools
from sessioncheck.spec.context import Context
from sessioncheck.spec.ids import Id, New, OrAll
from sessioncheck.spec.operation import Operation
from sessioncheck.spec.serial import Earlier, Serial
from sessioncheck.spec.shapes import LEFT_OUT, Optional, Shape

#: So many of a contract's writes count as its commonest, and get every variant in the minimum.
_MAX_CORE_WRITES = 5


class Vocabulary:
    """What each operation is good for, as far as trying it on the model shows."""

    def __init__(self, model: Model) -> None:
        self.model = model
        declared = model.declared
        usable = [
            each
            for each in declared.operations.values()
            if each.generated and model.offers(each.name, *_required(each))
        ]
        self.reads = [each for each in usable if each.kind == "read"]
        self.writes = [each for each in usable if each.kind == "write"]
        self.damage = [each for each in usable if each.kind == "damage"]
        if model.limits.never and not (self.reads and self.writes):
            raise CannotCheck("the limits leave no write, or no read, to check")
        self.arguments = {
            each.name: [
                (n, s)
                for n, s in each.arguments.items()
                if n not in each.ids and model.offers(each.name, n)
            ]
            for each in declared.operations.values()
        }
        #: The ids of the key, and the address of the first thing in the store.
        self.key: list[Id] = [id for n in declared.key if (id := self.writes[0].ids.get(n))]
        optional = [s.shape for s in declared.key.values() if isinstance(s, Optional)]
        self.home: Address = {id: id.name(1) for id in self.key if id not in optional or id.default}
        #: The write that brings a thing into being, and the one that adds to it again and again.
        self.create = self.writes[0]
        created = Draft(self)
        created.add(created.usual(self.create))
        self.grow = next((w for w in self.writes if _grows(created.copy(), w)), self.create)

    @functools.cached_property
    def changes(self) -> list[Operation]:
        """The first few writes that change a thing which holds something, `grow` first."""
        filled = Draft(self).fill(2)
        others = (w for w in self.writes if w is not self.grow and filled.changes(filled.usual(w)))
        return [self.grow, *others][:_MAX_CORE_WRITES]

    @functools.cached_property
    def attachments(self) -> list[Operation]:
        """The writes that hang something on what `grow` has made, which they name by its id."""
        return [
            write
            for write in self.changes[1:]
            if any(isinstance(shape, Earlier) for shape in write.arguments.values())
        ]

    @functools.cached_property
    def whole_read(self) -> Operation:
        """The first read that shows all of a thing, and not only what came last."""
        one, many = Draft(self).fill(1), Draft(self).fill(8)

        def size(draft: Draft, read: Operation) -> int:
            return len(repr(draft.answer(draft.usual(read))))

        growing = (
            r for r in self.reads if r.audit == "always" and size(many, r) > 3 * size(one, r)
        )
        return next(growing, self.reads[0])

    @functools.cached_property
    def overwrites(self) -> bool:
        """Whether `grow` replaces what it stored before, as in a store of keys and values."""
        drafts = [Draft(self).fill(count) for count in (2, 5)]
        few, many = (len(str(draft.answer(draft.usual(self.whole_read)))) for draft in drafts)
        return many <= few

    @functools.cached_property
    def answering(self) -> set[str]:
        """The operations whose result counts. What any other returns is ignored."""
        filled = Draft(self).fill(2)
        silent = (
            write
            for write in self.writes
            if not write.makes and all(filled.answer(op) is None for op in filled.small(write))
        )
        return self.model.declared.operations.keys() - {write.name for write in silent}

    def keys_made_by(self, operation: Operation) -> list[Id]:
        """The parts of the key that the store chooses in that call."""
        return [operation.ids[n] for n in operation.makes if n in self.model.declared.key]

    def neighbours(self, number: int = 2) -> list[Address]:
        """Those that differ from `home` in one id."""
        return [self.home | {id: id.name(number)} for id in reversed(self.key)]

    def many(self, id: Id) -> Address:
        """For a `repeat`: that id differs in each call, and so do the ids below it."""
        below = [each for each in self.key[self.key.index(id) :] if each in self.home]
        return {each: each.many for each in (id, *below)}

    def sibling(self, number: int) -> Address:
        id = list(self.home)[-1] if self.home else None
        return self.home | {id: id.name(number)} if id else {}


class Draft:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.model = vocabulary.model
        self.steps: list[Op] = []
        self._state, self._applied = self.model.initial(), 0
        #: What the steps have named, the latest last.
        self.addresses: list[Address] = []
        self._number = 0

    @property
    def state(self) -> Any:
        """Worked out only when a step depends on it, since most do not."""
        self._state = self.model.after(self._state, self.steps[self._applied :])
        self._applied = len(self.steps)
        return self._state

    def resume(self, steps: Trace, state: Any) -> Self:
        """Goes on from steps that are known to lead to this state."""
        self.add(*steps)
        self._state, self._applied = state, len(steps)
        return self

    def copy(self) -> Self:
        twin = copy.copy(self)
        twin.steps, twin.addresses = list(self.steps), list(self.addresses)
        return twin

    # Making steps

    def usual(
        self, operation: Operation, address: Address | None = None, *, template: bool = False
    ) -> Op:
        """With the plainest arguments. In a `template`, `{n}` is left for a `repeat` to fill in."""
        op = self.aim(operation, address)
        at = self.context(op, template=template)
        for name, shape in self.arguments(operation):
            if template and isinstance(shape, Serial):
                op[name] = shape.name(self._next_number()) + ".{n}"
            elif (value := shape.usual(at)) is not LEFT_OUT:
                op[name] = value
        return op

    def small(self, operation: Operation, address: Address | None = None) -> list[Op]:
        """The usual step, and then each argument at its other small values."""
        ops = [self.usual(operation, address)]
        for name, shape in self.arguments(operation):
            ops += self._varied(
                operation, address, name, list(shape.small(self.context(ops[0])))[1:]
            )
        return ops + [
            ops[0] | {n: None} for n, s in operation.arguments.items() if isinstance(s, OrAll)
        ]

    def edges(
        self, operation: Operation, name: str, extreme: pools.Extreme = pools.DISTINCT
    ) -> list[Op]:
        """One argument at each of its edges, and the others as usual."""
        at = self.context(self.usual(operation))
        at.extreme = extreme
        return self._varied(operation, None, name, list(operation.arguments[name].edges(at)))

    def aim(self, operation: Operation, address: Address | None = None) -> Op:
        """The operation with its ids alone."""
        first = {
            id: id.name(1)
            for n, id in operation.ids.items()
            if isinstance(operation.arguments[n], Id)
        }
        op = aimed(operation, first | (address or self.vocabulary.home)) or {}
        for name, id in operation.ids.items():
            if isinstance(operation.arguments[name], New):
                op[name] = self.new_id(id)
        return op

    def new_id(self, id: Id) -> str:
        used = {address.get(id) for address in self.addresses}
        return next(name for n in range(2, len(used) + 3) if (name := id.name(n)) not in used)

    def arguments(self, operation: Operation) -> list[tuple[str, Shape]]:
        """Those that the target takes, besides the ids."""
        return self.vocabulary.arguments[operation.name]

    def context(self, op: Op, *, template: bool = False) -> Context:
        def state() -> Any:
            return self.model.own_state(self.state, op)

        return Context(
            self.model.traits.details,
            op,
            state,
            None if template else self._next_number,
            defaults=self.model.operation(op).defaults,
        )

    def counted(self, operation: Operation, count: int) -> Op:
        """One call with a batch of that many values."""
        op = self.usual(operation)
        del op[operation.batch.name if operation.batch else ""]
        op |= {"count": count, "first": self._number + 1}
        self._number += count
        return op

    # Looking ahead

    def answer(self, op: Op) -> Json:
        return self.model.step(self.state, op)[0].outcome.get("ok")

    def fails(self, op: Op) -> bool:
        return "ok" not in self.model.step(self.state, op)[0].outcome

    def has_made(self, op: Op) -> bool:
        """Whether an earlier step has had the store make the very thing that this one makes."""
        names = {op[name] for name in self.model.operation(op).makes}
        earlier = operations(self.steps) if names else ()
        return any(each[n] in names for each in earlier for n in self.model.operation(each).makes)

    def changes(self, op: Op) -> bool:
        return fingerprint(self.model.after(self.state, [op])) != fingerprint(self.state)

    # Adding steps

    def add(self, *steps: Op) -> Self:
        self.steps += steps
        for op in operations(steps):
            self.note(op)
        return self

    def note(self, op: Op) -> None:
        """So that no later step takes the ids and numbers of this one for new."""
        self.skip_numbers(op.get("repeat", 0))
        for _, serial, id in serials_of(self.model, op):
            self.skip_numbers(serial.numbers(id)[0])
        for address in addresses_of(self.model, numbered(op, 0) if "repeat" in op else op):
            with contextlib.suppress(ValueError):
                self.addresses.remove(address)
            self.addresses.append(address)

    def skip_numbers(self, up_to: int) -> None:
        self._number = max(self._number, up_to)

    def fill(self, count: int, address: Address | None = None) -> Self:
        """Makes a thing, if it must be made, and adds to it that many times."""
        create, grow = self.vocabulary.create, self.vocabulary.grow
        if create is not grow:
            op = self.usual(create, address)
            if not self.has_made(op) and not self.fails(op):
                self.add(op)
        for _ in range(count):
            self.add(self.usual(grow, address))
        return self

    def furnish(self, count: int, address: Address | None = None) -> Self:
        """As `fill`, with all that can hang on each addition."""
        self.fill(0, address)
        for _ in range(count):
            for write in (self.vocabulary.grow, *self.vocabulary.attachments):
                self.add(self.usual(write, address))
        return self

    def audit(self, handle: str = "A", *, thorough: bool = False) -> Self:
        reads = audit(self.model, operations(self.steps), thorough=thorough)
        self.steps += [on(handle, op) for op in reads]
        return self

    def read(self, address: Address | None = None, handle: str = "A") -> Self:
        """The first read of an audit, and if that shows only a part, one that shows the whole."""
        words = self.vocabulary
        reads = audit(self.model, [self.aim(words.grow, address)], thorough=False)
        whole = [read for read in reads if read["op"] == words.whole_read.name][:1]
        chosen = reads[:1] if whole == reads[:1] else reads[:1] + whole
        self.steps += [on(handle, read) for read in chosen]
        return self

    def read_back(self) -> Self:
        """In every way, then through the other handle, and through a new one."""
        return self.audit(thorough=True).read(handle="B").add(reopen()).read()

    def _next_number(self) -> int:
        self._number += 1
        return self._number

    def _varied(
        self, operation: Operation, address: Address | None, name: str, values: list[Json]
    ) -> list[Op]:
        present = (value for value in values if value is not LEFT_OUT)
        return [self.usual(operation, address) | {name: value} for value in present]


def _required(operation: Operation) -> Iterator[str]:
    return (name for name, s in operation.arguments.items() if not isinstance(s, Optional))


def _grows(draft: Draft, write: Operation) -> bool:
    for _ in range(2):
        op = draft.usual(write)
        if draft.fails(op) or not draft.changes(op):
            return False
        draft.add(op)
    return True
