"""Model-written versions of a chat store on PostgreSQL, and of one on Redis."""

import json

import psycopg
import redis


class First:
    def __init__(self, directory, url):
        self.schema = directory.name
        self.db = psycopg.connect(url, autocommit=True)
        self.db.execute(
            f"SELECT pg_advisory_xact_lock(hashtext('{self.schema}'));"
            f"CREATE SCHEMA IF NOT EXISTS {self.schema}; SET search_path = {self.schema};"
            "CREATE TABLE IF NOT EXISTS messages (id bigserial, chat text, body text)"
        )

    def add(self, chat, message):
        row = json.dumps(chat), json.dumps(message)
        self.db.execute("INSERT INTO messages (chat, body) VALUES (%s, %s)", row)

    def get(self, chat):
        query = "SELECT body FROM messages WHERE chat = %s ORDER BY id"
        return [json.loads(body) for (body,) in self.db.execute(query, [json.dumps(chat)])]

    def clear(self, chat):
        self.db.execute("DELETE FROM messages WHERE chat = %s", [json.dumps(chat)])

    def close(self):
        self.db.close()


class RebuildsTheTable(First):
    """Correct: one transaction, which keeps other writers out."""

    def __init__(self, directory, url):
        super().__init__(directory, url)
        with self.db.transaction():
            self.db.execute("SELECT pg_advisory_xact_lock(hashtext(%s))", [self.schema])
            if self.db.execute("SELECT to_regclass('version')").fetchone() == (None,):
                self.migrate()

    def migrate(self):
        self.db.execute("LOCK messages")
        self.db.execute("CREATE TABLE version AS SELECT * FROM messages")
        self.db.execute("DELETE FROM messages")
        self.db.execute("ALTER TABLE messages ADD COLUMN IF NOT EXISTS pinned boolean")
        self.db.execute("INSERT INTO messages SELECT * FROM version")


class RebuildsWithoutATransaction(RebuildsTheTable):
    def __init__(self, directory, url):
        First.__init__(self, directory, url)
        self.db.execute("SELECT pg_advisory_lock(hashtext(%s))", [self.schema])
        if self.db.execute("SELECT to_regclass('version')").fetchone() == (None,):
            self.db.execute("CREATE TABLE version AS SELECT * FROM messages")
            self.db.execute("DELETE FROM messages")
            self.db.execute("INSERT INTO messages SELECT * FROM version")
        self.db.execute("SELECT pg_advisory_unlock_all()")


class FirstOnRedis:
    def __init__(self, directory, url):
        self.prefix, self.client = directory.name, redis.Redis.from_url(url, retry=None)

    def key(self, chat):
        return f"{self.prefix}:{json.dumps(chat)}"

    def add(self, chat, message):
        self.client.rpush(self.key(chat), json.dumps(message))

    def get(self, chat):
        return list(map(json.loads, self.client.lrange(self.key(chat), 0, -1)))

    def clear(self, chat):
        self.client.delete(self.key(chat))

    def close(self):
        self.client.close()


class MovesEachListAsItIsUsed(FirstOnRedis):
    """A message is in neither list between two requests."""

    def key(self, chat):
        old = super().key(chat)
        while body := self.client.lpop(old):
            self.client.rpush(f"v2:{old}", body)
        return f"v2:{old}"
