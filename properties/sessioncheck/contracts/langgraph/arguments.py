"""The types of the arguments: ids, channel values, writes and filters."""

from collections.abc import Iterator
from typing import Any

from sessioncheck.contracts.langgraph import javascript, state
from sessioncheck.contracts.langgraph.properties import SEPARATE
from sessioncheck.spec import (
    Earlier,
    Float,
    Id,
    Int,
    Json,
    ListOf,
    OneOf,
    Optional,
    Payload,
    Ref,
    Serial,
    Text,
)
from sessioncheck.spec.dependent import Dependent
from sessioncheck.spec.languages import ByLanguage
from sessionspec.langgraph.values import Place, Saver, age

THREAD = Id("t{n}", separators=[":", "/", "$", "|", "#", "_", "-", ".", "::", ""], checks=SEPARATE)
#: A subgraph's namespace is its node's name, which has no `:` or `|`, and mostly the id of a task.
NAMESPACE = Id(
    "sub:{n}",
    many="many:{n}",
    usual=r"[\w-]{1,60}(:[\w-]{1,60})?(\|[\w-]{1,60}(:[\w-]{1,60})?)*",
    alike=[
        ["outer:1", "outer:1|inner:2", "outer:10", "outer", "outer|inner", "inner:2"],
        ["a_c:1", "abc:1", "ABC:1", "a%:1", "a*:1", "a c:1", "a.c:1", "a/c:1"],
        ["root", "default", "None", "__empty__", "__root__", "_"],
        [f"{'node:' + 'f' * 36 + '|'}" * depth + f"end:{n}" for depth in (2, 6) for n in (1, 2)],
    ],
    checks=SEPARATE,
)


def _awaited(saver: Saver, thread: str, ns: str = "") -> list[str]:
    """The ids that have writes already, and would be the newest."""
    newest = saver.find(Place(thread, ns), None)
    early = (id for place, id in saver.early_writes() if place == (thread, ns))
    return [id for id in early if newest is None or age(id) > age(newest.id)]


def _ids(saver: Saver, thread: str, ns: str | None = "") -> list[str]:
    """The ids of the newest few checkpoints, and of the oldest."""
    held = saver[Place(thread, ns or "")]
    return list(dict.fromkeys(each.id for each in (*held[:-4:-1], *held[:1])))


def _ancestors(saver: Saver, thread: str, ns: str = "") -> list[str]:
    return _ids(saver, thread, ns)[1:]


NEW_ID = Serial("c", awaited=_awaited)
ID = Earlier(NEW_ID, _ids)
ANCESTOR = Earlier(NEW_ID, _ancestors)

_CALL = {"name": "search", "args": {"query": Text()}, "id": "call_1", "type": "tool_call"}
_MESSAGE = OneOf(
    Text(),
    {"role": "user", "content": Text()},
    ByLanguage(
        {"$message": {"type": "ai", "content": Text(), "id": "m{n}", "tool_calls": ListOf(_CALL)}},
        {"$AIMessage": {"content": Text(), "id": "m{n}", "tool_calls": ListOf(_CALL, least=1)}},
    ),
)
_PYTHON_OBJECT = OneOf(
    {"$bytes": OneOf("00ff80", "", "7b7d")},
    {"file": {"$bytes": "00ff80"}},
    {"$datetime": "2024-02-29T12:00:00.000001+02:00"},
    {"$uuid": "550e8400-e29b-41d4-a716-446655440000"},
    {"$set": [1, 2]},
    {"$numbered": [[1, "a"], [2, "b"]]},
)
#: Examples have bytes as a whole value, which a saver is likely to get wrong.
_OBJECT = ByLanguage(
    _PYTHON_OBJECT,
    OneOf({"file": javascript.BYTES}, *(javascript.OBJECTS[n] for n in ("map", "set", "holes"))),
)
#: Examples have the floats that JSONB changes, so that a saver's trouble with those hides nothing.
_FLOAT = Float([1.0, -1.5, 0.1 + 0.2, 1e-7, 123456.78901234567])
_VALUE = OneOf(
    Text(),
    OneOf(None, False, True, 0, 0.0, "", [], {}),
    Int(),
    _FLOAT,
    {"data": Json()},
    _OBJECT,
)
_PLAIN = OneOf(["t{n}"], "t{n}", None)
#: Besides a state's own fields, a graph has channels that are named after its nodes.
_ODD_CHANNELS = ("branch:to:agent", "branch:to:Agent", "join:a.b+c d:$é/f", "__start__", "id")


class _OnlyFirstDrawn(OneOf):
    """Only the first alternative is derived or drawn. Examples have the others."""

    def draw(self, at: Any) -> Any:
        return self.alternatives[0].draw(at)

    def small(self, at: Any) -> Iterator[Any]:
        return self.alternatives[0].small(at)

    def edges(self, at: Any) -> Iterator[Any]:
        return self.alternatives[0].edges(at)


def _some_of(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: Optional(each) for name, each in fields.items()}


def _whole_message(tag: str, needed: dict[str, Any], others: dict[str, Any]) -> Any:
    content = needed["content"]
    parts = {"content": ListOf(OneOf(*content))} if content and isinstance(content, list) else {}
    return {tag: {"id": "m{n}"} | needed | parts | _some_of(others)}


_CONVERSATION = ListOf(
    ByLanguage(
        OneOf(*(_whole_message("$message", *each) for each in state.MESSAGES)),
        OneOf(*(_whole_message(tag, *each) for tag, each in javascript.MESSAGES.items())),
    )
)
_NESTED_OBJECTS = ByLanguage(_some_of(state.EVERY), _some_of(javascript.OBJECTS))
_WHOLE = {"messages": _CONVERSATION, "answer": _NESTED_OBJECTS}


