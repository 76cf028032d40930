"""Real graphs, and what a user asks of them. Each has a thread of its own.

LangGraph is imported within the functions, so that the contract can be named without it.
"""

import contextlib
import functools
import importlib.util
import operator
import uuid
from typing import Annotated, Any, TypedDict

NAMES = ("chat", "fan-out", "nested", "delta")
ACTIONS = ("invoke", "resume", "continue", "fail", "update", "history", "prune", "delete")
ARGUMENTS = ("graph", "do", "text", "back", "inside", "durability")
#: Thread ids that are no text. A graph converts them, but not in its config's metadata.
_THREADS = {"chat": uuid.UUID(int=1), "fan-out": 4_000_001}


def can_run() -> bool:
    return all(map(importlib.util.find_spec, ["langgraph.channels", "langgraph.channels.delta"]))


def run_graph(
    saver: Any,
    graph: str,
    do: str,
    text: str = "hi",
    back: int | None = None,
    inside: bool = False,
    durability: str | None = None,
    details: Any = None,
) -> Any:
    """Starts from the checkpoint that is `back` places down the history, or from the newest.

    With `inside`, that is the history of the innermost subgraph that is under way.
    """
    from langgraph.errors import EmptyInputError
    from langgraph.types import Command
    from langsmith import tracing_context

    takes_paths = details is None or details["takes_paths"]
    app = _builder(graph).compile(checkpointer=_as_saver(saver, takes_paths))
    thread = _THREADS.get(graph, f"graph-{graph}")
    newest, ran = {"configurable": {"thread_id": thread}}, list[str]()
    with tracing_context(enabled=False):
        if do == "history":
            return _history(app, newest)
        start = _innermost(app, newest) if inside else newest
        if back is not None and (past := list(app.get_state_history(start))):
            start = past[min(back, len(past) - 1)].config
        fields = {"user_id": "ann", "ran": ran, "fails": [do == "fail"]}
        run = {"configurable": start["configurable"] | fields, "metadata": {"app": "shop"}}
        result = None
        if do == "delete":
            saver.delete_thread(str(thread))
        elif do == "prune":
            with contextlib.suppress(NotImplementedError):  # it may decline a delta channel
                saver.prune([str(thread)])
        elif do == "update":
            app.update_state(start, {"log": [text]}, as_node="plan")
        else:
            given = {"continue": None, "resume": Command(resume=text)}.get(do, {"log": [text]})
            try:
                result = _plain(app.invoke(given, run, durability=durability))
            except (EmptyInputError, _NodeFailed) as error:
                result = type(error).__name__
        state = _state(app.get_state(newest, subgraphs=True))
        return {"result": result, "nodes_run": sorted(ran), "state": state}


def _innermost(app: Any, config: Any) -> Any:
    snapshot = app.get_state(config, subgraphs=True)
    while below := [task.state for task in snapshot.tasks if hasattr(task.state, "tasks")]:
        snapshot = below[0]
    where = snapshot.config["configurable"]
    return {
        "configurable": {
            name: where[name] for name in ("thread_id", "checkpoint_ns") if name in where
        }
    }


class _NodeFailed(Exception):
    pass


def _node(name: str, act: Any = None) -> Any:
    """A node that logs its name, with what `act` makes of the state and the config."""

    def node(state: Any, config):  # type: ignore[no-untyped-def]  # LangGraph reads annotations
        config["configurable"]["ran"].append(name)
        return {"log": [f"{name}:{act(state, config)}" if act else name]}

    return node


def _joined(log: Any, batches: Any) -> Any:
    return [*log, *(line for batch in batches for line in batch)]


