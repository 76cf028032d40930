"""Passes bytes between a store and its server, and breaks the connection when told to.

It needs no protocol. A request is what a client sends between two answers of the server.
"""

import contextlib
import functools
import re
import socket
import threading
from collections.abc import Callable, Sequence
from typing import TypeAlias

from sessioncheck.world.server_urls import LOOPBACK

#: A host and its port, or the path of a Unix socket.
Address: TypeAlias = tuple[str, int] | str

#: The kinds of call that a fault of the wire strikes, and the faults of the server itself.
REQUEST, SERVER = "request", "server"
RESTART, CRASH = "restart", "crash"
#: What can become of a request.
CUT, LOST_REPLY, HALF, LATE = "cut", "lost-reply", "half", "late"

_CHUNK = 2**20
_CONNECT_SECONDS = 10
# Only the verb, so that no data and no password can get into a report.
_REDIS_COMMAND = re.compile(rb"(?:^|(?<=\r\n))\*\d+\r\n\$\d+\r\n([A-Za-z_.]{2,20})\r\n")
_VERB = re.compile(
    rb"(?is)(?:^Q....|^|[\0-\x20;])"
    rb"(SELECT|INSERT|UPDATE|DELETE|BEGIN|COMMIT|ROLLBACK|CREATE|DROP|LOCK|"
    rb"SAVEPOINT|TRUNCATE|COPY|SHOW|SET|find|findAndModify|aggregate|GET|POST|PUT|PATCH)[\0\s;]"
)
_SQL = re.compile(rb"(?i)(?:^Q....|\0)\s*((?:SELECT|INSERT|UPDATE|DELETE|WITH)\s[^\0]*)")
#: How PostgreSQL ends an answer. The last byte says whether a transaction is open.
_READY_FOR_QUERY, _IN_A_TRANSACTION = b"Z\0\0\0\5", b"T"
#: A pool that a store keeps for a URL must never meet a later case's lane at that port.
_used_ports: set[int] = set()


class Listener:
    """Told of the traffic on a lane. This one lets it pass."""

    def request(self, link: "Link", start: bytes) -> str | None:
        """What is to become of a request. Until this returns, the request is held."""
        return None

    def reply(self, link: "Link") -> None:
        """The server has answered, or has closed the connection."""


class Lane:
    """All the connections of one handle, with a port for each of the server's addresses."""

    def __init__(self, addresses: Sequence[Address]) -> None:
        self.listener = Listener()
        self.links: list[Link] = []
        self.requests = self.bytes_sent = self.bytes_received = 0
        self._sockets = [_listen() for _ in addresses]
        self.ports: list[int] = [each.getsockname()[1] for each in self._sockets]
        for listening, address in zip(self._sockets, addresses, strict=True):
            _in_background(functools.partial(self._accept, listening, address))

    def close(self) -> None:
        for listening in self._sockets:
            _shut(listening)
            listening.close()
        for link in list(self.links):
            link.close()

    def _accept(self, listening: socket.socket, address: Address) -> None:
        while True:
            client, _ = listening.accept()
            try:
                server = connect(address, _CONNECT_SECONDS)
            except OSError:
                client.close()
            else:
                Link(self, client, server)


