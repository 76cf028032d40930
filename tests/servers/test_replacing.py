"""A replace in several requests only warns, wherever it breaks off and whenever the rest lands."""

import json

import pytest
import redis

from sessioncheck.core.steps import on
from sessioncheck.spec import Method, bind
from sessioncheck.targets.loading import load, on_server
from tests.hunting import bound, violated

CHAT = bind(
    "history",
    add=Method("add", "session", "message"),
    get=Method("get", "session"),
    replace=Method("replace", "session", "messages"),
)
GET = {"op": "get", "session": "s1"}


class ClearsThenAdds:
    def __init__(self, directory, url):
        self.prefix = f"{directory.name}:"
        self.client = redis.Redis.from_url(url)

    def add(self, session, message):
        self.client.rpush(self.prefix + session, json.dumps(message))

    def get(self, session):
        return [json.loads(row) for row in self.client.lrange(self.prefix + session, 0, -1)]

    def replace(self, session, messages):
        self.client.delete(self.prefix + session)
        for message in messages:
            self.add(session, message)

    def close(self):
        self.client.close()


class ClearsThenAddsAll(ClearsThenAdds):
    def replace(self, session, messages):
        self.client.delete(self.prefix + session)
        self.client.rpush(self.prefix + session, *map(json.dumps, messages))


class AddsThenTrims(ClearsThenAdds):
    def replace(self, session, messages):
        for message in messages:
            self.add(session, message)
        self.client.ltrim(self.prefix + session, -len(messages), -1)


class AddsTwice(ClearsThenAdds):
    def replace(self, session, messages):
        self.client.delete(self.prefix + session)
        self.client.rpush(self.prefix + session, *map(json.dumps, messages * 2))


def said(text):
    return {"role": "user", "content": text}


def add(text):
    return {"op": "add", "session": "s1", "message": said(text)}


@pytest.mark.parametrize(
    ("store", "before", "nth", "error", "name"),
    [
        (ClearsThenAdds, "", 2, "late", "batch-is-whole"),
        (ClearsThenAdds, "a", 3, "late", "batch-is-whole"),
        (ClearsThenAddsAll, "", 2, "late", "batch-is-whole"),
        (AddsThenTrims, "x", 3, "cut", "batch-is-whole"),
        (AddsTwice, "", 2, "late", "failure-is-atomic"),
    ],
)
def test_a_replace_that_breaks_off(server_of, store, before, nth, error, name):
    contract = bound(on_server(load(store), server_of("redis")), CHAT)
    fault = {"call": "request", "nth": nth, "error": error}
    replace = {"op": "replace", "session": "s1", "messages": [*map(said, "abc")], "fault": fault}
    steps = [GET, on("B", GET), *map(add, before), replace, on("B", add("y")), GET]
    assert violated(contract, steps) == [name]