@functools.cache
def _builder(name: str) -> Any:
    from langchain_core.messages import AIMessage, ToolMessage
    from langgraph.channels.delta import DeltaChannel
    from langgraph.graph import START, StateGraph, add_messages
    from langgraph.types import Send, interrupt

    log = DeltaChannel(_joined, snapshot_frequency=5) if name == "delta" else operator.add
    fields = {"log": Annotated[list, log], "messages": Annotated[list, add_messages], "turns": int}
    state: Any = TypedDict("state", fields)  # type: ignore[misc]

    def chain(*nodes: Any) -> Any:
        return StateGraph(state).add_sequence(list(nodes)).add_edge(START, nodes[0][0])

    def ask_twice(state: Any, config: Any) -> str:
        return f"{interrupt('first?')}+{interrupt('second?')}"

    def may_fail(state: Any, config: Any) -> int:
        if config["configurable"]["fails"][0]:
            raise _NodeFailed
        return len(state["log"])

    def answer(state: Any) -> Any:
        turn = state.get("turns", 0) + 1
        call = {"name": "search", "args": {"turn": turn}, "id": f"call-{turn}"}
        said = AIMessage("", tool_calls=[call], id=f"ai-{turn}")
        found = ToolMessage(" ".join(state["log"]), tool_call_id=f"call-{turn}", id=f"tool-{turn}")
        return {"messages": [said, found], "turns": turn}

    plan, end = ("plan", _node("plan")), ("end", _node("end", may_fail))
    if name == "chat":
        return chain(plan, ("answer", answer), end)
    if name == "nested":
        inner = chain(("look", _node("look")), ("ask", _node("ask", ask_twice))).compile()
        outer = chain(("enter", _node("enter")), ("inner", inner)).compile()
        # This one keeps its state from one call to the next.
        diary = chain(("note", _node("note")), ("answer", answer)).compile(checkpointer=True)
        return chain(plan, ("outer", outer), ("diary", diary), end)
    builder, branches = chain(plan).add_node(*end), ["b", "a", "C", "a_b", "ask"]
    for branch in branches:
        builder.add_node(branch, _node(branch, ask_twice if branch == "ask" else None))
        builder.add_edge("plan", branch)
    builder.add_node("work", _node("work", lambda job, config: job["job"]))
    builder.add_conditional_edges("plan", lambda _: [Send("work", {"job": n}) for n in range(3)])
    return builder.add_edge([*branches, "work"], "end")


def _as_saver(saver: Any, takes_paths: bool) -> Any:
    """A graph takes only a `BaseCheckpointSaver`. This one passes each call on."""
    from langgraph.checkpoint.base import BaseCheckpointSaver

    passing = BaseCheckpointSaver(serde=getattr(saver, "serde", None))
    for name in ("get_tuple", "list", "put", "get_next_version"):
        setattr(passing, name, getattr(saver, name))
    with contextlib.suppress(AttributeError):
        passing.get_delta_channel_history = saver.get_delta_channel_history

    def put_writes(config: Any, writes: Any, task_id: str, task_path: str = "") -> None:
        saver.put_writes(config, writes, task_id, task_path)

    def put_writes_with_no_path(config: Any, writes: Any, task_id: str) -> None:
        saver.put_writes(config, writes, task_id)

    passing.put_writes = put_writes if takes_paths else put_writes_with_no_path
    return passing


def _history(app: Any, config: Any) -> Any:
    """Newest first. Ids differ from run to run, so a parent is shown by its place in the list."""
    past = list(app.get_state_history(config))
    places = {each.config["configurable"]["checkpoint_id"]: at for at, each in enumerate(past)}
    parents = (each.parent_config and each.parent_config["configurable"] for each in past)
    return [
        _state(each) | {"parent": parent and places.get(parent.get("checkpoint_id"), "unknown")}
        for each, parent in zip(past, parents, strict=True)
    ]


def _state(snapshot: Any) -> Any:
    metadata = snapshot.metadata or {}
    return {
        "values": _plain(snapshot.values),
        "next": list(snapshot.next),
        "source": metadata.get("source"),
        "step": metadata.get("step"),
        "graphs_above": len(metadata.get("parents", ())),
        "tasks": list(map(_task_state, snapshot.tasks)),
    }


def _task_state(task: Any) -> Any:
    shown = {
        "name": task.name,
        "result": _plain(task.result),
        "failed": task.error is not None,
        "interrupts": _plain(task.interrupts),
        "subgraph": _state(task.state) if hasattr(task.state, "tasks") else None,
    }
    return {name: value for name, value in shown.items() if value}


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _plain(field) for name, field in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if type(value).__name__ == "Interrupt":
        return value.value
    if type(value).__name__.endswith("Message"):
        return [value.type, value.id, value.content, getattr(value, "tool_calls", [])]
    return value
