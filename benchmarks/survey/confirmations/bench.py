"""What a confirmation is given: handles on the store, and a proxy in front of its server."""

import contextlib
import functools
import select
import socket
import socketserver
import threading
from urllib.parse import urlsplit

_BUFFER = 1 << 16


class Bench:
    def __init__(self, factory, directory, url, stack):
        self.directory, self._factory, self._url, self._stack = directory, factory, url, stack

    async def open(self, *arguments, through=None):
        url = {"url": through.url if through else self._url} if self._url else {}
        store = self._factory(self.directory, *arguments, **url)
        if isinstance(store, contextlib.AbstractContextManager):
            return self._stack.enter_context(store)
        if isinstance(store, contextlib.AbstractAsyncContextManager):
            return await self._stack.enter_async_context(store)
        return store

    def proxy(self):
        proxy = Proxy(self._url)
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        return proxy


class Proxy(socketserver.ThreadingTCPServer):
    """Passes bytes on, and can interfere once with the next request that holds some text."""

    daemon_threads = True

    def __init__(self, url):
        super().__init__(("127.0.0.1", 0), _Connection)
        parts = urlsplit(url)
        self.upstream = parts.hostname, parts.port
        self.url = url.replace(f":{parts.port}", f":{self.server_address[1]}")
        self._text = self._action = None

    def cut_at(self, text):
        """The request never arrives, and its connection is closed."""
        self._instead(text, lambda send: _hang_up())

    def lose_reply_to(self, text):
        """The server answers the request, and the client sees its connection closed."""

        def action(send):
            send()
            _hang_up()

        self._instead(text, action)

    def _instead(self, text, action):
        """Call `action(send)` in the proxy's thread, where `send()` returns the server's reply."""
        self._text, self._action = text, action

    def hold(self, text, meanwhile):
        """The request waits until `meanwhile()` has returned."""

        def action(send):
            meanwhile()
            return send()

        self._instead(text, action)

    def take_action(self, request):
        if self._text and self._text in request:
            self._text = None
            return self._action
        return None


def _hang_up():
    raise ConnectionAbortedError


class _Connection(socketserver.BaseRequestHandler):
    def handle(self):
        client = self.request
        with contextlib.suppress(OSError), socket.create_connection(self.server.upstream) as server:
            while True:
                [source, *_], _, _ = select.select([client, server], [], [])
                if not (data := source.recv(_BUFFER)):
                    return
                if source is server:
                    client.sendall(data)
                elif action := self.server.take_action(data):
                    client.sendall(action(functools.partial(_exchange, server, data)))
                else:
                    server.sendall(data)


def _exchange(server, request):
    server.sendall(request)
    return server.recv(_BUFFER)
