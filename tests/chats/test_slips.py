"""A slip in a binding ends the run with the line to write, and is not blamed on the store."""

import threading

import pytest

from sessioncheck import contracts
from sessioncheck.core.errors import CannotCheck
from sessioncheck.spec import Contract, Id, Made, Method, Text, bind
from sessioncheck.targets.loading import load
from tests.chats.stores import CALLS, Rows

NAMED_ERRORS = {KeyError: "missing"}


class AnswersNothing(Rows):
    def create(self, user):
        super().create(user)


class Unsendable(int):
    def __reduce__(self):
        return Unsendable, (threading.Lock(),)


class AnswersItsOwn(Rows):
    def create(self, user):
        return Unsendable(super().create(user))


class PagesWithoutCursor(Rows):
    def page(self, user, chat, cursor, limit):
        return len(super().page(user, chat, cursor, limit)[0])


@pytest.mark.parametrize(
    ("store", "changed", "advice"),
    [
        (Rows, {"errors": {}}, 'write errors={KeyError: "missing"}'),
        (
            Rows,
            {"add": Method("add", "user", "session", "message.content")},
            'Method("add", user="user", chat="session", role=Param("role", VALUE), '
            'content="message.content")',
        ),
        (
            Rows,
            {"page": Method("page", "user", "session", after="cursor", limit="limit")},
            'Method("page", user="user", chat="session", cursor="cursor", limit="limit")',
        ),
        (
            Rows,
            {"add": Method("add", "session", "user", "message.role", "message.content")},
            "Are its arguments in the order",
        ),
        (AnswersNothing, {}, "leave `create` out"),
        (AnswersItsOwn, {}, "view=lambda made: made.id"),
        (PagesWithoutCursor, {}, "into (messages, cursor) with Method(..., returns="),
    ],
)
def test_it_is_told_before_the_search(store, changed, advice):
    contract = bind("history", **CALLS | {"errors": NAMED_ERRORS} | changed)
    with pytest.raises(CannotCheck) as refusal:
        contracts.examine(contract, load(store), 5)
    assert advice in str(refusal.value)


def say(messages, text):
    yield None, messages


def declared(call, **options):
    Contract("tree", key={"chat": Id()}, initial=()).write(call, text=Text(), **options)(say)


SAY = Method("say", "chat", "text")


@pytest.mark.parametrize(
    ("slip", "advice"),
    [
        (lambda: bind("history", **CALLS | {"create": Method("c", "session")}), "leave it out"),
        (lambda: bind("history", **CALLS, remove=CALLS["delete"]), "choose from create, add"),
        (lambda: declared(SAY, makes="id"), 'write id=Made("id")'),
        (lambda: declared(SAY, makes="id", id=Text()), 'write id=Made("id")'),
        (lambda: declared(SAY, makes="id", id=Made("m"), answers=Text()), "where its answer has"),
        (lambda: declared(SAY, key="chat"), "write key=['chat']"),
        (lambda: declared(SAY, key=["user"]), "Write key=[] for a call on all things"),
        (lambda: Made("m1"), "a kind is a word"),
    ],
)
def test_it_is_told_where_it_is_made(slip, advice):
    with pytest.raises((TypeError, ValueError)) as refusal:
        slip()
    assert advice in str(refusal.value)
