"""Sessions that lose earlier data where no contract mentions it, and correct ones like them."""

import contextlib
import fcntl
import hashlib
import json
import os
import time
import uuid

import redis


class Files:
    """Correct: one JSON file for each session, replaced under a lock."""

    session_settings = None

    def __init__(self, directory, session_id):
        self.session_id, self.directory = session_id, directory
        self.path = directory / hashlib.sha256(json.dumps(session_id).encode()).hexdigest()

    @contextlib.contextmanager
    def locked(self):
        with (self.directory / "lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def read(self):
        try:
            return json.loads(self.path.read_text())
        except FileNotFoundError:
            return []

    def write(self, items):
        text, draft = json.dumps(items), self.path.with_suffix(f".{uuid.uuid4().hex}")
        draft.write_text(text)
        draft.replace(self.path)

    async def add_items(self, items):
        with self.locked():
            self.write([*self.read(), *items])

    async def get_items(self, limit=None):
        with self.locked():
            items = self.read()
        return items if limit is None else items[max(len(items) - limit, 0) :]

    async def pop_item(self):
        with self.locked():
            if items := self.read():
                self.write(items[:-1])
                return items[-1]

    async def clear_session(self):
        with self.locked():
            self.write([])


class ClearsItemByItem(Files):
    """Correct, though a clear that is cut off leaves some items."""

    async def clear_session(self):
        with self.locked():
            while items := self.read():
                self.write(items[1:])


class KeepsHundred(Files):
    """Keeps only the newest 100 items."""

    def write(self, items):
        super().write(items[-100:])


class RewritesInPlace(Files):
    """Truncates the file and writes it anew, so one full disk destroys the whole history."""

    def write(self, items):
        self.path.write_text(json.dumps(items))


class TakesAFailedReadForEmpty(Files):
    """Starts afresh if its file cannot be read, and so writes over the history."""

    def read(self):
        try:
            return super().read()
        except OSError:
            return []


class SavesOnClose(Files):
    """Keeps writes in memory until close(), which the Session protocol does not have."""

    held = {}  # noqa: RUF012 (shared by the handles of a process)

    def read(self):
        if self.path not in self.held:
            self.held[self.path] = json.dumps(super().read())
        return json.loads(self.held[self.path])

    def write(self, items):
        self.held[self.path] = json.dumps(items)

    def close(self):
        if self.path in self.held:
            with self.locked():
                super().write(json.loads(self.held.pop(self.path)))


class CreatesInConstructor(Files):
    """Checks, then creates, with no lock: a second worker that opens the session erases a write."""

    def __init__(self, directory, session_id):
        super().__init__(directory, session_id)
        if not self.path.exists():
            self.write([])


class ExpiresByFileDate(Files):
    """Correct: a session expires 30 days after its last write."""

    def read(self):
        for entry in os.scandir(self.directory):
            if entry.name == self.path.name and time.time() - entry.stat().st_mtime > 30 * 86400:
                self.path.unlink()
        return super().read()


class TakesOnlyUuids(Files):
    """Correct, within its limits: ids are UUIDs, and a read has no limit."""

    def __init__(self, directory, session_id):
        super().__init__(directory, str(uuid.UUID(session_id)))

    async def get_items(self, limit=None):
        if limit is not None:
            raise NotImplementedError
        return await super().get_items()


class Redis:
    """Correct."""

    session_settings = None

    def __init__(self, directory, session_id, url):
        self.session_id, self.key = session_id, f"{directory.name}:{json.dumps(session_id)}"
        self.client = redis.Redis.from_url(url)

    async def add_items(self, items):
        if items:
            self.client.rpush(self.key, *map(json.dumps, items))

    async def get_items(self, limit=None):
        rows = [] if limit == 0 else self.client.lrange(self.key, -(limit or 0), -1)
        return [json.loads(row) for row in rows]

    async def pop_item(self):
        return json.loads(self.client.rpop(self.key) or "null")

    async def clear_session(self):
        self.client.delete(self.key)

    def close(self):
        self.client.close()


class DeletesThenPushes(Redis):
    """Rewrites its list in two requests, between which a kill loses all of it."""

    async def add_items(self, items):
        earlier = await self.get_items()
        await self.clear_session()
        await super().add_items([*earlier, *items])


class SwallowsARefusal(Redis):
    """Acknowledges what a replica or a full server has turned down."""

    async def add_items(self, items):
        with contextlib.suppress(redis.ResponseError):
            await super().add_items(items)


class StaysReadOnly(Redis):
    """Remembers for good that its server was a replica."""

    refusal = None

    async def add_items(self, items):
        if self.refusal:
            raise self.refusal
        try:
            await super().add_items(items)
        except redis.ReadOnlyError as error:
            self.refusal = error
            raise


class HoldsALease(Redis):
    """Correct. Writers take a lock that expires after three seconds."""

    async def add_items(self, items):
        while not self.client.set(f"lock:{self.key}", 1, nx=True, ex=3):
            time.sleep(0.25)  # on a busy machine, quicker polls look like waiting for a processor
        try:
            await super().add_items(items)
        finally:
            self.client.delete(f"lock:{self.key}")


class IgnoresItsNamespace(Redis):
    """Is given a namespace, and leaves it out of its keys."""

    def __init__(self, directory, session_id, url):
        super().__init__(directory, session_id, url)
        self.key = self.key.partition(":")[2]


class RemembersOtherCases(Redis):
    """Pops nothing once any case on this server has cleared a session."""

    async def clear_session(self):
        self.client.set("cleared", 1)
        await super().clear_session()

    async def pop_item(self):
        return None if self.client.exists("cleared") else await super().pop_item()
