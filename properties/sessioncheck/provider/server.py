"""The scripted model: reads a request in its dialect, and writes what the script replies."""

import json
import os
from collections.abc import Callable, Sequence
from typing import Self
from urllib.parse import unquote, urlsplit

from sessioncheck.provider import script
from sessioncheck.provider.dialects.anthropic import Anthropic
from sessioncheck.provider.dialects.chat import Chat
from sessioncheck.provider.dialects.dialect import Dialect, size_of
from sessioncheck.provider.dialects.gemini import Gemini
from sessioncheck.provider.dialects.responses import Responses
from sessioncheck.provider.environment import environment
from sessioncheck.provider.request import Json, Request, Trouble
from sessioncheck.provider.wire import Listener, Response


class ScriptedModel:
    """Serves while it is entered, and calls no tools but `tools`.

    `watch` sees each request before it is answered, on the thread of its connection. It may block,
    or return a `Trouble`. If it raises, the client gets a 500, and leaving the model raises that.
    """

    def __init__(
        self,
        tools: Sequence[str] = (),
        *,
        watch: Callable[[Request], Trouble | None] | None = None,
    ) -> None:
        self._tools = frozenset(tools)
        self._watch = watch
        self._dialects: list[Dialect] = [Chat(), Responses(), Anthropic(), Gemini()]
        self._listener: Listener | None = None
        self._errors: list[Exception] = []
        #: Every request for a reply, in order of arrival, with those refused or in trouble.
        self.requests: list[Request] = []
        #: What was asked for and is not served, such as "POST /v1/audio/speech".
        self.unserved: list[str] = []

    def __enter__(self) -> Self:
        self._listener = Listener(self._respond)
        return self

    def __exit__(self, *_: object) -> None:
        if self._listener is not None:
            self._listener.close()
            self._listener = None
        if self._errors:
            raise self._errors[0]

    @property
    def url(self) -> str:
        """A base URL for any provider's client."""
        if self._listener is None:
            raise RuntimeError("the scripted model has a URL only inside its `with` block")
        return f"http://127.0.0.1:{self._listener.port}"

    def environment(self) -> dict[str, str]:
        """The variables to set before an agent is imported, on top of this process's."""
        return environment(self.url, os.environ)

    def _respond(self, method: str, target: str, data: bytes) -> Response:
        path = unquote(urlsplit(target).path).rstrip("/")
        for dialect in self._dialects:
            if method == "POST" and path.endswith((*dialect.paths, *dialect.counting_paths)):
                try:
                    return self._answer(dialect, path, data)
                except Exception as error:
                    self._errors.append(error)
                    return _error(dialect, 500, f"The scripted model failed: {error!r}")
        self.unserved.append(f"{method} {path}")
        return _error(Chat(), 404, f"The scripted model does not serve {method} {path}.")

    def _answer(self, dialect: Dialect, path: str, data: bytes) -> Response:
        body: Json = {}
        try:
            body = json.loads(data)
            if path.endswith(dialect.counting_paths):
                return _json(200, dialect.count(size_of(body)))
            request = dialect.read(path, body)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            # The body is the agent's, and any part of it may be missing or of the wrong type.
            request = Request(dialect.name, refusal=f"The request is malformed: {error!r}.")
        else:
            request = script.answered(request, self._tools)
        self.requests.append(request)
        trouble = self._watch(request) if self._watch else None
        if trouble and trouble.status:
            return _error(dialect, trouble.status, "sessioncheck made this request fail.")
        if request.reply is None:
            return _error(dialect, 400, request.refusal or "")
        whole = dialect.write(request, request.reply, body)
        pieces = list(dialect.stream(whole, body)) if request.streamed else [_encoded(whole)]
        return Response(200, pieces, request.streamed, cut=trouble is not None)


def _encoded(value: Json) -> bytes:
    return json.dumps(value).encode()


def _json(status: int, value: Json) -> Response:
    return Response(status, [_encoded(value)])


def _error(dialect: Dialect, status: int, message: str) -> Response:
    return _json(status, dialect.error(status, message))
