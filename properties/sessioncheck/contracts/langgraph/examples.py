"""Traces that follow from how a graph uses its saver, and not from the arguments' types."""

import itertools
from collections.abc import Iterator
from typing import Any

from sessioncheck.contracts.langgraph import javascript, state
from sessioncheck.spec import Contract, Op, Trace, on, reopen
from sessioncheck.spec.languages import is_javascript

_SUB, _INNER = "sub:1", "sub:1|inner:2"


def _step(name: str, **arguments: Any) -> Op:
    return {"op": name, "thread": "t1", **arguments}


def _put(number: Any, **arguments: Any) -> Op:
    return _step("put", id=f"c{number}", values={"messages": [f"m{number}"]}) | arguments


def _writes(number: Any, task: Any, *channels: str, text: str = "w", **arguments: Any) -> Op:
    """A batch with one write for each channel, each with a value of its own."""
    writes = [
        {"channel": channel, "value": value if channel in _TEXTS else [value]}
        for at, channel in enumerate(channels or ["log"])
        for value in [f"{text}{number}-{task}-{at}"]
    ]
    return _step("put_writes", id=f"c{number}", task=task, writes=writes, **arguments)


#: The channels whose value is a text, and not a list.
_TEXTS = ("__error__", "__scheduled__")
_FIRST = _put(1, values={"messages": ["m1"], "user": ["u1"]})


def _reads(*numbers: Any, **where: Any) -> list[Op]:
    """The listing, and then the newest checkpoint and each of these, with its channels' history."""
    ids = [{}, *({"id": f"c{number}"} for number in numbers)]
    history = _step("get_delta_channel_history", channels=["messages", "log"])
    single = itertools.product(ids, (_step("get_tuple"), history))
    return [_step("list_checkpoints", **where), *(read | id | where for id, read in single)]


def _tree(**where: Any) -> list[Op]:
    """`log` is a delta channel. c2 and c4 are siblings, and c6 goes back to the first branch."""
    steps = [
        _FIRST | {"values": _FIRST["values"] | {"log": ["seed"]}},
        _writes(1, 11, "log", "messages", "log"),
        _put(2, emptied=["log"]),
        _writes(2, 12),
        _put(3, emptied=["log"], values={"user": ["u3"]}),
        _writes(3, 13),
        _put(4, parent="c1", emptied=["log"]),
        _writes(4, 14),
        _put(5, emptied=["user"]),
        _writes(5, 15),
        _put(6, parent="c3"),
        _writes(6, 16, "log", "__interrupt__"),
    ]
    return [step | where for step in steps]


def _python_values(details: Any) -> Iterator[Trace]:
    """Each Python object as a channel's value and within one, in a checkpoint and in a write."""
    if not details["is_python"]:
        return
    values = {"messages": state.CONVERSATION, "answer": state.EVERY}
    writes = [{"channel": name, "value": value} for name, value in values.items()]
    writes += [{"channel": "answer", "value": value} for value in state.EVERY.values()]
    whole, written = _put(1, values=values | state.OBJECTS), _writes(1, 1) | {"writes": writes}
    yield [whole, _step("get_tuple"), _put(2, values={}), reopen(), *_reads()]
    yield [_FIRST, written, _step("get_tuple"), _put(2), reopen(), *_reads()]
    # A saver that fails on one of these may lose more of a value that has none.
    for pack in (*state.SCALARS, {"messages": state.CONVERSATION}, state.OBJECTS):
        yield [_put(1, values=pack), _step("get_tuple")]


def _javascript_values(details: Any) -> Iterator[Trace]:
    """Each JavaScript object in a trace of its own, so that one which fails hides no other."""
    if not is_javascript(details):
        return
    within = {"messages": javascript.CONVERSATION, "answer": javascript.OBJECTS}
    for values in (within, *({name: value} for name, value in javascript.OBJECTS.items())):
        yield [_put(1, values=values), _step("get_tuple"), _put(2, values={}), reopen(), *_reads()]
    alone = (*javascript.OBJECTS.values(), javascript.UNDEFINED)
    for channel, value in (*within.items(), *(("answer", value) for value in alone)):
        written = _writes(1, 1) | {"writes": [{"channel": channel, "value": value}]}
        yield [_FIRST, written, _step("get_tuple"), _put(2), reopen(), _step("list_checkpoints")]
    for value, to in itertools.product(javascript.LOSSY, ("checkpoint", "write")):
        yield [{"op": "put_lossy", "value": value, "to": to}]


