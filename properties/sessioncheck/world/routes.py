"""Where a server's URL leads, and the URL that leads there through the relay."""

from collections.abc import Sequence
from typing import Self
from urllib.parse import unquote

import attrs

from sessioncheck.world import libpq
from sessioncheck.world.relay import Address
from sessioncheck.world.server_urls import LOOPBACK, Host, ServerUrl

_PORTS = {"redis": 6379, "rediss": 6379, "valkey": 6379, "valkeys": 6379}
_PORTS |= {"mysql": 3306, "mariadb": 3306, "mongodb": 27017, "http": 80, "https": 443}
#: Where the builds of libpq look for a server when no host is named.
_SOCKET_FOLDERS = ("/var/run/postgresql", "/tmp")


@attrs.frozen(repr=False)
class Route:
    url: ServerUrl
    #: In the order in which a client tries them. Each has its password in `.pgpass`, if any: a
    #: client would look that up under the relay's host and port, and find nothing.
    addresses: dict[Address, str | None]
    secrets: frozenset[str]
    #: libpq prefers `hostaddr` to `host`, even one that comes from the environment.
    has_hostaddr: bool = False

    def only(self, addresses: Sequence[Address]) -> Self:
        return attrs.evolve(self, addresses={each: self.addresses[each] for each in addresses})

    def through(self, ports: Sequence[int]) -> str:
        """There is a port on loopback for each address."""
        url = self.url.on_loopback(ports)
        if self.has_hostaddr:
            url = url.with_option("hostaddr", ",".join([LOOPBACK] * len(ports)))
        if self.url.is_postgres and all(isinstance(each, str) for each in self.addresses):
            # libpq ignores this on a Unix socket, and would not on the relay's port.
            url = url.without(["sslmode"])
        if password := next(filter(None, self.addresses.values()), None):
            url = url.with_password(password)
        return url.text()


def route_of(url: ServerUrl) -> Route:
    """Raises `ValueError`."""
    if url.is_postgres:
        return _to_postgres(url)
    if url.scheme.lower().endswith("+srv"):
        raise ValueError("it leaves its hosts to DNS: name one, with its port")
    return Route(url, dict.fromkeys(_addresses(url)), frozenset(url.secrets()))


def _to_postgres(url: ServerUrl) -> Route:
    settings = libpq.settings(url)
    addresses: dict[Address, str | None] = {}
    for host, known_as in libpq.hosts(settings):
        port, password = _number(host.port), None
        if "password" not in settings:
            password = libpq.password_on_file(settings, known_as, host.port)
        for name in [host.name] if host.name else _SOCKET_FOLDERS:
            if name.startswith("@"):  # Linux's abstract namespace
                name = "\0" + name[1:]
            address = f"{name}/.s.PGSQL.{port}" if name[0] in "/\0" else (name, port)
            addresses[address] = password
    secrets = filter(None, [*url.secrets(), settings.get("password"), *addresses.values()])
    return Route(url, addresses, frozenset(secrets), "hostaddr" in settings)


def _addresses(url: ServerUrl) -> list[Address]:
    if url.dialect == "unix":
        return [unquote(url.path)]
    if sockets := url.values("unix_socket"):
        return [sockets[-1]]
    found: list[Address] = []
    for host in url.hosts or [Host("", "")]:
        names, ports = [host.name], [host.port]
        if url.is_redis:  # redis-py turns to the query for what is missing
            names, ports = names + url.values("host"), ports + url.values("port")
        elif not url.is_http:  # SQLAlchemy lets the query win
            names, ports = url.values("host") + names, url.values("port") + ports
        name = next(filter(None, names), "localhost")
        port = next(filter(None, ports), None) or _PORTS.get(url.dialect)
        if name.startswith("/"):
            found.append(name)
        elif port:
            found.append((name, _number(str(port))))
        else:
            raise ValueError(f"it names no port, and {url.dialect} has no usual one")
    return found


def _number(port: str) -> int:
    if not (port.isdecimal() and 0 < int(port) < 2**16):
        raise ValueError("its port is no number from 1 to 65535")
    return int(port)
