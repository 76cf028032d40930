"""The fixed, small programs that are run under every fault, schedule and order."""

from sessioncheck.adapters.openai import SAMPLE_SESSION
from sessioncheck.compare import Json
from sessioncheck.contract import Race
from sessioncheck.steps import Op, Trace, on, reopen
from sessionspec.lists import Lists
from sessionspec.openai import MAIN


def message(text: str) -> Json:
    return {"role": "user", "content": text}


def call(name: str, /, **fields: Json) -> Op:
    return {"op": name, "session": SAMPLE_SESSION, **fields}


def add(*texts: str) -> Op:
    return call("add_items", items=list(map(message, texts)))


GET, POP, CLEAR = call("get_items"), call("pop_item"), call("clear_session")
ELSEWHERE = {"session": "s2"}
_TWO = [add("a", "b")]

SCENES: list[Trace] = [
    [*_TWO, add("c", "d")],
    [*_TWO, POP],
    [add("a")],
    [*_TWO, GET],
    [*_TWO, CLEAR],
    [add("a"), POP],
    [*_TWO, CLEAR, add("c")],
    [*_TWO, POP, add("c")],
    [*_TWO, on("B", add("c"))],
    [*_TWO, add("c") | ELSEWHERE],
    [*_TWO, add("long " * 14_000)],
]

RACES = [
    Race(_TWO, [[add("c")], [add("d")]]),
    Race(_TWO, [[POP], [POP]]),
    Race(_TWO, [[add(*"cdefghi")], [add("x", "y")]]),
    Race(_TWO, [[add("c")], [POP]]),
    Race([], [[add("c")], [add("d")]]),
    Race(_TWO, [[add("c")], [CLEAR]]),
    Race(_TWO, [[add("c", "d")], [GET]]),
    Race(_TWO, [[POP], [GET]]),
    Race(_TWO, [[add("c")], [add("d") | ELSEWHERE]]),
    Race(_TWO, [[add("c") | ELSEWHERE], [CLEAR]]),
    Race(_TWO, [[add("c") | ELSEWHERE], [POP]]),
    Race(_TWO, [[call("add_items", count=130)], [add("x")]]),
    Race(_TWO, [[POP], [CLEAR]]),
    Race(_TWO, [[add("c")], [call("get_items", limit=1)]]),
    Race([add("a")], [[POP], [POP]]),
    Race(_TWO, [[GET], [CLEAR]]),
    Race(_TWO, [[add("c"), add("d")], [add("e")]]),
    Race(_TWO, [[POP, add("c")], [POP]]),
]


def alphabet(state: Lists) -> list[Op]:
    length = len(state[SAMPLE_SESSION, MAIN])
    return [
        add(f"a{length}"),
        on("B", add(f"b{length}", "a")),
        POP,
        on("B", POP),
        CLEAR,
        GET,
        on("B", call("get_items", limit=2)),
        reopen(),
    ]