def _as_a_graph_calls(details: Any) -> Iterator[Trace]:
    """What only some runs send: from a subgraph, with a config of their own, or by hand."""
    run = {"run_id": "run-1", "user_id": "ann"}
    yield [
        _FIRST,
        *(_put(n, ns=_SUB, parents={"": "c1"}) for n in (2, 3)),
        _put(4, ns=_INNER, parents={"": "c1", _SUB: "c3"}),
        _put(5, ns=_SUB, parents={"": "c2"}, source="update"),
        _put(6, from_config=run) if details["merges_config"] else _put(6),
        _writes(6, 1) | {"writes": [{"channel": "__no_writes__", "value": None}]},
        *(
            _step("list_checkpoints", ns=_SUB, before=id, bare_before=True, limit=1)
            for id in ("c2", "c4")
        ),
        _step("list_checkpoints", ns=None),
    ]
    configs: list[Op] = [run, {"run_id": "run-2", "user_id": 7}, {"user_id": "7"}]
    yield [
        *(_put(n, from_config=each) for n, each in enumerate(configs, 1)),
        _put(4, metadata={"author": "ann"}),
        *(_step("list_checkpoints", filter={"user_id": each["user_id"]}) for each in configs),
        {"op": "delete_for_runs", "runs": ["run-1"]},
        _step("list_checkpoints"),
    ]
    yield [
        *(_put(n, from_config={"app.version": f"v{n}"}) for n in (1, 2)),
        _step("list_checkpoints"),
        _step("list_checkpoints", filter={"app.version": "v1"}),
    ]
    yield [
        _FIRST,
        _put(2) if is_javascript(details) else _put(2, source="absent"),
        _step("get_tuple"),
        _put(3, source="update"),
        *(_step("list_checkpoints", filter={"source": each}) for each in ("loop", "update")),
        _step("list_checkpoints"),
    ]


def _channels() -> Iterator[Trace]:
    yield [_FIRST, _put(2), _put(3, parent="c1"), *_reads(2, 3), _step("updated_channels", id="c2")]
    yield [*_tree(), *_reads(*range(1, 7)), reopen(), _put(7, parent="c5"), *_reads(5, 6)]
    yield [*_tree(ns=_INNER), *_reads(4, 5, ns=_INNER), *_reads()]
    # Values that a saver may take for unchanged, or for none at all.
    answers: Any = [
        1,
        True,
        1,
        1.0,
        None,
        1,
        "",
        [],
        {},
        {"data": 1},
        {"data": True},
        {"data": True},
    ]
    puts = [_put(n, values={"answer": answer}) for n, answer in enumerate(answers, 2)]
    yield [_FIRST, *puts, _put(20, emptied=["messages", "answer"]), _put(21), *_reads()]
    # A list that grows, has an element replaced, and shrinks.
    lists = [["a"], ["a", "b"], ["a", "b", "b"], ["c", "b", "b", "d"], ["c", "d"], [], ["a"]]
    yield [*(_put(n, values={"messages": each}) for n, each in enumerate(lists, 1)), *_reads(2, 4)]
    yield [_put(1, values={}), _put(2, values={}, emptied=["user"]), _put(3), *_reads(1, 2)]
    # A value and a history from far back.
    long = [_put("2.{n}", repeat=130), _writes("2.{n}", "{n:d}", repeat=130)]
    yield [_FIRST, *long, *_reads(1, "2.50"), _step("prune"), *_reads()]
    # Neither the clock nor the order of arrival says which is the newest.
    behind = [_put(3, ts="earlier"), _put(4, ts="earlier")]
    yield [*_tree()[:4], *behind, *_reads(), _step("prune"), *_reads()]
    yield [_FIRST, _put(4), _put(2), *_reads(2), _put(5), *_reads()]


