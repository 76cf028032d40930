"""The scripted model's server, and the environment that leads to it."""

import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from sessioncheck.provider import ScriptedModel, Trouble
from sessioncheck.provider.environment import environment

PATHS = ["/chat/completions", "/responses", "/v1/messages", "/v1beta/models/x:generateContent"]


def chat(text):
    return json.dumps({"messages": [{"role": "user", "content": text}]}).encode()


def post(url, body, path=PATHS[0]):
    connection = HTTPConnection(urlsplit(url).netloc, timeout=20)
    try:
        connection.request("POST", path, body)
        response = connection.getresponse()
        return response.status, json.load(response)
    finally:
        connection.close()


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize(
    "body", [b"{", b"[]", b"{}", b'{"messages": [1], "input": [1], "contents": [1]}']
)
def test_a_malformed_request_is_refused(path, body):
    with ScriptedModel() as model:
        status, answer = post(model.url, body, path)
    assert (status, answer["error"]["message"]) == (400, model.requests[0].refusal)


def test_what_is_not_served_is_noted():
    with ScriptedModel() as model:
        assert post(model.url, b"{}", "/v1/audio/speech")[0] == 404
    assert (model.requests, model.unserved) == ([], ["POST /v1/audio/speech"])


def test_a_body_may_come_in_chunks():
    with ScriptedModel() as model:
        assert post(model.url, iter([chat("Hello.")[:9], chat("Hello.")[9:]]))[0] == 200


def test_half_a_request_is_none():
    with ScriptedModel() as model, socket.socket() as client:
        client.connect(("127.0.0.1", urlsplit(model.url).port))
        client.sendall(b"POST /responses HTTP/1.1\r\nContent-Length: 99\r\n\r\n{")
        client.shutdown(socket.SHUT_WR)
        assert client.recv(1) == b""
    assert model.requests == []


def test_a_blocked_watch_holds_up_neither_other_requests_nor_the_end():
    arrived, released = threading.Event(), threading.Event()

    def watch(request):
        if request.text == "Wait.":
            arrived.set()
            released.wait(20)

    with ThreadPoolExecutor() as pool:
        with ScriptedModel(watch=watch) as model:
            held = pool.submit(post, model.url, chat("Wait."))
            assert arrived.wait(20)
            assert post(model.url, chat("Go."))[0] == 200
        assert isinstance(held.exception(), ConnectionError)
        released.set()


def test_an_error_in_watch_is_not_lost():
    with pytest.raises(ZeroDivisionError), ScriptedModel(watch=lambda _: 1 / 0) as model:
        status, _ = post(model.url, chat("Hello."))
    assert status == 500


@pytest.mark.parametrize("fields", [{}, {"status": 200}, {"status": 500, "cut": True}])
def test_a_trouble_is_one_thing(fields):
    with pytest.raises(ValueError, match="status"):
        Trouble(**fields)


def test_real_keys_are_replaced_and_other_hosts_keep_their_way():
    current = {"OPENAI_API_KEY": "real", "ANTHROPIC_AUTH_TOKEN": "real", "no_proxy": "db"}
    changed = {**current, **environment("http://127.0.0.1:1", current)}
    assert "real" not in changed.values()
    assert changed["NO_PROXY"] == changed["no_proxy"] == "db,127.0.0.1,localhost"
    assert "ANTHROPIC_AUTH_TOKEN" not in environment("http://127.0.0.1:1", {})
