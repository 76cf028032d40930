"""Model-written versions of a chat store on SQLite. `First` is the previous one of all."""

import contextlib
import json
import sqlite3
import uuid


class First:
    """A row holds a whole message, as JSON. Ids are JSON too, since some are not UTF-8."""

    def __init__(self, directory):
        self.db = sqlite3.connect(directory / "chat.db", isolation_level=None, timeout=30)
        self.set_up()

    def set_up(self):
        self.db.execute("CREATE TABLE IF NOT EXISTS messages (id INTEGER PRIMARY KEY, chat, body)")

    def add(self, chat, message):
        row = json.dumps(chat), json.dumps(message)
        self.db.execute("INSERT INTO messages (chat, body) VALUES (?, ?)", row)

    def get(self, chat):
        return [json.loads(body) for (body,) in self.rows("messages", chat)]

    def clear(self, chat):
        self.db.execute("DELETE FROM messages WHERE chat = ?", [json.dumps(chat)])

    def close(self):
        self.db.close()

    def rows(self, table, chat, columns="body", order="id"):
        query = f"SELECT {columns} FROM {table} WHERE chat = ? ORDER BY {order}"
        return self.db.execute(query, [json.dumps(chat)]).fetchall()


class Migrating(First):
    def set_up(self):
        super().set_up()
        with self.transaction():
            if self.db.execute("PRAGMA user_version").fetchone() == (0,):
                self.migrate()
                self.db.execute("PRAGMA user_version = 2")

    @contextlib.contextmanager
    def transaction(self):
        self.db.execute("BEGIN IMMEDIATE")
        with self.db:
            yield

    def commit_so_far(self):
        self.db.execute("COMMIT")
        self.db.execute("BEGIN IMMEDIATE")


class AddsAColumn(Migrating):
    """Correct: it adds what the old version can ignore, and a method that the old one lacks."""

    def migrate(self):
        self.db.execute("ALTER TABLE messages ADD COLUMN pinned DEFAULT 0")

    def sessions(self):
        return [json.loads(c) for (c,) in self.db.execute("SELECT DISTINCT chat FROM messages")]


class MovesTheRows(Migrating):
    """Correct, with a warning: it leaves a view that the old version fails on."""

    selected = "SELECT id, chat, body FROM messages"

    def set_up(self):
        if not self.db.execute("SELECT 1 FROM sqlite_master WHERE name = 'messages'").fetchall():
            First.set_up(self)
        with self.transaction():
            if self.db.execute("PRAGMA user_version").fetchone() == (0,):
                self.migrate()
                self.db.execute("PRAGMA user_version = 2")

    def migrate(self):
        self.copy()
        self.db.execute("DROP TABLE messages")
        self.db.execute("CREATE TABLE messages (moved)")

    def copy(self):
        self.db.execute("CREATE TABLE IF NOT EXISTS turns (id INTEGER PRIMARY KEY, chat, body)")
        self.db.execute(f"INSERT INTO turns {self.selected}")

    def add(self, chat, message):
        row = json.dumps(chat), json.dumps(message)
        self.db.execute("INSERT INTO turns (chat, body) VALUES (?, ?)", row)

    def get(self, chat):
        return [json.loads(body) for (body,) in self.rows("turns", chat)]

    def clear(self, chat):
        self.db.execute("DELETE FROM turns WHERE chat = ?", [json.dumps(chat)])


class CopiesOnePage(MovesTheRows):
    selected = "SELECT id, chat, body FROM messages LIMIT 100"


class CopiesInTextOrder(MovesTheRows):
    selected = "SELECT NULL, chat, body FROM messages ORDER BY CAST(id AS TEXT)"


class DropsRepeats(MovesTheRows):
    selected = "SELECT min(id), chat, body FROM messages GROUP BY chat, body"


class FoldsIds(MovesTheRows):
    selected = "SELECT id, lower(chat), body FROM messages"


class CommitsTheCopyFirst(MovesTheRows):
    """After a kill it copies again."""

    selected = "SELECT NULL, chat, body FROM messages ORDER BY id"

    def copy(self):
        super().copy()
        self.commit_so_far()