def _pending_writes() -> Iterator[Trace]:
    a, b, upper, longer = (f"~__pregel_pull, {node}" for node in ("a", "b", "B", "a b"))
    batches = [
        [_writes(1, 2, path=a), _writes(1, 1, path=b)],
        [_writes(1, 1, path=b), _writes(1, 2, path=a), _writes(1, 3, path=upper), _writes(1, 4)],
        [_writes(1, 1, path=longer), _writes(1, 2, path=a), _writes(1, 3, path=a + "_b")],
        [_writes(1, 16, "log", "log"), _writes(1, 2, "log", "log"), _writes(1, 9)],
        [_writes(1, 1, *["messages", "log"] * 6)],
        [_writes(1, 1, "__error__", "__interrupt__", "__resume__", "__scheduled__"), _writes(1, 1)],
        [_writes(1, 1, "log", "messages"), _writes(1, 1, "__error__"), _writes(1, 2, "__error__")],
        # A task sends its batch again: the same, longer, shorter, or with other values.
        [_writes(1, 0), on("B", _writes(1, 0)), _writes(1, 0, "log", "log"), _writes(1, 0)],
        [_writes(1, 1), _writes(1, 1, text="again")],
        [_writes(1, 1), _writes(1, 1, "log", "__resume__"), _writes(1, 1, "__interrupt__")],
        [
            _writes(1, 1) | {"writes": [{"channel": "log", "value": ["same"]}] * 2, "task": n}
            for n in (1, 2)
        ],
    ]
    for special in ("__interrupt__", "__resume__", "__error__", "__scheduled__"):
        batches.append([_writes(1, 1, special), _writes(1, 1, special, text="again")])
    both = ("__interrupt__", "__resume__")
    batches.append([_writes(1, 1, both[0]), _writes(1, 1, *both, text="again"), _writes(1, 1)])
    for sent in batches:
        yield [_FIRST, *sent, _step("get_tuple"), _put(2), *_reads(1)]
    # Writes come before their checkpoint, long after it, and before it is sent again.
    yield [_writes(1, 1), *_reads(1), _FIRST, _writes(2, 2), *_reads(2), _put(2), *_reads(1)]
    yield [
        _FIRST,
        _put(2),
        *_reads(1),
        _writes(1, 0),
        _writes(2, 0),
        *_reads(1),
        _put(2),
        *_reads(),
    ]
    yield [_writes(1, 1), _step("delete_thread"), _FIRST, *_reads()]
    # A copy has to keep what writes are ordered by.
    copy = _step("copy_thread", to="t2")
    more = _writes(1, 1, "log", "log", text="again", path=b, thread="t2")
    yield [_FIRST, *batches[0], copy, *_reads(thread="t2"), more, *_reads(thread="t2"), *_reads()]
    for where in ({"ns": _SUB}, {"thread": "t2"}):
        twin = [_put(1, **where), _writes(1, 1, text="other", **where)]
        yield [_FIRST, _writes(1, 1), *twin, *_reads(1), *_reads(1, **where)]


def _listings() -> Iterator[Trace]:
    kinds = [
        {"author": "ann", "score": 1, "approved": True},
        {"author": "Ann", "score": "1", "approved": False},
        {"author": "an_", "score": 0, "run_id": "run-1"},
        {"author": "", "score": 10, "run_id": "run-10", "extra": None},
        {"author": 'it\'s "é" \\ 100%', "score": 2.5},
    ]
    puts = [_put(n, metadata=each) for n, each in enumerate(kinds * 2, 1)]
    filters = [{k: v} for each in kinds for k, v in each.items() if k != "extra"]
    filters += [{}, {"author": "ann", "score": 0}, {"step": -1}, {"step": 1}, {"author": "a"}]
    yield [*puts, *(_step("list_checkpoints", filter=each) for each in filters)]
    # The one match is far from the newest.
    far = [_FIRST, _put("2.{n}", repeat=130)]
    yield [*far, *(_step("list_checkpoints", filter={"step": n}, limit=1) for n in (-1, 5))]
    places = itertools.product(("t1", "t2"), ({}, {"ns": _SUB}, {"ns": _INNER}))
    puts = [_put(n, thread=t, **ns) for n, (t, ns) in enumerate([*places] * 2, 1)]
    options: list[Op] = [{}, {"limit": 1}, {"limit": 3}, {"filter": {"source": "loop"}}]
    yield [
        *puts,
        *({"op": "list_all"} | each for each in options),
        *(_step("list_checkpoints", ns=None) | each for each in [*options, {"before": "c8"}]),
        *(_step("list_checkpoints", before=id) for id in ("c2", "c8")),
    ]


