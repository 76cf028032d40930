"""Reads a server's URL or DSN as its clients do, and writes it anew with the relay in its place.

No error from here quotes the text, since a password that is spelled wrongly could be any of it.
"""

import contextlib
import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple, Self
from urllib.parse import quote, unquote, unquote_plus

import attrs

LOOPBACK = "127.0.0.1"

_SECRET = re.compile(r"(?i)pass(word|wd|phrase)?$|pwd$|secret|token|(api|client|server)_?key")
_SCHEME = re.compile(r"([A-Za-z][\w+.-]*)://(.*)", re.S)
_AFTER_THE_USER = re.compile(r"([^/?]*)([^?]*)(?:\?(.*))?", re.S)
_HOST = re.compile(r"(?:\[([^\]]+)\]|([\w.%~-]*))(?::(\d*))?")
_KEYWORD = re.compile(r"\s*(\w+)\s*=\s*(?:'((?:\\.|[^'\\])*)'|(?!')((?:\\.|[^\s\\])*))\s*", re.S)
# Where the user and password end. Only `urllib`, and so redis-py, stops at a `#`.
_AS_URLLIB = re.compile(r"[^/?#]*@")
_AS_LIBPQ = re.compile(r"[^@/]*@(?:[^/?]*@)?")
_AS_SQLALCHEMY = re.compile(r"[^:/]*(?::[^@]*)?@")
_REDIS = ("redis", "rediss", "valkey", "valkeys", "unix")
_HTTP = ("http", "https")


class Host(NamedTuple):
    """Either part is empty where it is left to a default."""

    name: str
    port: str


class Option(NamedTuple):
    name: str
    value: str
    #: The whole of it, as it was written.
    spelled: str


@attrs.frozen(repr=False)
class ServerUrl:
    #: Empty for libpq's `key=value` form, which has only options.
    scheme: str = ""
    #: These two are as they were written.
    user: str = ""
    password: str | None = None
    hosts: tuple[Host, ...] = ()
    path: str = ""
    options: tuple[Option, ...] = ()

    @property
    def dialect(self) -> str:
        return self.scheme.lower().partition("+")[0]

    @property
    def is_postgres(self) -> bool:
        return self.dialect in ("", "postgres", "postgresql", "cockroachdb")

    @property
    def is_redis(self) -> bool:
        return self.dialect in _REDIS

    @property
    def is_http(self) -> bool:
        return self.dialect in _HTTP

    def values(self, name: str) -> list[str]:
        return [option.value for option in self.options if option.name == name]

    def secrets(self) -> set[str]:
        """Each as it was written, and as it is meant."""
        in_front = self._token() or self.password or ""
        found = {in_front, unquote(in_front)}
        for name, value, spelled in self.options:
            if _SECRET.search(name):
                written = spelled.partition("=")[2].strip().strip("'")
                found |= {value, written, unquote_plus(written)}
        return found - {""}

    def without(self, names: Collection[str]) -> Self:
        return attrs.evolve(self, options=tuple(o for o in self.options if o.name not in names))

    def without_secrets(self) -> Self:
        public = self.without([o.name for o in self.options if _SECRET.search(o.name)])
        return attrs.evolve(public, user="" if self._token() else self.user, password=None)

    def with_option(self, name: str, value: str) -> Self:
        if self.scheme:
            spelled = quote(value, safe=",")
        elif re.fullmatch(r"[\w.,]+", value):
            spelled = value
        else:
            spelled = "'" + re.sub(r"['\\]", r"\\\g<0>", value) + "'"
        return attrs.evolve(self, options=(*self.options, Option(name, value, f"{name}={spelled}")))

    def with_password(self, password: str) -> Self:
        if not self.scheme:
            return self.with_option("password", password)
        return attrs.evolve(self, password=quote(password, safe=""))

    def on_loopback(self, ports: Sequence[int]) -> Self:
        """With these in place of all that it says of hosts and ports."""
        hosts = tuple(Host(LOOPBACK, str(port)) for port in ports)
        url = self if self.is_http else self.without(["host", "hostaddr", "port", "unix_socket"])
        if self.dialect == "unix":
            return attrs.evolve(url, scheme="redis", hosts=hosts, path="")
        if self.scheme and (len(hosts) == 1 or not self.is_postgres):
            return attrs.evolve(url, hosts=hosts)
        # Of the ways to list hosts, libpq, SQLAlchemy and asyncpg have only this in common.
        names, numbers = map(",".join, zip(*hosts, strict=True))
        return attrs.evolve(url, hosts=()).with_option("host", names).with_option("port", numbers)

    def text(self) -> str:
        options = [option.spelled for option in self.options]
        if not self.scheme:
            return " ".join(options)
        user = self.user if self.password is None else f"{self.user}:{self.password}"
        # Some clients take these as they are, and all take them encoded.
        user = re.sub(r"[@/?#\[\]]", lambda found: quote(found[0], safe=""), user)
        authority = ",".join(map(_spelled, self.hosts))
        if user:
            authority = f"{user}@{authority}"
        query = "?" + "&".join(options) if options else ""
        return f"{self.scheme}://{authority}{self.path}{query}"

    def _token(self) -> str:
        return self.user if self.is_http and not self.password else ""