class NotesTheVersionFirst(MovesTheRows):
    def migrate(self):
        self.db.execute("CREATE TABLE turns (id INTEGER PRIMARY KEY, chat, body)")
        self.db.execute("PRAGMA user_version = 2")
        self.commit_so_far()
        super().migrate()


class LeavesTheOldTable(MovesTheRows):
    """The old version goes on with a table that nobody else reads."""

    def migrate(self):
        self.copy()


class SortsByANewColumn(Migrating):
    """The old version's later rows have no position, and so come first."""

    def migrate(self):
        self.db.execute("ALTER TABLE messages ADD COLUMN position")
        self.db.execute("UPDATE messages SET position = id")

    def add(self, chat, message):
        self.db.execute(
            "INSERT INTO messages (chat, body, position)"
            " SELECT ?, ?, coalesce(max(id), 0) + 1 FROM messages",
            (json.dumps(chat), json.dumps(message)),
        )

    def get(self, chat):
        return [json.loads(body) for (body,) in self.rows("messages", chat, order="position")]


class NeverFillsItsIndex(Migrating):
    """Only its new method shows that."""

    def migrate(self):
        self.db.execute("CREATE TABLE chats (chat UNIQUE)")
        self.db.execute(
            "CREATE TRIGGER noted AFTER INSERT ON messages"
            " BEGIN INSERT OR IGNORE INTO chats VALUES (new.chat); END"
        )

    def sessions(self):
        return [json.loads(chat) for (chat,) in self.db.execute("SELECT chat FROM chats")]


class CutsLongTexts(First):
    """A previous version with a bug of its own, which no migration can undo."""

    def add(self, chat, message):
        super().add(chat, message | {"content": message["content"][:50]})


class StoresNothing(First):
    def add(self, chat, message):
        pass


class LooksBeforeItLocks(MovesTheRows):
    """Two workers that open at once both migrate."""

    def set_up(self):
        First.set_up(self)
        if self.db.execute("PRAGMA user_version").fetchone() == (0,):
            with self.transaction():
                self.selected = "SELECT NULL, chat, body FROM messages ORDER BY id"
                self.copy()
                self.db.execute("PRAGMA user_version = 2")


class DropsInASecondTransaction(MovesTheRows):
    """It can be resumed, but loses what the old version writes between the two."""

    selected = "SELECT id, chat, body FROM messages WHERE id NOT IN (SELECT id FROM turns)"

    def migrate(self):
        self.copy()
        self.commit_so_far()
        if self.db.execute("PRAGMA user_version").fetchone() == (0,):
            self.db.execute("DROP TABLE messages")
            self.db.execute("CREATE TABLE messages (moved)")


class DropsOddIds(First):
    """A bug of the previous version's own, which a method that it lacks shows too."""

    def add(self, chat, message):
        if chat != "A":
            super().add(chat, message)


class Stamps(First):
    """It adds a time to each message."""

    def get(self, chat):
        return [message | {"at": self.time()} for message in super().get(chat)]

    def time(self):
        return 1_700_000_000


class StampsAnew(Stamps):
    def time(self):
        return 1_800_000_000


class SpellsTimes(Stamps):
    def time(self):
        return "2023-11-14T22:13:20Z"


class MakesIds(First):
    def create(self):
        return uuid.uuid4()

    def add(self, chat, message):
        super().add(chat.hex, message)

    def get(self, chat):
        return super().get(chat.hex)


class ForgetsIds(MakesIds):
    """It spells them in another way than the previous version did."""

    def add(self, chat, message):
        First.add(self, str(chat), message)

    def get(self, chat):
        return First.get(self, str(chat))


class KeepsOthersOut(AddsAColumn):
    """Correct for one process: it holds the database from its opening on."""

    def set_up(self):
        self.db.execute("PRAGMA busy_timeout = 0")
        self.db.execute("PRAGMA locking_mode = EXCLUSIVE")
        super().set_up()
