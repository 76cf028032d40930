"""`RedisStore`. Each step is one Lua script, which the server runs with nothing in between."""

import contextlib
import secrets
from collections.abc import Sequence
from typing import Any

from segmentlog.backends.lines import Key, LineStore
from segmentlog.backends.redis_link import Server
from segmentlog.errors import Corrupt, StoreError

FORMAT_VERSION = 1
_EVICTED = -1

# Redis does not roll a script back. It refuses a write, when full or read-only, only if that is
# the script's first, so each script checks all it needs to before it writes.
#
# Redis keeps no empty list, so an evicted log looks like an empty one. `filled` tells them apart.
# It names each log with entries in both orders, and so also stands in for an evicted set. If it
# has no word of a log, that is from an earlier release, unless the server has evicted keys like it.
_PRELUDE = f"""
local format, sessions, filled, segments, holders, log = unpack(KEYS, 1, 6)
local session, segment = ARGV[1], ARGV[2]
local by_session = 'session:' .. session .. ':' .. segment
local by_segment = 'segment:' .. segment .. ':' .. session
local as_empty = 'empty:' .. session .. ':' .. segment
local function server_says(section, pattern)
    local info = redis.pcall('INFO', section)
    return type(info) == 'string' and info:find(pattern)
end
local function count()
    local length, was_filled = redis.call('LLEN', log), redis.call('ZSCORE', filled, by_session)
    if length > 0 then return length end
    if was_filled then return {_EVICTED} end
    if redis.call('SISMEMBER', segments, segment) == 0 then return false end
    if redis.call('ZSCORE', filled, as_empty) then return 0 end
    local may_be_evicted = server_says('memory', 'maxmemory_policy:allkeys')
        and server_says('stats', 'evicted_keys:[1-9]')
    return may_be_evicted and {_EVICTED} or 0
end
local function as_expected(actual) return ARGV[3] == '' or tonumber(ARGV[3]) == actual end
local function add_session()
    redis.call('SADD', sessions, session)
    redis.call('SETNX', format, {FORMAT_VERSION})
end
local function add_segment()
    add_session()
    redis.call('SADD', segments, segment)
    redis.call('SADD', holders, session)
end
local function note_length()
    if redis.call('EXISTS', log) == 1 then
        redis.call('ZADD', filled, 0, by_session, 0, by_segment)
        redis.call('ZREM', filled, as_empty)
    else
        redis.call('ZREM', filled, by_session, by_segment)
        redis.call('ZADD', filled, 0, as_empty)
    end
end
"""
_ON_A_SEGMENT = {
    "append": f"""
        local before = count() or 0
        if before ~= {_EVICTED} and as_expected(before) then
            add_segment()
            redis.call('RPUSH', log, ARGV[4])
            note_length()
        end
        return before""",
    "append_trace": """
        add_session()
        redis.call('SADD', KEYS[7], segment)
        redis.call('RPUSH', KEYS[8], ARGV[3])""",
    "replace": """
        add_segment()
        redis.call('DEL', log)
        for i = 3, #ARGV do redis.call('RPUSH', log, ARGV[i]) end
        note_length()""",
    "cut": """
        local before, keep = count(), tonumber(ARGV[4])
        if before and as_expected(before) and keep < before then
            if keep == 0 then redis.call('DEL', log) else redis.call('LTRIM', log, 0, keep - 1) end
            add_segment()
            note_length()
        end
        return before""",
    "read": f"""
        local length = count()
        if not length or length == {_EVICTED} then return length end
        return redis.call('LRANGE', log, ARGV[3], -1)""",
    "count": "return count()",
}
#: What follows `start` in the members of a sorted set, and then the members of some plain sets.
_NAMES = """
local function names(sorted, start, ...)
    local found = redis.call('ZRANGEBYLEX', sorted, '[' .. start, '(' .. start .. '~')
    for i, name in ipairs(found) do found[i] = name:sub(#start + 1, #start + 36) end
    for _, set in ipairs({...}) do
        for _, name in ipairs(redis.call('SMEMBERS', set)) do found[#found + 1] = name end
    end
    return found
end
"""
# A script may touch only the keys that it is given, so the caller lists the session's segments
# first. If another has been added since, this changes nothing and answers nil.
_DELETE = """
local format, sessions, filled, segments, traced = unpack(KEYS, 1, 5)
local session, given = ARGV[1], {}
for i = 2, #ARGV do given[ARGV[i]] = true end
local present = names(filled, 'session:' .. session .. ':', segments, traced)
for _, name in ipairs(present) do
    if not given[name] then return false end
end
local existed = redis.call('SREM', sessions, session) + #present
for i = 2, #ARGV do
    local name, at = ARGV[i], 3 * i
    redis.call('SREM', KEYS[at], session)
    redis.call('DEL', KEYS[at + 1], KEYS[at + 2])
    local log = session .. ':' .. name
    redis.call('ZREM', filled, 'session:' .. log, 'empty:' .. log)
    redis.call('ZREM', filled, 'segment:' .. name .. ':' .. session)
end
redis.call('DEL', segments, traced)
if redis.call('EXISTS', sessions, filled) == 0 then redis.call('DEL', format) end
return existed"""
# A write whose connection broke may still be on its way. So each has a token, which its handle
# cancels before it does anything else, and the write cannot land behind a later call.
_UNLESS_CANCELLED = """
if redis.call('SISMEMBER', table.remove(KEYS), table.remove(ARGV)) == 1 then return false end
"""
_CANCEL = """
for _, token in ipairs(ARGV) do redis.call('SADD', KEYS[1], token) end
redis.call('EXPIRE', KEYS[1], 3600)"""
_WRITES = ("append", "append_trace", "replace", "cut", "delete")
_SCRIPTS = {
    **{name: _PRELUDE + body for name, body in _ON_A_SEGMENT.items()},
    "names": _NAMES + "return names(KEYS[1], ARGV[1], unpack(KEYS, 2))",
    "delete": _NAMES + _DELETE,
    "cancel": _CANCEL,
}
_SCRIPTS |= {name: _UNLESS_CANCELLED + _SCRIPTS[name] for name in _WRITES}


