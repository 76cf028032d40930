"""The server that a store talks to: the user's own, or a throwaway one."""

import contextlib
import os
from collections.abc import Iterator, Sequence

import attrs

from sessioncheck.core.errors import CannotCheck, keep_secret
from sessioncheck.world import relay, server_urls
from sessioncheck.world.relay import Address
from sessioncheck.world.routes import Route, route_of
from sessioncheck.world.throwaway import KINDS, Throwaway, started

FROM_THE_ENVIRONMENT = "env:"
_CONNECT_SECONDS = 5


def _route_of(server: "Server") -> Route:
    try:
        return route_of(server_urls.parse(server.url))
    except ValueError as error:
        where = f" in {server.variable}" if server.variable else ""
        raise CannotCheck(f"cannot use the server{where}: {error}") from None


@attrs.frozen(eq=False)
class Server:
    """Raises `CannotCheck` unless the URL says where it is."""

    url: str = attrs.field(repr=False)
    #: Only a server that the checker has started is ever restarted or reconfigured.
    throwaway: Throwaway | None = None
    #: The environment variable that the URL came from.
    variable: str | None = None
    _route: Route = attrs.field(default=attrs.Factory(_route_of, takes_self=True), repr=False)

    def __attrs_post_init__(self) -> None:
        public = self._route.url.without_secrets().text()
        # One that is a word of the rest of the URL, as in postgres:postgres, is no secret.
        keep_secret(secret for secret in self._route.secrets if secret not in public)

    def __reduce__(self) -> tuple[type["Server"], tuple[object, ...]]:
        """Through `__init__`, so that a clean interpreter learns of the secrets too."""
        return Server, (self.url, self.throwaway, self.variable, self._route)

    @property
    def name(self) -> str:
        """As `--server` takes it, but for any password."""
        if self.throwaway:
            return self.throwaway.kind
        if self.variable:
            return FROM_THE_ENVIRONMENT + self.variable
        return self._route.url.without_secrets().text()

    @property
    def addresses(self) -> list[Address]:
        return list(self._route.addresses)

    def url_through(self, ports: Sequence[int]) -> str:
        """The relay has a port for each of the addresses."""
        return self._route.through(ports)

    def check(self) -> list[Address]:
        """The addresses that answer. Raises `CannotCheck` if none does."""
        answering, causes = [], []
        for address in self.addresses:
            try:
                relay.connect(address, _CONNECT_SECONDS).close()
                answering.append(address)
            except (OSError, ValueError) as error:  # the second is for a name that no host can have
                where = f" at {address}" if isinstance(address, str) else ""
                causes.append(f"{getattr(error, 'strerror', None) or error}{where}")
        if not answering:
            cause = "; ".join(dict.fromkeys(causes))
            raise CannotCheck(f"cannot reach the server {self.name}: {cause}")
        return answering


@contextlib.contextmanager
def running(named: str) -> Iterator[Server]:
    """The server that `--server` names, or a new one of that kind. Raises `CannotCheck`."""
    variable = None
    if named.startswith(FROM_THE_ENVIRONMENT):
        variable = named.removeprefix(FROM_THE_ENVIRONMENT)
        if not variable.isidentifier():  # it may be the URL itself, from `env:$NAME`
            raise CannotCheck("env: takes the name of an environment variable, with no $")
        if not (named := os.environ.get(variable, "").strip()):
            raise CannotCheck(f"the environment variable {variable} must hold the server's URL")
    if named in KINDS:
        with started(KINDS[named]) as throwaway:
            yield Server(throwaway.url, throwaway)
    else:
        server = Server(named, variable=variable)
        # The relay's port for a host that is down would answer, and so keep a client from the next.
        yield attrs.evolve(server, route=server._route.only(server.check()))
