"""What the state of a JavaScript application holds besides JSON, and what else differs there.

A value is spelled as an object with one field, which is named after its class.
"""

import contextlib
from typing import Any

from sessioncheck.contracts.langgraph import native, state
from sessioncheck.contracts.langgraph.spelling import config

BYTES = {"$Uint8Array": "00ff80"}
UNDEFINED = {"$undefined": True}
#: Values that the default serializer keeps, by the name of a channel.
OBJECTS: dict[str, Any] = {
    "bytes": BYTES,
    "no_bytes": {"$Uint8Array": ""},
    "map": {"$Map": [["b", 1], [2, {"$Set": ["a"]}]]},
    "set": {"$Set": ["b", "a", 1]},
    "regexp": {"$RegExp": ["a+", "gi"]},
    "error": {"$Error": "it failed"},
    "holes": {"field": UNDEFINED, "elements": [UNDEFINED, None]},
}
#: Values that the default serializer changes, or fails on.
LOSSY = ({"$Date": "2024-02-29T12:00:00.001Z"}, {"$Number": "NaN"}, {"$BigInt": "9007199254740993"})

_CUT_OFF = {"type": "invalid_tool_call", "id": "call_2", "name": "search", "args": '{"query'}
#: Each class of message: the fields that it needs, and then all its others.
MESSAGES: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "$SystemMessage": ({"content": "Be brief."}, {}),
    "$HumanMessage": (
        {"content": state.SHOWN[1:]},
        {"name": "ann", "additional_kwargs": {"seen": True}},
    ),
    "$AIMessage": (
        {"content": state.SAID, "tool_calls": [state.CALL]},
        {
            "name": "agent",
            "additional_kwargs": {"refusal": None},
            "response_metadata": {"model_name": "m", "finish_reason": "tool_calls"},
            "invalid_tool_calls": [_CUT_OFF | {"error": "cut off"}],
            "usage_metadata": state.USAGE | {"input_token_details": {"cache_read": 4}},
        },
    ),
    "$ToolMessage": (
        {"content": state.SHOWN[1:4], "tool_call_id": "call_1"},
        {"name": "search", "status": "error", "artifact": {"rows": [[1, "tea"]]}},
    ),
    "$AIMessageChunk": ({"content": "Te"}, {"usage_metadata": state.USAGE}),
    "$ChatMessage": ({"content": "No.", "role": "critic"}, {}),
    "$FunctionMessage": ({"content": "3", "name": "add"}, {}),
    "$RemoveMessage": ({"content": []}, {}),
}
CONVERSATION = [
    {tag: {"id": f"m{number}"} | needed | others}
    for number, (tag, (needed, others)) in enumerate(MESSAGES.items(), 1)
]


def put_lossy(saver: Any, value: Any, to: str) -> Any:
    """The driver does all of it, since only that has the serializer."""
    return saver.request("put_lossy", value=value, to=to)


def keeps_paths(saver: Any) -> bool:
    """Every saver is given `taskPath`, and one that does not keep it sorts by the task's id."""
    thread = "probed-thread"
    with contextlib.suppress(Exception):  # a finding, which the checks will make
        if not saver.get_tuple(config(thread, "")):
            native.put(saver, {}, thread, "c0", {})
        for task, path in ((1, "b"), (2, "a"), (3, "c")):
            writes = [{"channel": "log", "value": [path]}]
            native.put_writes(saver, thread, "c0", task, writes, path=path)
        return [task for task, *_ in native.get_tuple(saver, thread)["pending_writes"]] != [1, 2, 3]
    return False
