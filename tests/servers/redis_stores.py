"""Model-written sessions on Redis. Open one as `Class(directory, session_id, url)`."""

import asyncio
import json
import time
import uuid

import redis
import redis.asyncio

LINK_ERRORS = (redis.ConnectionError, redis.TimeoutError)

# KEYS: the list, the call's receipt. ARGV: the action, then any items.
APPLY_ONCE = """
local result = redis.call('GET', KEYS[2])
if result then return result end
result = 'null'
if ARGV[1] == 'add' then
    for i = 2, #ARGV do redis.call('RPUSH', KEYS[1], ARGV[i]) end
elseif ARGV[1] == 'pop' then
    result = redis.call('RPOP', KEYS[1]) or 'null'
else
    redis.call('DEL', KEYS[1])
end
redis.call('SET', KEYS[2], result, 'EX', 3600)
return result
"""


def list_key(directory, session_id):
    return f"{directory.name}:items:{session_id.encode('utf-8', 'surrogatepass').hex()}"


def first_index(limit):
    return 0 if limit is None else -limit


class ListSession:
    """Correct: async client, one command for each call, and nothing is ever sent twice."""

    session_settings = None

    def __init__(self, directory, session_id, url):
        self.session_id = session_id
        self.key = list_key(directory, session_id)
        self.url = url
        self._loop = None
        self._client = None

    @property
    def client(self):
        loop = asyncio.get_running_loop()
        if loop is not self._loop:  # An async client only works on the loop that made it.
            self._loop, self._client = loop, redis.asyncio.Redis.from_url(self.url)
        return self._client

    async def get_items(self, limit=None):
        if limit is not None and limit <= 0:
            return []
        rows = await self.client.lrange(self.key, first_index(limit), -1)
        return [json.loads(row) for row in rows]

    async def add_items(self, items):
        if items:
            await self.client.rpush(self.key, *[json.dumps(item) for item in items])

    async def pop_item(self):
        row = await self.client.rpop(self.key)
        return None if row is None else json.loads(row)

    async def clear_session(self):
        await self.client.delete(self.key)

    async def close(self):
        await self.client.aclose()


class ReceiptSession:
    """Correct: sync client that retries; a script keeps a receipt, so a write applies once."""

    session_settings = None

    def __init__(self, directory, session_id, url):
        self.session_id = session_id
        self.namespace = directory.name
        self.key = list_key(directory, session_id)
        self.client = redis.Redis.from_url(url)

    def retrying(self, call):
        for _ in range(2):
            try:
                return call()
            except LINK_ERRORS:
                time.sleep(0.01)
        return call()

    def new_receipt(self):
        return f"{self.namespace}:receipt:{uuid.uuid4().hex}"

    def apply(self, receipt, arguments):
        return self.client.eval(APPLY_ONCE, 2, self.key, receipt, *arguments)

    def write(self, *arguments):
        receipt = self.new_receipt()
        return self.retrying(lambda: self.apply(receipt, arguments))

    async def get_items(self, limit=None):
        if limit is not None and limit <= 0:
            return []
        rows = self.retrying(lambda: self.client.lrange(self.key, first_index(limit), -1))
        return [json.loads(row) for row in rows]

    async def add_items(self, items):
        if items:
            self.write("add", *[json.dumps(item) for item in items])

    async def pop_item(self):
        return json.loads(self.write("pop"))

    async def clear_session(self):
        self.write("clear")

    async def close(self):
        self.client.close()


class EmptyWhenOffline(ListSession):
    """A read swallows a connection error and reports an empty history."""

    async def get_items(self, limit=None):
        try:
            return await super().get_items(limit)
        except LINK_ERRORS:
            return []


class CountThenRange(ListSession):
    """A limited read counts, then fetches from that offset, so a write between shifts it."""

    async def get_items(self, limit=None):
        if limit is None or limit <= 0:
            return await super().get_items(limit)
        start = max(0, await self.client.llen(self.key) - limit)
        return [json.loads(row) for row in await self.client.lrange(self.key, start, -1)]


class BarePipeline(ListSession):
    """A batch is a pipeline without MULTI, so a half-delivered request stores part of it."""

    async def add_items(self, items):
        async with self.client.pipeline(transaction=False) as pipeline:
            for item in items:
                pipeline.rpush(self.key, json.dumps(item))
            await pipeline.execute()


class StuckLock(ListSession):
    """Adds take a lock with no expiry, so a cut while taking or freeing it blocks all others."""

    async def add_items(self, items):
        lock = f"{self.key}:lock"
        deadline = time.monotonic() + 5
        while not await self.client.set(lock, 1, nx=True):
            if time.monotonic() > deadline:
                raise TimeoutError("the session is locked")
            await asyncio.sleep(0.02)
        try:
            await super().add_items(items)
        finally:
            await self.client.delete(lock)


class FreshReceiptOnRetry(ReceiptSession):
    """Each attempt has its own receipt, so a write whose reply was lost is applied twice."""

    def write(self, *arguments):
        return self.retrying(lambda: self.apply(self.new_receipt(), arguments))


class ReceiptCheckedByClient(ReceiptSession):
    """The client, not the server, checks an add's receipt, so a late first attempt lands too."""

    async def add_items(self, items):
        rows = [json.dumps(item) for item in items]
        receipt = self.new_receipt()

        def attempt():
            if rows and not self.client.exists(receipt):
                self.client.pipeline().rpush(self.key, *rows).set(receipt, 1, ex=3600).execute()

        self.retrying(attempt)


class ScriptLoadedOnce(ReceiptSession):
    """It loads its script once, so after a restart writes fail until a new handle loads it."""

    digest = None

    def apply(self, receipt, arguments):
        if self.digest is None:
            self.digest = self.client.script_load(APPLY_ONCE)
        return self.client.evalsha(self.digest, 2, self.key, receipt, *arguments)


class RewritesToPop(ListSession):
    """A pop deletes the list and pushes the rest again, so a cut in between loses it all."""

    async def pop_item(self):
        rows = await self.client.lrange(self.key, 0, -1)
        await self.client.delete(self.key)
        if rows[:-1]:
            await self.client.rpush(self.key, *rows[:-1])
        return json.loads(rows[-1]) if rows else None


class StaysDown(ListSession):
    """After one connection error, it takes the server for gone."""

    is_down = False

    async def get_items(self, limit=None):
        if self.is_down:
            raise redis.ConnectionError("marked as down")
        try:
            return await super().get_items(limit)
        except redis.ConnectionError:
            self.is_down = True
            raise


class ExpiringLock(ListSession):
    """Correct: an add takes a lock, which expires if a cut leaves it behind."""

    async def add_items(self, items):
        while not await self.client.set(f"{self.key}:lock", 1, nx=True, px=1000):
            await asyncio.sleep(0.01)
        await super().add_items(items)
        await self.client.delete(f"{self.key}:lock")
