"""A suite's store as one test gets it: with that test's fixtures, and with its server running."""

import contextlib
import functools
import inspect
from typing import Any

import attrs
import pytest

from sessioncheck import contracts
from sessioncheck.core.errors import CannotCheck
from sessioncheck.engine import starting
from sessioncheck.engine.subject import Subject
from sessioncheck.search.replay import with_trace_waivers
from sessioncheck.spec import Contract
from sessioncheck.targets.loading import on_server
from sessioncheck.targets.target import Target
from sessioncheck.world import servers
from sessioncheck.world.throwaway import KINDS

#: The servers of this process, which its suites share.
_SERVERS = pytest.StashKey[dict[str, servers.Server]]()
_NOT_FIXTURES = ("url", "session_id")
_GIVEN_TO_AN_AGENT = ("model_url", "effect")


class SuiteStore:
    def __init__(self, contract: Contract, target: Target, server: Any, timeout: float) -> None:
        self._contract, self._target, self._timeout = contract, target, timeout
        given = 1 + len(contract.store.binding.factory_takes)
        self._wanted = _fixtures_of(target, given)
        self._wanted_by_previous = _fixtures_of(target.previous, given) if target.previous else []
        if contract.converses:
            self._wanted = [n for n in _fixtures_of(target, 2) if n not in _GIVEN_TO_AN_AGENT]
        is_a_server = server is None or (
            isinstance(server, str) and (server in KINDS or not server.isidentifier())
        )
        self._server: str | None = server if is_a_server else None
        self._url_fixture = None if is_a_server else getattr(server, "__name__", server)
        #: The names of all the fixtures that its tests need.
        self.fixtures = [
            *self._wanted,
            *self._wanted_by_previous,
            *filter(None, [self._url_fixture]),
        ]
        self._examined_with: list[Any] = []
        self._subject: Subject | None = None

    def subject(self, request: pytest.FixtureRequest) -> Subject:
        """Examines the store anew if a fixture has changed, or a test has left a thread behind."""
        values = {name: request.getfixturevalue(name) for name in self.fixtures}
        given = [*values.values(), starting.is_safe_to_fork()]
        is_current = all(a is b for a, b in zip(given, self._examined_with, strict=False))
        if self._subject is None or not is_current:
            subject = contracts.examine(
                self._contract, self._with(values, request.config), self._timeout
            )
            self._subject, self._examined_with = with_trace_waivers(subject, self._timeout), given
        return self._subject

    def _with(self, values: dict[str, Any], config: pytest.Config) -> Target:
        target = _with_fixtures(self._target, {n: values[n] for n in self._wanted})
        if target.previous:
            own = {n: values[n] for n in self._wanted_by_previous}
            target = attrs.evolve(target, previous=_with_fixtures(target.previous, own))
        server = values[self._url_fixture] if self._url_fixture else self._server
        if self._url_fixture and not isinstance(server, str):
            raise CannotCheck(f"the fixture {self._url_fixture} must give the server's URL as text")
        return on_server(target, _running(server, config)) if server else target


def _with_fixtures(target: Target, values: dict[str, Any]) -> Target:
    if not values:
        return target
    factory = functools.partial(target.factory, **values)
    # Neither the command nor a script could call it.
    return attrs.evolve(target, name=f"{target.name}<fixtures>", factory=factory, source=None)


def _running(named: str, config: pytest.Config) -> servers.Server:
    running = config.stash.setdefault(_SERVERS, {})
    if named not in running:
        cleanup = contextlib.ExitStack()
        config.add_cleanup(cleanup.close)
        running[named] = cleanup.enter_context(servers.running(named))
    return running[named]


def _fixtures_of(target: Target, given: int) -> list[str]:
    """The factory's parameters after those that the checker gives, if they have no default."""
    try:
        parameters = list(inspect.signature(target.factory).parameters.values())
    except (ValueError, TypeError):
        return []
    return [
        each.name
        for each in parameters[given:]
        if each.default is each.empty
        and each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)
        and each.name not in _NOT_FIXTURES
    ]