class Link:
    """One connection, with a thread for each direction."""

    def __init__(self, lane: Lane, client: socket.socket, server: socket.socket) -> None:
        #: How many requests it has carried.
        self.requests = 0
        #: Set to deliver a late request, and once the server has closed its side.
        self.may_deliver, self.has_ended = threading.Event(), threading.Event()
        #: Whether the server is known to have a transaction open on it.
        self.is_in_a_transaction = False
        self._lane, self._client, self._server = lane, client, server
        self._awaits_reply = False
        self._fate: str | None = None
        for each in (client, server):
            each.settimeout(None)
            if each.family != socket.AF_UNIX:
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        lane.links.append(self)
        self._sender = _in_background(self._pass_requests)
        _in_background(self._pass_replies)

    def close(self) -> None:
        _shut(self._client)
        _shut(self._server)
        self.may_deliver.set()

    def _pass_requests(self) -> None:
        was_greeting = False
        try:
            while chunk := self._client.recv(_CHUNK):
                # Redis clients introduce themselves in several sends, without waiting. How many
                # requests that made would depend on how soon the server answers.
                is_greeting = command_in(chunk) == "CLIENT"
                is_new = not self._awaits_reply and not (is_greeting and was_greeting)
                self._awaits_reply, was_greeting = True, is_greeting
                if is_new:
                    self.requests += 1
                    self._lane.requests += 1
                    self._fate = self._lane.listener.request(self, chunk)
                if self._fate in (CUT, HALF, LATE):
                    return self._break(chunk)
                self._lane.bytes_sent += len(chunk)
                self._server.sendall(chunk)
        finally:
            # Only this half, so that the server gets through what it has, and then closes.
            _shut(self._server, socket.SHUT_WR)

    def _break(self, chunk: bytes) -> None:
        if self._fate == HALF:
            self._server.sendall(chunk[: len(chunk) // 2])
        _shut(self._client)
        if self._fate == LATE:
            self.may_deliver.wait()
            self._server.sendall(chunk)

    def _pass_replies(self) -> None:
        try:
            while chunk := self._server.recv(_CHUNK):
                if self._fate:
                    _shut(self._client)
                    continue
                self._awaits_reply = False
                if chunk.endswith(_READY_FOR_QUERY, 0, -1):
                    self.is_in_a_transaction = chunk.endswith(_IN_A_TRANSACTION)
                self._lane.bytes_received += len(chunk)
                self._lane.listener.reply(self)
                self._client.sendall(chunk)
        finally:
            self.is_in_a_transaction = False
            self.close()
            self._lane.listener.reply(self)
            self.has_ended.set()
            self._sender.join()
            self._client.close()
            self._server.close()
            self._lane.links.remove(self)


def connect(address: Address, seconds: float) -> socket.socket:
    if not isinstance(address, str):
        return socket.create_connection(address, seconds)
    with contextlib.ExitStack() as on_failure:
        connection = on_failure.enter_context(socket.socket(socket.AF_UNIX))
        connection.settimeout(seconds)
        connection.connect(address)
        on_failure.pop_all()
    return connection


def command_in(request: bytes) -> str:
    """The names of its commands, where they can be read."""
    start = request[:4096]
    names = _REDIS_COMMAND.findall(start) or _VERB.findall(start)[:1]
    return " ".join(dict.fromkeys(name.decode().upper() for name in names))[:60]


def statement_in(request: bytes) -> str:
    """Its SQL, or its Redis command with the key. For any other, only what `command_in` gives."""
    if (found := _SQL.search(request[:4096])) and not request.startswith(b"*"):
        return found[1].decode(errors="replace")
    command, words = command_in(request), request[:4096].split(b"\r\n")
    has_key = request.startswith(b"*") and len(words) > 5 and command.isalpha()
    is_safe = has_key and not command.startswith(("AUTH", "HELLO", "EVAL", "SCRIPT", "CLIENT"))
    return f"{command} {words[4].decode(errors='replace')}" if is_safe else command


def _listen() -> socket.socket:
    with contextlib.ExitStack() as passed_over:
        while True:
            listener = socket.create_server((LOOPBACK, 0))
            if (port := listener.getsockname()[1]) not in _used_ports:
                _used_ports.add(port)
                return listener
            passed_over.enter_context(listener)


def _in_background(work: Callable[[], None]) -> threading.Thread:
    def run() -> None:
        with contextlib.suppress(OSError):  # either side may hang up at any moment
            work()

    thread = threading.Thread(target=run, name="sessioncheck relay", daemon=True)
    thread.start()
    return thread


def _shut(connection: socket.socket, how: int = socket.SHUT_RDWR) -> None:
    """Unlike closing, this wakes a thread that reads, and reaches the copies in forks."""
    with contextlib.suppress(OSError):
        connection.shutdown(how)
