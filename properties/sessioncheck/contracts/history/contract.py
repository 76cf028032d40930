"""The declaration, made to suit the calls that `bind` is given. Its `Method`s are placeholders."""

import functools
from collections.abc import Iterator, Mapping
from typing import Any

from sessioncheck.contracts.history import properties as p
from sessioncheck.core.compare import Difference
from sessioncheck.spec import (
    JSONB,
    Batch,
    Contract,
    Count,
    Id,
    Made,
    Method,
    OneOf,
    Optional,
    Payload,
    Text,
    Trace,
    User,
)
from sessioncheck.spec.context import Context
from sessioncheck.spec.mistakes import asks_for
from sessioncheck.spec.operation import Native
from sessioncheck.spec.scalars import Int
from sessioncheck.spec.shapes import ListOf
from sessionspec import chats, history

MESSAGE = Payload({"role": OneOf("user", "assistant", "system"), "content": Text()})
MESSAGES = Batch(MESSAGE, checks=p.UNALTERED)
CURSOR = Made("cursor", unique=False)


class _PageSize(Int):
    """Usually a size that holds a whole short history, and that few stores refuse."""

    def draw(self, at: Context) -> int:
        return at.choose.pick([1, 2, 3, 100])

    def small(self, at: Context) -> Iterator[int]:
        yield 100

    def edges(self, at: Context) -> Iterator[int]:
        yield from (2, 1, 7, 3)


def declare(calls: Mapping[str, Native]) -> Contract:
    """The state is a tuple of messages, unless the store has owners, pages or sessions that end."""
    has_user = {name for name, call in calls.items() if asks_for(call, "user")}
    is_plain = not has_user and calls.keys().isdisjoint(("create", "page", "delete"))
    model: Any = history if is_plain else chats
    is_made = "create" in calls
    session = Made("s", checks=p.SEPARATE) if is_made else Id(checks=p.SEPARATE)
    contract = Contract(
        "history",
        key={"session": session},
        initial=() if is_plain else chats.Session(is_open=not is_made),
        properties=p.PLAIN if is_plain else p.ALL,
        tolerates=JSONB,
        name_failure=_name_failure,
        for_calls=declare,
    )

    def add(kind: Any, function: Any, **declared: Any) -> None:
        user = {"user": User()} if function.__name__ in has_user else {}
        kind(Method(function.__name__), **user, **declared)(function)

    write, read = (functools.partial(add, kind) for kind in (contract.write, contract.read))

    if is_made:
        write(chats.create, makes="session")
    write(model.add, message=MESSAGE.checking(p.UNALTERED))
    write(model.add_many, messages=MESSAGES)
    limit = Count(near=len if is_plain else lambda held: len(held.messages), checks=p.LIMIT)
    read(model.get, limit=Optional(limit), answers=ListOf(MESSAGE), gives_values=True)
    if "page" in calls:
        read(
            chats.page,
            cursor=OneOf(None, CURSOR),
            limit=_PageSize(1, 100),
            next=CURSOR,
            makes="next",
            answers={"messages": ListOf(MESSAGE), "cursor": CURSOR},
            audit="thorough" if "get" in calls else "always",
        )
    write(model.pop, checks=p.POP, answers=MESSAGE, gives_values=True)
    write(model.clear, checks=p.CLEAR, overlaps="free")
    if "delete" in calls:
        write(chats.delete, checks=p.DELETE, overlaps="free")
    write(
        model.replace,
        messages=MESSAGES,
        checks=p.REPLACE,
        partial=model.half_replaced,
        overlaps="never",
    )
    read(
        model.sessions,
        key=[],
        checks=p.LISTING,
        observe=history.holding_messages if is_plain else chats.without_empty_ones,
        overlaps="free",
        **({"answers": ListOf(session)} if is_made else {}),
    )
    return contract


def _name_failure(calls: Trace, found: Difference) -> str | None:
    last = calls[-1]
    if last["op"] == "create":
        return p.NEW_IDS.name
    if len({op["user"] for op in calls if "user" in op}) > 1:
        return p.OWNERS.name
    if last["op"] == "page" and (last["cursor"] or found.path == "result.cursor"):
        return p.PAGES.name
    return None


CONTRACT = declare({name: Method(name) for name in ("create", "page", "delete")})