class RedisStore(LineStore):
    """A `Store` on a Redis server, which writers on any number of machines may share.

    Its keys begin with `prefix` and a colon. A write that raises `ConnectionError` is never sent
    twice. It is stored whole or not at all, and never after a later call on its handle.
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
        self.__lost: set[str] = set()
        self.__server = Server(url, timeout)
        super().__init__(f"{self.__server.name}/{prefix}", dialect)
        with self.__server.client() as client:
            self.__scripts = {name: client.register_script(body) for name, body in _SCRIPTS.items()}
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
        return int(self.__on_segment("append", key, _condition(expected), line))

    def _append_trace(self, key: Key, line: bytes) -> None:
        traces = [f"traced:{key.session}", f"trace:{key.session}:{key.segment}"]
        self.__run("append_trace", [*_keys_of(key), *traces], *key, line)

    def _replace(self, key: Key, lines: list[bytes]) -> None:
        self.__on_segment("replace", key, *lines)

    def _cut(self, key: Key, keep: int, expected: int | None) -> int | None:
        before: int | None = self.__on_segment("cut", key, _condition(expected), int(keep))
        return before

    def _delete(self, session: str) -> bool:
        sets = [f"segments:{session}", f"traced:{session}"]
        while True:
            names = self.__names(f"session:{session}:", *sets)
            keys = ["format", "sessions", "filled", *sets]
            for name in names:
                keys += [f"holders:{name}", f"log:{session}:{name}", f"trace:{session}:{name}"]
            if (existed := self.__run("delete", keys, session, *names)) is not None:
                return bool(existed)

    def _read(self, key: Key, start: int) -> list[bytes] | None:
        lines: list[bytes] | None = self.__on_segment("read", key, int(start))
        return lines

    def _count(self, key: Key) -> int | None:
        count: int | None = self.__on_segment("count", key)
        return count

    def _exists(self, key: Key) -> bool:
        return self.__run("count", _keys_of(key), *key) is not None

    def _sessions(self) -> list[str]:
        return self.__names("session:", "sessions")

    def _segments(self, session: str) -> list[str]:
        return self.__names(f"session:{session}:", f"segments:{session}")

    def _holders(self, segment: str) -> list[str]:
        return self.__names(f"segment:{segment}:", f"holders:{segment}")

    def __on_segment(self, script: str, key: Key, *arguments: bytes | int | str) -> Any:
        answer = self.__run(script, _keys_of(key), *key, *arguments)
        if answer == _EVICTED:
            raise Corrupt(
                f"{self._location}/{key.session}/{key.segment}",
                1,
                "the log's key was evicted or deleted; Redis needs maxmemory-policy noeviction",
            )
        return answer

    def __names(self, start: str, *sets: str) -> list[str]:
        return list({name.decode() for name in self.__run("names", ["filled", *sets], start)})

    def __run(self, script: str, keys: Sequence[str], *arguments: bytes | int | str) -> Any:
        self.__cancel_lost_writes()
        if script not in _WRITES:
            return self.__send(script, keys, arguments)
        token = secrets.token_hex(8)
        try:
            return self.__send(script, [*keys, "cancelled"], [*arguments, token])
        except ConnectionError as error:
            self.__lost.add(token)
            if not self.__server.was_silent(error):  # or the caller would wait twice as long
                with contextlib.suppress(OSError):  # the next call tries again
                    self.__cancel_lost_writes()
            raise

    def __cancel_lost_writes(self) -> None:
        if tokens := list(self.__lost):
            try:
                self.__send("cancel", ["cancelled"], tokens)
            except ConnectionError:
                raise
            except OSError:
                return  # the server takes no writes for now, which must not hold up reads
            self.__lost.difference_update(tokens)

    def __send(self, script: str, keys: Sequence[str], arguments: Sequence[object]) -> Any:
        with self.__server.client():
            return self.__scripts[script]([f"{self.prefix}:{key}" for key in keys], arguments)


def _keys_of(key: Key) -> list[str]:
    """In the order of `_PRELUDE`."""
    session, segment = key
    own = [f"segments:{session}", f"holders:{segment}", f"log:{session}:{segment}"]
    return ["format", "sessions", "filled", *own]


def _condition(expected: int | None) -> int | str:
    return "" if expected is None else int(expected)
