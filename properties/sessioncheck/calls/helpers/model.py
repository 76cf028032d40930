"""A tiny scripted model, and the service behind an agent's effects."""

import http.client
import json
import os
import re
import secrets
import signal
import threading
from collections.abc import Callable, Sequence
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from sessioncheck.calls.helpers.pausing import Overlap


class Model(ThreadingHTTPServer):
    """A model on loopback. To `ask1zq` it makes the calls listed for that, and answers `ans1zq`.

    It notes the `requests` that it gets, and the `effects` that the agent's tools have.
    """

    def __init__(self, spell: Callable[..., Any], calls: dict[str, Any], fault: Any = None) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.spell, self.calls, self.fault = spell, calls, fault
        self.requests: list[str] = []
        self.effects: list[tuple[str, Any]] = []
        self.refusals: list[str] = []

    def start(self) -> None:
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def effect(self, what: Any, key: Any = None) -> None:
        """What a tool calls in place of an outside service."""
        connection = http.client.HTTPConnection("127.0.0.1", self.server_port)
        connection.request("POST", "/effect", json.dumps([what, key], sort_keys=True, default=str))
        if (status := connection.getresponse().status) != 200:
            raise (TimeoutError if status == 504 else ConnectionRefusedError)("the effect failed")

    def on_effect(self, body: str) -> tuple[int, Any]:
        def carry_out() -> None:
            what, key = json.loads(body)
            self.effects.append((json.dumps(what), key))

        if self.fault:
            return self.fault.status_of("effect", carry_out), {}
        carry_out()
        return 200, {}

    def on_request(self, body: str) -> tuple[int, Any]:
        ids = re.findall(r"call_arg\w+", body)
        self.requests.append(re.sub(r"call_arg\w+", "call", body))
        problems = [f"{id} needs one call and one result" for id in ids if ids.count(id) != 2]
        if problems or len(self.requests) > 200:
            self.refusals.append(problems[0] if problems else "the agent keeps asking")
            return 400, {"error": {"message": self.refusals[-1]}}
        if self.fault and (status := self.fault.status_of("model", lambda: None)) != 200:
            return status, {"error": {"message": "the model fails"}}
        *_, asked, since = ["", "", *re.split(r"(ask\d+zq): please", body)]
        rounds = self.calls.get(asked, ())
        unmade = ([(word, *each[word]) for word in each if word not in since] for each in rounds)
        due = next(filter(None, unmade), [])
        calls = [(f"call_{word}{secrets.token_hex(6)}", *call) for word, *call in due]
        text = None if calls else f"Here is answer {asked.replace('ask', 'ans')}."
        return 200, self.spell(text, calls)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        model: Any = self.server
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        status, answer = (model.on_effect if self.path == "/effect" else model.on_request)(body)
        if status:
            is_stream = isinstance(answer, str)
            data = (answer if is_stream else json.dumps(answer)).encode()
            self.send_response_only(status)
            self.send_header(
                "Content-Type", "text/event-stream" if is_stream else "application/json"
            )
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)


class TurnFault(Overlap):
    """Strikes a request to the `model` or an `effect`, or with `any`, pauses at either."""

    def __init__(self, call: str, error: str, *, nth: int) -> None:
        super().__init__(seconds=1)
        self.call, self.error, self.nth = call, error, nth

    def status_of(self, call: str, carry_out: Callable[[], None]) -> int:
        """Zero if the connection is to be cut. A client tries three times, so an `error` lasts."""
        is_meant = self.call in (call, "any") and self.is_on.value
        is_due = is_meant and self.is_due()
        if is_meant and self.error == "error" and 0 <= self.count.value - self.nth < 3:
            return 500
        error = self.error if is_due else ""
        if error == "pause":
            self.pause()
        if error not in ("kill-before", "refused"):
            carry_out()
        if error.startswith("kill"):
            os.kill(self.victim, signal.SIGKILL)
            return 0
        if error == "caller-cancels":
            os.kill(self.victim, signal.SIGUSR1)
            while call == "model" and self.is_on.value and self.seconds > 0:
                threading.Event().wait(0.01)
                self.seconds -= 0.01
        return {"cut": 0, "error-once": 500, "refused": 503, "lost-reply": 504}.get(error, 200)


def words_changed(request: str, usual: Sequence[str]) -> list[tuple[str, str]]:
    """Each word of two `usual` requests with the request's own, unless it varies anyway."""
    words = (re.findall(r'[^\s"]+', f"{each} (end)") for each in (*usual, request))
    return [(one, word) for one, other, word in zip(*words, strict=False) if one == other != word]
