"""The types of the arguments: namespaces, values, filters and the parts of a batch."""

from typing import Any

from sessioncheck.spec import Id, Json, OneOf, Optional, Payload, Property, Ref, Text
from sessionspec.langgraph.store import Items

SEPARATE = Property(
    "items-are-separate",
    "No call touches another item or namespace, however alike their names are.",
    "PutOp.key",
)

NAMESPACE = Id(
    "users.u{n}",
    many="users.many-{n}",
    usual=r"[\w-]{1,100}(\.[\w-]{1,100})*",
    valid=r"(?!/|langgraph(\.|$))[^.\0]+(\.[^.\0]+)*",
    alike=[
        ["a", "a.b", "a.b.c", "a.bc", "ab", "b.a", "c.a.b"],
        ["a.b", "a/b", "a:b", "a|b", "a_b", "a b", "a,b", "a\\b"],
        ["a_c", "abc", "ABC", "a%", "a*", "a?c", "a[b]c", "a\\"],
        ["1", "01", "it's", 'it"s', "caf\xe9", "cafe\u0301", "a", "a "],
        ["x" * 90 + "1", "x" * 90 + "2", "x" * 300 + "1", "x" * 300 + "2"],
    ],
    separators=["/", ":", "|", "_", "#", ".", "::", ""],
    checks=SEPARATE,
)
KEY = Id("k{n}", checks=SEPARATE)

SCORES = (5, 0, 10, -1, 2.5, 9, 100)
TOPICS = ("note", "Note", "no_e", "", "1", 1, 'it\'s "\xe9" \\')
_USUAL = {"text": Text(), "score": OneOf(*SCORES), "topic": OneOf(*TOPICS)}
VALUE = Payload(
    OneOf(_USUAL | {"done": Optional(OneOf(True, False)), "data": Optional(Json())}, {}),
    plain={"text": "t{n}", "score": 5, "topic": "note"},
)

#: Filters on a field's own value. Stores differ on nested ones, and on null.
FILTERS: list[Any] = [
    {"topic": "note"},
    {"score": {"$gt": 5}},
    {"topic": "note", "score": {"$lte": 5}},
    *({"topic": topic} for topic in TOPICS[1:]),
    *({"score": {relation: n}} for relation in ("$gte", "$lt", "$eq", "$ne") for n in (0, 9, 2.5)),
    {"score": {"$gt": 0, "$lt": 10}},
    {"score": 0},
    {"topic": {"$ne": "note"}},
    {"done": True},
    {"done": False},
    {},
]


def _prefixes(store: Items) -> list[str]:
    """Prefixes of the last namespace: whole labels, a wildcard, and a part of a label."""
    labels = max(store.named, default="users.u1").split(".")
    wild = ".".join(["*", *labels[1:]])
    return [labels[0], wild, ".".join(labels), ".".join([*labels, "*"]), labels[0][:-1] or "b"]


def _suffixes(store: Items) -> list[str]:
    labels = max(store.named, default="users.u1").split(".")
    wild = ".".join([*labels[-2:-1], "*"])
    return [labels[-1], wild, ".".join(labels), ".".join(["*", *labels]), labels[-1][1:] or "b"]


PREFIX, SUFFIX = Ref(_prefixes, NAMESPACE), Ref(_suffixes, NAMESPACE)

_KEY = OneOf("k1", "k2")
_BELOW = {"below": Optional(".more")}
OP = OneOf(
    {"put": "b{n}", "value": VALUE},
    {"put": _KEY, "value": VALUE, **_BELOW},
    {"get": _KEY, **_BELOW},
    {"delete": _KEY, **_BELOW},
    {"search": OneOf({}, {"topic": "note"}), **_BELOW},
)
