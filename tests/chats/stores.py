"""Chat stores with ids, owners and pages: correct ones of three designs, and broken ones."""

import base64
import contextlib
import dataclasses
import itertools
import sqlite3
import threading
import time
import uuid

from sessioncheck.spec import Method, bind

CALLS = {
    "create": Method("create", "user"),
    "add": Method("add", "user", "session", "message.role", "message.content"),
    "page": Method("page", "user", "session", "cursor", "limit"),
    "pop": Method("pop", "user", "session"),
    "delete": Method("delete", "user", "session"),
    "sessions": Method("sessions", "user"),
}
CHATS = bind("history", name="chats", errors={KeyError: "missing"}, **CALLS)
NAMED = bind("history", name="named", **{n: call for n, call in CALLS.items() if n != "create"})


class Rows:
    """Numbers for ids and cursors, and rows for messages. Each call is one transaction."""

    id_column = "INTEGER PRIMARY KEY AUTOINCREMENT"
    text_column, is_owner = "TEXT", "owner = ?"

    def __init__(self, directory):
        self.db = sqlite3.connect(directory / "db", isolation_level=None, timeout=30)
        self.db.row_factory = sqlite3.Row
        with self.transaction():
            self.db.execute(f"CREATE TABLE IF NOT EXISTS chats (id {self.id_column}, owner TEXT)")
            columns = (
                f"n INTEGER PRIMARY KEY AUTOINCREMENT, chat, role, content {self.text_column}, at"
            )
            self.db.execute(f"CREATE TABLE IF NOT EXISTS messages ({columns})")

    @contextlib.contextmanager
    def transaction(self, user=None, chat=None):
        with self.db:
            self.db.execute("BEGIN IMMEDIATE")
            owned = f"SELECT 1 FROM chats WHERE id = ? AND {self.is_owner}"
            if user and not self.db.execute(owned, [chat, user]).fetchone():
                raise KeyError(chat)
            yield

    def create(self, user):
        with self.transaction():
            return self.db.execute("INSERT INTO chats (owner) VALUES (?)", [user]).lastrowid

    def add(self, user, chat, role, content):
        with self.transaction(user, chat):
            row = [chat, role, content, time.time()]
            self.db.execute("INSERT INTO messages VALUES (NULL, ?, ?, ?, ?)", row)

    def page(self, user, chat, cursor, limit):
        with self.transaction(user, chat):
            return self.rows_after(chat, cursor, limit)

    def rows_after(self, chat, cursor, limit, column="n"):
        query = f"SELECT * FROM messages WHERE chat = ? AND {column} > ? ORDER BY n LIMIT ?"
        rows = self.db.execute(query, [chat, cursor or 0, limit]).fetchall()
        return rows, rows[-1][column] if rows else None

    def pop(self, user, chat):
        with self.transaction(user, chat):
            newest = "SELECT max(n) FROM messages WHERE chat = ?"
            query = f"DELETE FROM messages WHERE n = ({newest}) RETURNING *"
            return next(iter(self.db.execute(query, [chat]).fetchall()), None)

    def delete(self, user, chat):
        with self.transaction(user, chat):
            self.db.execute("DELETE FROM chats WHERE id = ?", [chat])
            self.db.execute("DELETE FROM messages WHERE chat = ?", [chat])

    def sessions(self, user):
        query = f"SELECT id FROM chats WHERE {self.is_owner}"
        return [row["id"] for row in self.db.execute(query, [user])]

    def close(self):
        self.db.close()


class ReusesIds(Rows):
    id_column = "INTEGER PRIMARY KEY"


class PagesByTime(Rows):
    def rows_after(self, chat, cursor, limit):
        return super().rows_after(chat, cursor, limit, "at")


class TurnsTextIntoNumbers(Rows):
    text_column = "NUMERIC"


class OwnersByPattern(Rows):
    is_owner = "owner LIKE ?"


class TrustsACursor(Rows):
    def page(self, user, chat, cursor, limit):
        with self.transaction(None if cursor else user, chat):
            return self.rows_after(chat, cursor, limit)


@dataclasses.dataclass
class Message:
    role: str
    content: str
    id: uuid.UUID = dataclasses.field(default_factory=uuid.uuid4)


@dataclasses.dataclass
class Page:
    items: list
    next_cursor: dict | None


class Objects:
    """In memory, with UUIDs, short pages and offsets. What is not the user's finds nothing."""

    def __init__(self, directory):
        self.chats, self.lock = {}, threading.RLock()

    def held(self, user, chat):
        return self.chats.get((user, chat), [])

    def create(self, user):
        self.chats[user, (chat := uuid.uuid4())] = []
        return chat

    def add(self, user, chat, role, content):
        with self.lock:
            self.held(user, chat).append(Message(role, content))

    def page(self, user, chat, cursor, limit):
        with self.lock:
            held, start = self.held(user, chat), cursor["offset"] if cursor else 0
            end = start + min(limit, 50)
            after = {"offset": end} if end < len(held) else None
            return Page(list(map(self.shown, held[start:end])), after)

    def shown(self, message):
        return dataclasses.replace(message)

    def pop(self, user, chat):
        with self.lock:
            return held.pop() if (held := self.held(user, chat)) else None

    def delete(self, user, chat):
        with self.lock:
            self.chats.pop((user, chat), None)

    def sessions(self, user):
        return [str(chat) for owner, chat in list(self.chats) if owner == user]


class NewIdsOnEachRead(Objects):
    def shown(self, message):
        return Message(message.role, message.content)


class HandsOutItsOwn(Objects):
    def shown(self, message):
        return message


class CountsFromTheEnd(Objects):
    def page(self, user, chat, cursor, limit):
        held = self.held(user, chat)
        start = max(len(held) - cursor, 0) if cursor else 0
        return list(map(self.shown, held[start : start + limit])), max(
            len(held) - start - limit, 0
        ) or None


class PutsTheTextInItsCursor(Objects):
    def page(self, user, chat, cursor, limit):
        page = super().page(user, chat, cursor, limit)
        if page.next_cursor:
            page.next_cursor["last"] = page.items[-1].content.encode("ascii")
        return page


class ComesBackOnAdd(Objects):
    def add(self, user, chat, role, content):
        if not any(known == chat for _, known in self.chats):
            self.chats[user, chat] = []
        super().add(user, chat, role, content)


class IdsFromTheClock(Objects):
    def create(self, user):
        self.chats[user, (chat := time.time_ns())] = []
        return chat


class DeletesAnybodys(Objects):
    def delete(self, user, chat):
        self.chats = {key: held for key, held in self.chats.items() if key[1] != chat}


class ListsEverybodys(Objects):
    def sessions(self, user):
        return [chat for _, chat in self.chats]


class Named(Objects):
    """The caller chooses the ids, and each user has their own. Cursors are opaque."""

    numbers = itertools.count()

    def add(self, user, chat, role, content):
        with self.lock:
            message = {"n": next(self.numbers), "role": role, "content": content}
            self.chats.setdefault((user, chat), []).append(message)

    def page(self, user, chat, cursor, limit):
        with self.lock:
            first = int(base64.b64decode(cursor)) if cursor else 0
            rest = [dict(each) for each in self.held(user, chat) if each["n"] >= first]
        return rest[:limit], base64.b64encode(b"%d" % rest[limit]["n"]) if rest[limit:] else None


class SharedByAll(Named):
    def held(self, user, chat):
        return next((held for (_, known), held in self.chats.items() if known == chat), [])
