"""Stores for the manual's contract of a message tree, on SQLite and on PostgreSQL."""

import collections
import contextlib
import sqlite3
import threading
import time

from tests.manual.pages import blocks

exec(blocks("docs/chat-store.md", "python")[1])
Message = collections.namedtuple("Message", "id parent text")


class Tree:
    """Chats and messages are both numbered from 1, so only their place tells the ids apart."""

    order = "id"

    def __init__(self, directory, url=None):
        self.directory, self.url, self.own = directory, url, threading.local()
        serial = "serial PRIMARY KEY" if url else "INTEGER PRIMARY KEY AUTOINCREMENT"
        with self.transaction():
            self.run(f"CREATE TABLE IF NOT EXISTS $chats (id {serial}, head int)")
            columns = f"id {serial}, chat int, parent int, text text, at float8"
            self.run(f"CREATE TABLE IF NOT EXISTS $messages ({columns})")

    @contextlib.contextmanager
    def transaction(self):
        if self.url:
            import psycopg

            with psycopg.connect(self.url) as self.own.db:
                self.run("SELECT pg_advisory_xact_lock(hashtext('$'))")
                yield
        else:
            self.own.db = sqlite3.connect(self.directory / "db", isolation_level=None, timeout=30)
            with contextlib.closing(self.own.db), self.own.db:
                self.run("BEGIN IMMEDIATE")
                yield

    def run(self, sql, *values):
        sql = sql.replace("$", f"{self.directory.name}_").replace("?", "%s" if self.url else "?")
        cursor = self.own.db.execute(sql, values)
        return cursor.fetchall() if cursor.description else []

    def messages(self, chat):
        query = f"SELECT id, parent, text FROM $messages WHERE chat = ? ORDER BY {self.order}"
        return {row[0]: Message(*row) for row in self.run(query, chat)}

    def head(self, chat):
        return self.run("SELECT head FROM $chats WHERE id = ?", chat)[0][0]

    def insert(self, chat, parent, text):
        query = "INSERT INTO $messages (chat, parent, text, at) VALUES (?, ?, ?, ?) RETURNING id"
        return self.run(query, chat, parent, text, time.time())[0][0]

    def move_head(self, chat, id):
        self.run("UPDATE $chats SET head = ? WHERE id = ?", id, chat)
        return id

    def start(self):
        with self.transaction():
            return self.run("INSERT INTO $chats (head) VALUES (NULL) RETURNING id")[0][0]

    def say(self, chat, text):
        with self.transaction():
            return self.move_head(chat, self.insert(chat, self.head(chat), text))

    def edit(self, chat, old, text):
        with self.transaction():
            return self.move_head(chat, self.insert(chat, self.messages(chat)[old].parent, text))

    def regenerate(self, chat, text):
        with self.transaction():
            parent = self.messages(chat)[self.head(chat)].parent
            return self.move_head(chat, self.insert(chat, parent, text))

    def thread(self, chat):
        with self.transaction():
            messages, id, branch = self.messages(chat), self.head(chat), []
        while id:
            branch.insert(0, messages[id])
            id = messages[id].parent
        return branch

    def versions(self, chat, of):
        with self.transaction():
            messages = self.messages(chat)
        parent = messages[of].parent
        return [each.id for each in messages.values() if each.parent == parent]


class EditsInTwoCommits(Tree):
    def edit(self, chat, old, text):
        with self.transaction():
            id = self.insert(chat, self.messages(chat)[old].parent, text)
        with self.transaction():
            return self.move_head(chat, id)


class OrdersByTime(Tree):
    order = "at"


class EditsInPlace(Tree):
    def edit(self, chat, old, text):
        with self.transaction():
            self.messages(chat)[old]
            self.run("UPDATE $messages SET text = ? WHERE id = ?", text, old)
            return self.move_head(chat, old)


class EditsAnyChats(Tree):
    def edit(self, chat, old, text):
        with self.transaction():
            for (parent,) in self.run("SELECT parent FROM $messages WHERE id = ?", old):
                return self.move_head(chat, self.insert(chat, parent, text))
            raise KeyError(old)
