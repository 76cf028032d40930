"""The histories of `history`, in a store that also has owners, pages and sessions that end.

A session that is missing, deleted or another user's is closed to a call. That then raises
`missing`, or finds nothing, and changes nothing.
"""

import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

from sessionspec import history
from sessionspec.history import History
from sessionspec.values import Error, Json, Weaker

MISSING = Error("missing")
_FIRST_USER = "u1"


class Cursor(NamedTuple):
    #: How many messages the pages have shown, and how many there were at the first page.
    shown: int
    due: int
    #: A message on either side of it has been removed, so the cursor may have lost its place.
    is_invalidated: bool = False


class Chat(NamedTuple):
    messages: History = ()
    cursors: Mapping[str, Cursor] = {}


class Session(NamedTuple):
    #: False if the store makes the ids, until it has made this one and once that is deleted.
    is_open: bool = True
    #: Who had the store make it.
    owner: str | None = None
    is_made: bool = False
    #: By user. Where callers choose the ids, a store may keep one of each id for each user.
    chats: Mapping[str, Chat] = {}
    was_deleted: bool = False

    @property
    def messages(self) -> History:
        """The messages of its owner."""
        return self.chat_of(None).messages

    def holder(self, user: str | None) -> str:
        """A call that names no user is trusted."""
        holders = (name for name, chat in self.chats.items() if chat.messages)
        return user or self.owner or next(holders, _FIRST_USER)

    def chat_of(self, user: str | None) -> Chat:
        return self.chats.get(self.holder(user), Chat())

    def is_closed_to(self, user: str | None) -> bool:
        return not self.is_open or self.owner not in (None, self.holder(user))

    def may_be_anothers(self, user: str | None) -> bool:
        """A store may also give an id to the first user who writes to it."""
        return not self.chat_of(user).messages and bool(self.chats.keys() - {self.holder(user)})

    def may_be_missing(self, user: str | None) -> bool:
        is_empty = not self.chat_of(user).messages
        return self.may_be_anothers(user) or (is_empty and not self.is_made)

    def with_chat(self, user: str | None, chat: Chat) -> "Session":
        return self._replace(chats={**self.chats, self.holder(user): chat})


Results: TypeAlias = Iterator[tuple[Json | Error | Weaker, Session]]


def create(held: Session, session: str, user: str | None = None) -> Results:
    if held.is_made:
        yield Error("exists"), held
    else:
        yield session, Session(owner=user, is_made=True)


def add(session: Session, message: Json, user: str | None = None) -> Results:
    yield from _write(session, user, functools.partial(history.add, message=message))


def add_many(session: Session, messages: list[Json], user: str | None = None) -> Results:
    yield from _write(session, user, functools.partial(history.add_many, messages=messages))


def pop(session: Session, user: str | None = None) -> Results:
    yield from _write(session, user, history.pop)


def clear(session: Session, user: str | None = None) -> Results:
    yield from _write(session, user, history.clear)


def replace(session: Session, messages: list[Json], user: str | None = None) -> Results:
    for answer, cleared in clear(session, user):
        is_done = answer is None and not session.is_closed_to(user)
        yield from add_many(cleared, messages, user) if is_done else [(answer, cleared)]


def half_replaced(session: Session, messages: list[Json], user: str | None = None) -> Iterator[Any]:
    yield session
    if session.is_closed_to(user):
        return
    chat = session.chat_of(user)
    for left in history.half_replaced(chat.messages, messages):
        if isinstance(left, Weaker) and isinstance(left.answer, tuple):
            refilled = _holding(_holding(chat, ()), left.answer)
            yield Weaker(left.breaks, session.with_chat(user, refilled))


def delete(session: Session, user: str | None = None) -> Results:
    if session.is_closed_to(user):
        yield from ((MISSING, session), (None, session))
    elif session.is_made:
        yield None, Session(is_open=False, is_made=True, was_deleted=True)
    else:  # the caller may use the id again, and starts with nothing
        emptied = session.with_chat(user, _holding(session.chat_of(user), ()))
        yield None, emptied._replace(was_deleted=True)
    if not session.is_closed_to(user) and session.may_be_missing(user):
        yield MISSING, session


def get(session: Session, limit: int | None = None, user: str | None = None) -> Iterator[Json]:
    if session.is_closed_to(user):
        yield from (MISSING, [])
        return
    yield from history.get(session.chat_of(user).messages, limit)
    if session.may_be_missing(user):
        yield MISSING


def page(
    session: Session, cursor: str | None, limit: int, next: str, user: str | None = None
) -> Results:
    """A page may be short, and the last full one may lead to an empty one."""
    if session.is_closed_to(user):
        yield from ((MISSING, session), (_page((), None), session))
        return
    chat = session.chat_of(user)
    messages, end = chat.messages, len(chat.messages)
    at = Cursor(0, end) if cursor is None else chat.cursors.get(cursor, Cursor(0, 0, True))
    for start in range(at.shown, end + 1) if at.is_invalidated else [at.shown]:
        if start + limit >= end:
            yield _page(messages[start:], None), session
        for stop in range(min(start + limit, end), start - 1, -1):
            moved = chat._replace(cursors={**chat.cursors, next: Cursor(stop, at.due)})
            if stop > start:
                yield _page(messages[start:stop], next), session.with_chat(user, moved)
            if at.due <= stop < end:
                last = _page(messages[start:stop], None)
                yield Weaker("pages-show-later-messages", last), session
    if at.is_invalidated or session.may_be_missing(user):
        yield MISSING, session


def sessions(every: Mapping[str, Session], user: str | None = None) -> Iterator[Json]:
    yield sorted(name for name, session in every.items() if _holds_messages(session, user))


def without_empty_ones(
    every: Mapping[str, Session], listed: list[str], user: str | None = None
) -> list[str]:
    """A listing may be in any order, and may show empty sessions that are open to the user."""

    def is_free(session: Session) -> bool:
        is_anothers = session.may_be_anothers(user) and session.holder(user) not in session.chats
        return not (session.is_closed_to(user) or is_anothers or _holds_messages(session, user))

    known = (name for name in listed if name in every)
    return sorted(name for name in known if not is_free(every[name]))


def _holds_messages(session: Session, user: str | None) -> bool:
    return not session.is_closed_to(user) and bool(session.chat_of(user).messages)


def _write(
    session: Session, user: str | None, change: Callable[[History], history.Results]
) -> Results:
    if session.is_closed_to(user):
        yield from ((MISSING, session), (None, session))
        return
    chat = session.chat_of(user)
    for answer, messages in change(chat.messages):
        is_idle = messages == chat.messages == ()
        yield answer, session if is_idle else session.with_chat(user, _holding(chat, messages))
        if session.may_be_missing(user) and (is_idle or session.was_deleted):
            yield MISSING, session
    if session.may_be_anothers(user):
        yield from ((MISSING, session), (None, session))


def _holding(chat: Chat, messages: History) -> Chat:
    """After messages were added at its end, or removed there."""
    kept = len(messages)
    if kept >= len(chat.messages):
        return chat._replace(messages=messages)
    cursors = {
        name: Cursor(min(at.shown, kept), min(at.due, kept), at.is_invalidated or at.shown >= kept)
        for name, at in chat.cursors.items()
    }
    return Chat(messages, cursors)


def _page(messages: History, cursor: str | None) -> Json:
    return {"messages": list(messages), "cursor": cursor}
