"""The fixed, small programs that are run under every fault, schedule and order."""

from sessioncheck.compare import Json
from sessioncheck.contract import Race
from sessioncheck.steps import FREE, Op, Trace, on, reopen
from sessionspec.lists import Key, Lists

MAIN: Key = ("p1", "s1", "")
SUBAGENT: Key = ("p1", "s1", "subagents/agent-1")
OTHER: Key = ("p1", "s2", "")


def key_of(op: Op) -> Key:
    return op["project"], op["session"], op.get("subpath", "")


def at(name: str, key: Key, **fields: Json) -> Op:
    subpath = {"subpath": key[2]} if key[2] else {}
    return {"op": name, "project": key[0], "session": key[1], **subpath, **fields}


def append(*uuids: str, key: Key = MAIN, **fields: Json) -> Op:
    return at("append", key, entries=[{"type": "user", "uuid": uuid, **fields} for uuid in uuids])


LOAD, DELETE = at("load", MAIN), at("delete", MAIN)
_TWO = [append("a", "b", customTitle="first")]
_BOTH = [*_TWO, append("c", key=SUBAGENT)]

SCENES: list[Trace] = [
    [*_TWO, append("c", "d", customTitle="second")],
    [append("a")],
    [*_TWO, LOAD],
    [*_TWO, append("c", key=SUBAGENT, customTitle="subagent")],
    [*_BOTH, DELETE],
    [*_BOTH, at("delete", SUBAGENT)],
    [*_TWO, DELETE, append("a", "c")],
    [*_TWO, on("B", append("c"))],
    [*_TWO, append("c", key=OTHER)],
    [*_TWO, append("c", text="long " * 14_000)],
]

RACES = [
    Race(_TWO, [[append("c", aiTitle="c")], [append("d", lastPrompt="d")]]),
    Race(_TWO, [[append(*"cdefghi")], [append("x", "y")]]),
    Race([], [[append("c", customTitle="c")], [append("d", customTitle="d")]]),
    Race(_TWO, [[append("c")], [append("c")]]),
    Race(_TWO, [[append("c", "d")], [LOAD]]),
    Race(_TWO, [[append("c", key=OTHER)], [append("d", key=("p1", "s3", ""))]]),
    Race(_TWO, [[append("c")], [DELETE]]),
    Race(_TWO, [[append("c", key=OTHER)], [DELETE]]),
    Race(_BOTH, [[append("d")], [at("delete", SUBAGENT)]]),
    Race(_TWO, [[at("append", MAIN, count=130)], [append("x")]]),
    Race(_TWO, [[append("c", key=SUBAGENT)], [append("d", key=(*MAIN[:2], "subagents/agent-2"))]]),
    Race(_TWO, [[append("c")], [append("d", key=SUBAGENT)]]),
    Race(_TWO, [[LOAD], [DELETE]]),
    Race(_TWO, [[append("c"), append("d")], [append("e")]]),
]


def _burst(*sizes: int, text: str = "") -> Trace:
    batches = [
        [
            {"type": "user", "uuid": f"u{n}-{i}"} | ({"text": text} if text and not n else {})
            for i in range(size)
        ]
        for n, size in enumerate(sizes)
    ]
    return [at("append_together", MAIN, batches=batches, schedule=FREE), LOAD]


#: The slow call comes first, so that a store which does not queue them lets it be overtaken.
BURSTS = [_burst(8, 1), _burst(*[1] * 8), _burst(1, 1, text="long " * 40_000), _burst(200, 3, 1)]


def alphabet(state: Lists) -> list[Op]:
    count = sum(map(len, state.entries.values()))
    return [
        at("append", MAIN, entries=[{"type": "user", "n": count}]),
        on("B", at("append", MAIN, entries=[{"type": "custom-title", "customTitle": f"t{count}"}])),
        at("append", SUBAGENT, entries=[{"type": "user"}]),
        on("B", DELETE),
        at("delete", SUBAGENT),
        LOAD,
        on("B", LOAD),
        reopen(),
    ]
