"""`RedisStore`. Each step is one Lua script, which the server runs with nothing in between."""

from typing import Any

from segmentlog.backends.lines import Key, LineStore
from segmentlog.backends.redis_link import Server
from segmentlog.errors import StoreError

FORMAT_VERSION = 1

# Redis does not roll a script back. It refuses a write, when full or read-only, only if that is
# the script's first, so each script checks all it needs to before it writes.
_PRELUDE = f"""
local root, session, segment = ARGV[1] .. ':', ARGV[2], ARGV[3]
local function key(...) return root .. table.concat({{...}}, ':') end
local log = key('log', session, segment)
local function count()
    if redis.call('SISMEMBER', key('segments', session), segment) == 0 then return false end
    return redis.call('LLEN', log)
end
local function as_expected(actual) return ARGV[4] == '' or tonumber(ARGV[4]) == actual end
local function add_session()
    redis.call('SADD', key('sessions'), session)
    redis.call('SETNX', key('format'), {FORMAT_VERSION})
end
local function add_segment()
    add_session()
    redis.call('SADD', key('segments', session), segment)
    redis.call('SADD', key('holders', segment), session)
end
"""
_SCRIPTS = {
    "append": """
        local before = count()
        if as_expected(before or 0) then
            if not before then add_segment() end
            redis.call('RPUSH', log, ARGV[5])
        end
        return before or 0""",
    "append_trace": """
        add_session()
        redis.call('SADD', key('traced', session), segment)
        redis.call('RPUSH', key('trace', session, segment), ARGV[4])""",
    "replace": """
        add_segment()
        redis.call('DEL', log)
        for i = 4, #ARGV do redis.call('RPUSH', log, ARGV[i]) end""",
    "cut": """
        local before, keep = count(), tonumber(ARGV[5])
        if before and as_expected(before) and keep < before then
            if keep == 0 then redis.call('DEL', log) else redis.call('LTRIM', log, 0, keep - 1) end
        end
        return before""",
    "delete": """
        local existed = redis.call('SREM', key('sessions'), session)
        for _, name in ipairs(redis.call('SMEMBERS', key('segments', session))) do
            redis.call('DEL', key('log', session, name))
            redis.call('SREM', key('holders', name), session)
        end
        for _, name in ipairs(redis.call('SMEMBERS', key('traced', session))) do
            redis.call('DEL', key('trace', session, name))
        end
        redis.call('DEL', key('segments', session), key('traced', session))
        if redis.call('EXISTS', key('sessions')) == 0 then redis.call('DEL', key('format')) end
        return existed""",
    "read": "return count() and redis.call('LRANGE', log, 0, -1)",
    "count": "return count()",
}


class RedisStore(LineStore):
    """A `Store` on a Redis server, which writers on any number of machines may share.

    Its keys begin with `prefix` and a colon; a store with no sessions has none. A write that
    raises `ConnectionError` is stored whole or not at all, and is never sent twice.
    """

    def __init__(
        self,
        url: str,
        *,
        prefix: str = "segmentlog",
        dialect: str = "current",
        timeout: float = 30.0,
    ) -> None:
        self.prefix = prefix
        self.__server = Server(url, timeout)
        super().__init__(f"{self.__server.name}/{prefix}", dialect)
        with self.__server.client() as client:
            self.__scripts = {
                name: client.register_script(_PRELUDE + body) for name, body in _SCRIPTS.items()
            }
            version = client.get(f"{prefix}:format")
        if version not in (None, b"%d" % FORMAT_VERSION):
            self.close()
            raise StoreError(
                f"{self._location} has format {version.decode(errors='replace')},"
                f" and this release reads {FORMAT_VERSION}"
            )

    def close(self) -> None:
        self.__server.close()

    def _append(self, key: Key, line: bytes, expected: int | None) -> int:
        return int(self.__run("append", key, _condition(expected), line))

    def _append_trace(self, key: Key, line: bytes) -> None:
        self.__run("append_trace", key, line)

    def _replace(self, key: Key, lines: list[bytes]) -> None:
        self.__run("replace", key, *lines)

    def _cut(self, key: Key, keep: int, expected: int | None) -> int | None:
        before: int | None = self.__run("cut", key, _condition(expected), int(keep))
        return before

    def _delete(self, session: str) -> bool:
        return bool(self.__run("delete", Key(session, "")))

    def _read(self, key: Key) -> list[bytes] | None:
        lines: list[bytes] | None = self.__run("read", key)
        return lines

    def _count(self, key: Key) -> int | None:
        count: int | None = self.__run("count", key)
        return count

    def _sessions(self) -> list[str]:
        return self.__members("sessions")

    def _segments(self, session: str) -> list[str]:
        return self.__members(f"segments:{session}")

    def _holders(self, segment: str) -> list[str]:
        return self.__members(f"holders:{segment}")

    def __run(self, script: str, key: Key, *arguments: bytes | int | str) -> Any:
        with self.__server.client():
            return self.__scripts[script](args=(self.prefix, *key, *arguments))

    def __members(self, name: str) -> list[str]:
        with self.__server.client() as client:
            return [member.decode() for member in client.smembers(f"{self.prefix}:{name}")]


def _condition(expected: int | None) -> int | str:
    return "" if expected is None else int(expected)
