"""Faults between a store and its server."""

import contextlib
import os
import signal
import socket
import threading
import urllib.parse
from pathlib import Path

from sessioncheck.calls.helpers.fault import Fault


class Relay(Fault):
    """Its `url` leads to the server, and it breaks the connection at one request.

    That request is `cut` off, arrives in `half`, arrives `late`, or has a `lost-reply`. With
    `kill-before` or `kill-after`, the process `victim` dies before or after it arrives.
    """

    def __init__(self, url: str, fate: str) -> None:
        super().__init__()
        parts, self.fate = urllib.parse.urlsplit(url), fate
        usual = 5432 if parts.scheme.startswith("postgres") else 6379
        self.server = parts.hostname, parts.port or usual
        self.listener = socket.create_server(("127.0.0.1", 0))
        user, at, _ = parts.netloc.rpartition("@")
        here = f"{user}{at}127.0.0.1:{self.listener.getsockname()[1]}"
        self.url = parts._replace(netloc=here).geturl()
        self.may_arrive, self.has_ended = threading.Event(), threading.Event()

    def prepare(self, directory: Path) -> None:
        threading.Thread(target=self.accept, daemon=True).start()

    def deliver(self) -> None:
        """Lets a late request arrive now, and waits for the server to be done with it."""
        self.may_arrive.set()
        self.has_ended.wait(1 if self.has_struck() else 0)

    def accept(self) -> None:
        while True:
            client = self.listener.accept()[0]
            try:
                server = socket.create_connection(self.server)
            except OSError:
                client.close()
                continue
            link = client, server, threading.Event()
            for work in (self.pass_requests, self.pass_replies):
                threading.Thread(target=work, args=link, daemon=True).start()

    def pass_requests(
        self, client: socket.socket, server: socket.socket, is_struck: threading.Event
    ) -> None:
        with contextlib.suppress(OSError):
            while request := client.recv(2**20):
                if self.is_due():
                    is_struck.set()
                    if self.fate.startswith("kill"):
                        os.kill(self.victim, signal.SIGKILL)
                    if self.fate not in ("lost-reply", "kill-after"):
                        client.shutdown(socket.SHUT_RDWR)
                        self.may_arrive.wait(0.2 if self.fate == "late" else 0)
                        size = {"late": len(request), "half": len(request) // 2}.get(self.fate, 0)
                        server.sendall(request[:size])
                        break
                server.sendall(request)
        with contextlib.suppress(OSError):
            server.shutdown(socket.SHUT_WR)

    def pass_replies(
        self, client: socket.socket, server: socket.socket, is_struck: threading.Event
    ) -> None:
        with contextlib.suppress(OSError):
            while (reply := server.recv(2**20)) and not is_struck.is_set():
                client.sendall(reply)
        with contextlib.suppress(OSError):
            client.shutdown(socket.SHUT_RDWR)
        with contextlib.suppress(OSError):
            while server.recv(2**20):
                pass
        if is_struck.is_set():
            self.has_ended.set()