class _Values(Payload):
    """The first checkpoint of a namespace has a second channel, which the others inherit."""

    def small(self, at: Any) -> Iterator[Any]:
        is_first = at.next_number and not at.ask(_ids)
        yield next(super().small(at)) | (at.fill({"user": ["u{n}"]}) if is_first else {})


VALUES = _Values(
    _OnlyFirstDrawn(
        OneOf(
            {"answer": _VALUE},
            {
                "messages": Optional(ListOf(_MESSAGE)),
                "user": Optional(_PLAIN),
                "answer": Optional(_PLAIN),
                "log": Optional(["t{n}"]),
            },
            {name: Optional(_PLAIN) for name in _ODD_CHANNELS},
        ),
        ByLanguage(_some_of(state.EVERY | _WHOLE), _some_of(javascript.OBJECTS | _WHOLE)),
    ),
    plain={"messages": ["t{n}"]},
)
EMPTIED = OneOf(["user"], ["log"], ["messages", "answer"], ["branch:to:agent"])


def _with_history(saver: Saver, thread: str, ns: str = "") -> list[list[str]]:
    """A saver may read each ancestor in turn, which on a long thread would look like a hang."""
    return [["messages", "log"], ["log"]] if len(saver[Place(thread, ns)]) <= 30 else []


#: Channels that hold lists, as a delta channel does. Most checkpoints have `messages`, few `log`.
CHANNELS = Ref(_with_history, OneOf(["messages"], ["log"], ["messages", "log"]))

RUNS = ("run-1", "run-2", "run-10")
_SCALARS = {
    "run_id": OneOf(*RUNS),
    "author": Text(),
    "score": OneOf(1, 0, 10, "1", 2.5),
    "approved": OneOf(True, False),
}
_NESTED: Any = {"tags": ListOf(Text()), "none": None, "": {}, "numbers": [1, 1.0, True]}
METADATA = Payload(
    _some_of(_SCALARS | {"extra": OneOf(_NESTED, None)}),
    plain={"author": "t{n}"},
)
#: What an application puts in a run's config. LangGraph leaves it to the saver to keep.
_IN_A_CONFIG = {"run_id": OneOf(*RUNS), "user_id": OneOf(Text(), Int()), "app.version": Text()}
FROM_CONFIG = OneOf(_some_of(_IN_A_CONFIG))
#: The checkpoint of each graph above a subgraph, by its namespace.
PARENTS = OneOf(_some_of({"": OneOf("c1", "c2"), "sub:1": OneOf("c2", "c3")}))

TASK = OneOf("{n:d}", 1, 0, 2)
#: Task paths sort by code point, which is not how a collation or a joined key sorts them.
PATH = OneOf(
    *(f"~__pregel_pull, {node}" for node in ("b", "a", "B", "a_b", "a1", "a b", "é")),
    "~__pregel_push, 0000000000",
    "",
)
_WRITE = OneOf(
    {"channel": "messages", "value": ListOf(_MESSAGE)},
    {"channel": "log", "value": ["t{n}"]},
    {"channel": "answer", "value": _VALUE},
    {"channel": OneOf("__pregel_tasks", "__no_writes__", *_ODD_CHANNELS[:3]), "value": _PLAIN},
    {"channel": OneOf("__interrupt__", "__resume__"), "value": ["t{n}"]},
    {"channel": OneOf("__error__", "__scheduled__"), "value": "t{n}"},
)
_ANY_OBJECT = ByLanguage(
    OneOf(*state.EVERY.values()), OneOf(*javascript.OBJECTS.values(), javascript.UNDEFINED)
)
WRITE = _OnlyFirstDrawn(
    _WRITE,
    {"channel": "messages", "value": _CONVERSATION},
    {"channel": "answer", "value": OneOf(_NESTED_OBJECTS, _ANY_OBJECT)},
)
#: A value that the serializer changes. Only a saver in JavaScript is sent one.
LOSSY = ByLanguage(
    Dependent(javascript.LOSSY[0], valid=lambda value, at: False), OneOf(*javascript.LOSSY)
)


def _filters(saver: Saver, thread: str, ns: str | None = "") -> list[Any]:
    """Filters on scalars that are stored, or nearly so. Savers differ on all else."""
    held = [each.body.data["metadata"] for each in saver[Place(thread, ns or "")][-6:]]
    stored = [{name: each[name]} for each in held[::-1] for name in _SCALARS if name in each]
    texts = [each["author"] for each in held if "author" in each][-1:]
    near = [{"author": other} for text in texts for other in (text.swapcase(), text[:-1])]
    usual = [{"source": "input"}, {"step": 0}, {"source": "loop", "step": 1}]
    return [*usual, *stored[:5], *near, {"source": "input", "step": 0}, {"source": "loop"}]


class _Filter(Ref):
    def accepts(self, value: Any, at: Any) -> bool:
        fields = _SCALARS | _IN_A_CONFIG | {"source": Text(), "step": Int()}
        return isinstance(value, dict) and all(
            name in fields and fields[name].accepts(each, at) and "\0" not in str(each)
            for name, each in value.items()
        )

    def simpler(self, value: Any) -> Iterator[Any]:
        return ({name: each} for name, each in value.items() if len(value) > 1)


FILTER = _Filter(_filters, OneOf({"source": "input"}, {"run_id": "run-1"}, {}))