def _whole_threads() -> Iterator[Trace]:
    subgraphs = [
        step | {"ns": ns}
        for ns, n in ((_SUB, 7), (_INNER, 9), ("diary", 11))
        for step in (_FIRST | {"id": f"c{n}"}, _put(n + 1), _writes(n + 1, 20 + n))
    ]
    others = [_put(n, thread=thread) for n, thread in enumerate(("t2", "t3") * 2, 13)]
    everything = [*_tree(), *subgraphs, *others]
    after = [
        {"op": "list_all"},
        _step("list_checkpoints", ns=None),
        *_reads(3),
        _put(30),
        *_reads(),
    ]
    for threads, strategy in itertools.product(([], ["t3", "t9", "t1"]), ("keep_latest", "delete")):
        prune = {"op": "prune_many", "threads": threads, "strategy": strategy}
        yield [*everything, prune, *_reads(thread="t2"), *_reads(thread="t3"), *after]
    yield [*everything, _put(20), _step("prune"), *_reads(ns="diary"), *after]
    copy = _step("copy_thread", to="t4")
    for last in (_step("delete_thread"), _step("prune", thread="t4")):
        yield [
            *everything,
            copy,
            last,
            *_reads(5, thread="t4"),
            *_reads(ns=_INNER, thread="t4"),
            *after,
        ]
    yield [{"op": "values_left_behind"}]
    runs = itertools.cycle(["run-1", "run-10", "run-2"])
    tagged = [s | {"metadata": {"run_id": next(runs)}} if "values" in s else s for s in everything]
    puts = [step for step in tagged if step["op"] == "put"]
    for gone in (["run-1"], ["run-2", "run-10"], []):
        yield [*tagged, {"op": "delete_for_runs", "runs": gone}, *after[:4], *puts[:3], *_reads()]


#: What a user does to each graph. A number says how far back in the history a call starts,
#: and `>` that it is the history of a subgraph.
_STORIES = [
    ("chat", "invoke fail continue invoke:exit update@4 continue continue@7 history"),
    ("chat", "invoke:sync prune invoke delete invoke history"),
    ("fan-out", "invoke history resume resume update@2 continue history prune resume resume"),
    ("nested", "invoke resume resume:sync history prune invoke:exit prune resume prune resume"),
    (
        "nested",
        "invoke:async continue>@1 resume resume:exit invoke resume resume continue@2 history",
    ),
    ("fan-out", "invoke:exit resume:async resume:exit invoke:sync history"),
    ("delta", "invoke:exit resume:exit resume:sync history"),
    ("delta", "invoke resume resume invoke update@3 continue resume history"),
    # Snapshots come every few steps, and a prune at one of them cannot do much harm.
    ("delta", "invoke prune resume resume prune invoke prune resume resume prune invoke prune"),
]


def _graph_step(graph: str, word: str, text: str) -> Op:
    call, _, durability = word.partition(":")
    do, _, back = call.partition("@")
    step: Op = {"op": "run_graph", "graph": graph, "do": do.rstrip(">")}
    if do.endswith(">"):
        step["inside"] = True
    if do in ("invoke", "resume", "update"):
        step["text"] = text
    if back:
        step["back"] = int(back)
    if durability:
        step["durability"] = durability
    return step


def _graphs(details: Any) -> Iterator[Trace]:
    for graph, story in _STORIES:
        # With no order of paths, a delta channel is rebuilt in that of the tasks' random ids.
        if graph == "delta" and not (details["takes_paths"] and details["orders_writes"]):
            continue
        steps = []
        for number, word in enumerate(story.split()):
            steps.append(on("AAB"[number % 3], _graph_step(graph, word, f"t{number}")))
            if number % 4 == 2:
                steps.append(reopen())
        yield steps


def add_examples(contract: Contract) -> None:
    contract.examples(_python_values)
    contract.examples(_javascript_values)
    for traces in (_as_a_graph_calls, _pending_writes, _channels, _listings, _whole_threads):
        contract.examples(traces)
    contract.examples(_graphs)
    # A thread grows in two ways: by checkpoints, and by the messages that each of them holds.
    contract.example(_put("1.{n}"), check="cost")
    contract.example(_step("put_messages", id="c1.{n}", messages=["m{n}"]), check="cost")
    two = [_FIRST, _put(2)]
    contract.example(*two, _writes(2, 1, "log", "messages", "log"), check="faults")
    contract.race(two, [_put(3)], [_writes(3, 1)])
    contract.race(two, [_put(3, parent="c1")], [_put(4, parent="c1")])
    contract.race(two, [_writes(2, 1, "__interrupt__")], [_writes(2, 1)])
    contract.race(two, [_writes(2, 1, "log", "messages")], [_step("get_tuple")])
    other = [*two, _put(3, thread="t2"), _put(4, thread="t2")]
    for whole in (_step("delete_thread"), _step("prune"), _step("copy_thread", to="t3")):
        contract.race(other, [whole], [_put(5, thread="t2"), _writes(5, 1, thread="t2")])
