"""Claude Agent SDK session stores on Redis. Open one as `Class(directory, url)`."""

import json

import redis

# KEYS: the transcript, its set of uuids. ARGV: pairs of a uuid (or '') and an entry.
APPEND_NEW = """
for i = 1, #ARGV, 2 do
    if ARGV[i] == '' or redis.call('SADD', KEYS[2], ARGV[i]) == 1 then
        redis.call('RPUSH', KEYS[1], ARGV[i + 1])
    end
end
"""


def uuid_of(entry):
    return json.dumps(entry["uuid"]) if entry.get("uuid") else ""


class TranscriptStore:
    """Correct: one script appends a whole batch and skips the uuids that it already holds."""

    def __init__(self, directory, url):
        self.namespace = directory.name
        self.client = redis.Redis.from_url(url)

    def name(self, kind, key):
        parts = [key["project_key"], key["session_id"], key.get("subpath")]
        return f"{self.namespace}:{kind}:{json.dumps(parts)}"

    async def append(self, key, entries):
        pairs = [part for entry in entries for part in (uuid_of(entry), json.dumps(entry))]
        self.client.eval(APPEND_NEW, 2, self.name("entries", key), self.name("uuids", key), *pairs)

    async def load(self, key):
        rows = self.client.lrange(self.name("entries", key), 0, -1)
        return [json.loads(row) for row in rows] or None

    async def close(self):
        self.client.close()


class MarksBeforeStoring(TranscriptStore):
    """Uuids are marked a round trip early, so after a cut the SDK's retry stores nothing."""

    async def append(self, key, entries):
        rows = [json.dumps(entry) for entry in entries]
        marks = self.client.pipeline()
        for entry in entries:
            marks.sadd(self.name("uuids", key), uuid_of(entry))
        fresh = [
            row
            for row, entry, added in zip(rows, entries, marks.execute(), strict=True)
            if added or not uuid_of(entry)
        ]
        if fresh:
            self.client.rpush(self.name("entries", key), *fresh)
