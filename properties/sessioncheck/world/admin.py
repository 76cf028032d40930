"""Enough of Redis's and PostgreSQL's protocols to configure a throwaway server with no library."""

import contextlib
import socket
import struct
from collections.abc import Iterator
from typing import BinaryIO

from sessioncheck.core.errors import CannotCheck
from sessioncheck.world.server_urls import LOOPBACK

_SECONDS = 60
_PROTOCOL_3 = 3 << 16


def tell_redis(port: int, *commands: str) -> None:
    """Each must be one that is answered with OK."""
    with _connected("redis", port) as (connection, answers):
        for command in commands:
            connection.sendall(f"{command}\r\n".encode())
            if not (answer := answers.readline()).startswith(b"+OK"):
                raise OSError(f"{command}: {answer.decode(errors='replace').strip()}")


def ask_postgres(port: int, *statements: str) -> str:
    """The last value that they give, on a new connection. Each gives one column at most."""
    with _connected("postgres", port) as (connection, answers):
        login = struct.pack("!i", _PROTOCOL_3) + b"user\0postgres\0\0"
        queries = [(b"Q", statement.encode() + b"\0") for statement in statements]
        value = ""
        for kind, body in [(b"", login), *queries]:
            connection.sendall(kind + struct.pack("!i", len(body) + 4) + body)
            value = _until_ready(answers)
        connection.sendall(b"X\0\0\0\4")
        return value


def _until_ready(answers: BinaryIO) -> str:
    value = b""
    while len(head := answers.read(5)) == 5:
        kind, length = struct.unpack("!ci", head)
        body = answers.read(length - 4)
        if kind == b"E":
            raise OSError(body.replace(b"\0", b" ").decode(errors="replace"))
        if kind == b"D":
            value = body[6:]  # after the number of columns, and the length of the first
        if kind == b"Z":
            return value.decode()
    raise OSError("it closed the connection")


@contextlib.contextmanager
def _connected(kind: str, port: int) -> Iterator[tuple[socket.socket, BinaryIO]]:
    try:
        with (
            socket.create_connection((LOOPBACK, port), _SECONDS) as connection,
            connection.makefile("rb") as answers,
        ):
            yield connection, answers
    except OSError as error:
        raise CannotCheck(f"cannot configure the throwaway {kind}: {error}") from None
