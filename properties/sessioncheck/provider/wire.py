"""A small HTTP server on loopback that starts and stops at once, and can cut an answer short."""

import contextlib
import gzip
import selectors
import socket
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from typing import Any


@dataclass(frozen=True)
class Response:
    status: int
    #: The events of a stream, or else the body in one piece.
    pieces: Sequence[bytes]
    streamed: bool = False
    cut: bool = False


Respond = Callable[[str, str, bytes], Response]


class Listener:
    """Answers with `respond(method, path, body)`, on a thread for each connection."""

    def __init__(self, respond: Respond) -> None:
        self._respond = respond
        self._socket = socket.create_server(("127.0.0.1", 0))
        self._socket.setblocking(False)
        self.port: int = self._socket.getsockname()[1]
        self._stop, self._stopped = socket.socketpair()
        self._connections: set[socket.socket] = set()
        self._thread = threading.Thread(target=self._accept, name="scripted model", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stop.send(b".")
        self._thread.join()
        for connection in self._connections.copy():
            _hang_up(connection)
        for each in (self._socket, self._stop, self._stopped):
            each.close()

    def _accept(self) -> None:
        with selectors.PollSelector() as selector:
            selector.register(self._socket, selectors.EVENT_READ)
            selector.register(self._stopped, selectors.EVENT_READ)
            while all(key.fileobj is self._socket for key, _ in selector.select()):
                try:
                    connection, _ = self._socket.accept()
                except (BlockingIOError, ConnectionError):
                    continue
                self._connections.add(connection)
                threading.Thread(target=self._serve, args=(connection,), daemon=True).start()

    def _serve(self, connection: socket.socket) -> None:
        try:
            # Clients are killed at any moment: that is what the checker is for.
            with contextlib.suppress(OSError):
                connection.setblocking(True)
                _Handler(connection, self._respond)
        finally:
            self._connections.discard(connection)
            _hang_up(connection)
            connection.close()


def _hang_up(connection: socket.socket) -> None:
    """Closing is not enough, since a forked process may hold a copy of the socket."""
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def __init__(self, connection: socket.socket, respond: Respond) -> None:
        self._respond = respond
        super().__init__(connection, ("127.0.0.1", 0), None)  # type: ignore[arg-type]

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def do_POST(self) -> None:
        self._write(self._respond(self.command, self.path, self._body()))

    do_GET = do_DELETE = do_POST

    def _body(self) -> bytes:
        if self.headers.get("Transfer-Encoding", "").lower() == "chunked":
            body = b""
            while size := int(self.rfile.readline().partition(b";")[0].strip() or b"-1", 16):
                body += self._read(size + 2 if size > 0 else 1)[:-2]
            self.rfile.readline()
        else:
            body = self._read(int(self.headers.get("Content-Length", 0)))
        return gzip.decompress(body) if self.headers.get("Content-Encoding") == "gzip" else body

    def _read(self, size: int) -> bytes:
        data = self.rfile.read(size)
        if len(data) < size:
            raise ConnectionError("the client went away in the middle of its request")
        return data

    def _write(self, response: Response) -> None:
        self.send_response_only(response.status)
        if response.streamed:
            self.send_header("Content-Type", "text/event-stream")
            self.send_header("Transfer-Encoding", "chunked")
            pieces = response.pieces
            sent = pieces[: (len(pieces) + 1) // 2] if response.cut else [*pieces, b""]
            data = b"".join(b"%x\r\n%b\r\n" % (len(piece), piece) for piece in sent)
        else:
            data = b"".join(response.pieces)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(data)))
            data = data[: len(data) // 2] if response.cut else data
        if response.status >= 400:
            # A client that tries again need not sleep first.
            self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(data)
        if response.cut:
            self.close_connection = True