def parse(text: str) -> ServerUrl:
    """Raises `ValueError`."""
    if not (found := _SCHEME.fullmatch(text)):
        return ServerUrl(options=tuple(_keywords(text)))
    url, rest = ServerUrl(found[1]), found[2]
    if url.is_redis or url.is_http:
        readings = [_AS_URLLIB]
    elif "+" in url.scheme:
        readings = [_AS_SQLALCHEMY, _AS_LIBPQ]
    else:
        readings = [_AS_LIBPQ, _AS_SQLALCHEMY]
    for reading in readings:
        user = reading.match(rest)
        with contextlib.suppress(ValueError):
            return _filled(url, rest, user.end() if user else 0)
    raise ValueError(
        "its host, port or options cannot be read; percent-encode any / ? # @ or & in a password"
    )


def host_in(text: str) -> Host:
    """From `name:port`. Raises `ValueError`."""
    if not (found := _HOST.fullmatch(text)):
        raise ValueError("one of its hosts cannot be read")
    return Host(unquote(found[1] or found[2]), found[3] or "")


def _filled(url: ServerUrl, rest: str, start: int) -> ServerUrl:
    user, colon, password = rest[:start].removesuffix("@").partition(":")
    [(hosts, path, query), *_] = _AFTER_THE_USER.findall(rest[start:])
    # libpq leaves a plus as it is.
    decode = unquote if url.is_postgres and "+" not in url.scheme else unquote_plus
    options: list[Option] = []
    for spelled in filter(None, query.split("&")):
        name, equals, value = spelled.partition("=")
        if not equals and ("@" in name or (options and _SECRET.search(options[-1].name))):
            raise ValueError("the rest of a password")
        options.append(Option(decode(name), decode(value), spelled))
    if "@" in path and not start and not url.is_http and url.dialect != "unix":
        raise ValueError("the rest of a password")
    return attrs.evolve(
        url,
        user=user,
        password=password if colon else None,
        hosts=tuple(map(host_in, hosts.split(","))) if hosts else (),
        path=path,
        options=tuple(options),
    )


def _keywords(text: str) -> Iterator[Option]:
    position = 0
    while found := _KEYWORD.match(text, position):
        value = re.sub(r"\\(.)", r"\1", found[2] or found[3] or "", flags=re.S)
        # An empty one needs its quotes once another follows it.
        yield Option(found[1], value, found[0].strip() if value else f"{found[1]}=''")
        position = found.end()
    if not text or position < len(text):
        raise ValueError("it is neither redis, postgres nor a URL, a key=value DSN or env:NAME")


def _spelled(host: Host) -> str:
    name = f"[{host.name}]" if ":" in host.name else quote(host.name, safe="")
    return f"{name}:{host.port}" if host.port else name
