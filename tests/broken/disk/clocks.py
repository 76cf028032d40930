"""Stores that trust the clock."""

import time

from tests.broken.catalogue import broken
from tests.disk.stores import Sqlite


@broken("survives-clock")
class OrdersBySqlitesClock(Sqlite):
    """Sorts by `CURRENT_TIMESTAMP`, and then by number."""

    order = "stamp, n"


@broken("survives-clock")
class BreaksTiesByText(Sqlite):
    """Items of one moment come back in the wrong order. Its time never goes back."""

    order = "at, item DESC"

    def insert(self, texts):
        for text in texts:
            [[latest]] = self.db.execute("SELECT coalesce(max(at), 0) FROM items")
            at = now if (now := time.time()) >= latest else latest + 1
            self.db.execute(
                "INSERT INTO items (key, item, at) VALUES (?, ?, ?)", [self.key, text, at]
            )


@broken("no-expiry", level="implied")
class ExpiresAfterADay(Sqlite):
    """Drops a whole session that nobody has written to for a day."""

    def is_idle(self):
        [[latest]] = self.db.execute("SELECT max(at) FROM items WHERE key = ?", [self.key])
        return latest is not None and latest < time.time() - 86_400

    def rows(self):
        if self.is_idle():
            self.clear()
        return super().rows()


@broken("expired-stays-gone")
class RevivesWhatExpired(ExpiresAfterADay):
    """Only hides an idle session, so the next write brings it back."""

    def rows(self):
        return [] if self.is_idle() else Sqlite.rows(self)


@broken("clock-is-no-error", level="implied")
class RefusesAnEarlierTime(Sqlite):
    """Raises when the clock has gone back."""

    def insert(self, texts):
        [[latest]] = self.db.execute("SELECT coalesce(max(at), 0) FROM items")
        if time.time() < latest:
            raise RuntimeError("the clock has gone back")
        super().insert(texts)
