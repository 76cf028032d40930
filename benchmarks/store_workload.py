"""Seeded conversations whose entries average about 300 bytes."""

import itertools
import json
import random
from collections.abc import Callable, Iterator

from segmentlog import Entry, Message, Reasoning, ToolCall, ToolResult, inputs, system
from segmentlog import entries as log

ENGLISH = (
    "the test fails because a value in config.py is read before it was set so I will change "
    'function and run again with "quotes" src/app/main.py --dry-run 2026-01-05 result line\n'
)
MIXED = "設定 ファイル を 読み込む größer déjà vu проверка 🙂 the test src/main.py\n"


class Workload:
    def __init__(self, words: str = ENGLISH) -> None:
        self.random = random.Random(0)
        self.words = words.split(" ")
        self.clock = itertools.count(1_800_000_000_000, 137)

    def text(self, size: int) -> str:
        """Between half and one and a half times `size` bytes."""
        word_size = len(" ".join(self.words).encode()) / len(self.words)
        count = round(self.random.uniform(0.5, 1.5) * size / word_size)
        return " ".join(self.random.choices(self.words, k=count))

    def mix(self) -> Iterator[Entry]:
        """Runs of an agent that uses tools, with every entry that such a run writes."""
        for turn in itertools.count(1):
            yield log.Invoke(next(self.clock), "user_send")
            yield self.user_input()
            if turn % 4 == 0:
                yield self.system_item()
            yield self.assistant(Reasoning(self.text(400)))
            for _ in range(self.random.randint(1, 3)):
                call = f"call_{self.random.getrandbits(64):016x}"
                yield self.assistant(ToolCall(call, "Bash", json.dumps({"command": self.text(70)})))
                yield self.tool_result(call, size=480)
            yield self.assistant(Message.of("assistant", self.text(450)))
            yield log.TurnEnd(next(self.clock), turn)
            yield log.LlmUsage(next(self.clock), turn * 7, 900 * turn, 800 * turn, 512, 230)
            if turn % 4 == 0:
                yield self.extension()
            yield log.RunCompleted(next(self.clock), False, "finished")

    def assistant(self, item: Message | Reasoning | ToolCall) -> Entry:
        return log.AssistantItem(next(self.clock), item)

    def user_input(self) -> Entry:
        return log.UserInput(next(self.clock), (inputs.Text(self.text(210)),))

    def tool_result(self, call: str = "call_0123456789abcdef", size: int = 140) -> Entry:
        return log.ToolResultEntry(
            next(self.clock), ToolResult(call, self.text(25), self.text(size))
        )

    def system_item(self) -> Entry:
        item: system.SystemItem = system.Notification(self.text(40), self.text(150))
        if self.random.random() < 0.3:
            item = system.WorkerEvent(system.WorkerTurnEnded("reviewer"), self.text(150))
        return log.SystemItemEntry(next(self.clock), item)

    def extension(self) -> Entry:
        payload = {
            "name": "request",
            "note": self.text(140),
            "seconds": round(self.random.random(), 3),
            "tags": ["llm", "main"],
            "tokens": self.random.randrange(10_000),
        }
        return log.Extension(next(self.clock), "metrics", payload)


def entries(kind: str, count: int) -> list[Entry]:
    """`kind` is "mix", "non-ASCII", or the one kind of entry to repeat."""
    workload = Workload(MIXED if kind == "non-ASCII" else ENGLISH)
    if kind in ("mix", "non-ASCII"):
        return list(itertools.islice(workload.mix(), count))
    make: Callable[[], Entry] = getattr(workload, kind)
    return [make() for _ in range(count)]
