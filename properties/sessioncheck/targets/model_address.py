"""Keeps an agent's clients on the scripted model, and away from any real provider.

An agent's module is imported once, and each case has a model of its own. So a client that is made
at import time is given a placeholder, and the agent's process turns that to the model of its case.
"""

import contextlib
import functools
import ipaddress
import os
import socket
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import urlsplit

from sessioncheck.provider.environment import environment
from sessioncheck.world.server_urls import LOOPBACK

_PROXIES = ("http_proxy", "https_proxy", "all_proxy")


@functools.cache
def _placeholder() -> socket.socket:
    """It is bound so that nothing else gets its port, and refuses every connection."""
    reserved = socket.socket()
    reserved.bind((LOOPBACK, 0))
    return reserved


@contextlib.contextmanager
def while_importing() -> Iterator[None]:
    """Meanwhile the clients' variables hold the placeholder and dummy keys."""
    changes = _variables(f"http://{LOOPBACK}:{_placeholder().getsockname()[1]}")
    before = {name: os.environ.get(name) for name in changes}
    _set(changes)
    try:
        yield
    finally:
        _set(before)


def confine(model_url: str, note_refusal: Callable[[str], None]) -> None:
    """For the rest of this process, Python's sockets reach only this machine's loopback."""
    _set(_variables(model_url))
    placeholder, model = _placeholder().getsockname(), (LOOPBACK, urlsplit(model_url).port)
    look_up = socket.getaddrinfo

    def check(host: str | bytes | None) -> None:
        name = os.fsdecode(host or "localhost")
        if not is_local(name):
            note_refusal(name)
            raise PermissionError(f"sessioncheck lets an agent reach only loopback, not {name}")

    def confined(connect: Callable[..., Any]) -> Callable[..., Any]:
        def connect_locally(self: socket.socket, address: Any) -> Any:
            if self.family in (socket.AF_INET, socket.AF_INET6):
                check(address[0])
            return connect(self, model if address == placeholder else address)

        return connect_locally

    def look_up_locally(host: Any, *arguments: Any, **options: Any) -> Any:
        check(host)
        return look_up(host, *arguments, **options)

    socket.getaddrinfo = look_up_locally
    for method in ("connect", "connect_ex"):
        setattr(socket.socket, method, confined(getattr(socket.socket, method)))


def is_local(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _variables(url: str) -> dict[str, str | None]:
    """A proxy on loopback would carry a request anywhere, so there is none."""
    proxies = dict.fromkeys([*_PROXIES, *map(str.upper, _PROXIES)])
    return {**proxies, **environment(url, os.environ)}


def _set(variables: dict[str, str | None]) -> None:
    for name, value in variables.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
