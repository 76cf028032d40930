import json
import resource
import sys

import pytest
from langchain_core.messages import HumanMessage


async def an_add_writes_back_a_stale_copy(bench):
    history, other = await bench.open("s"), await bench.open("s")
    waiting = [HumanMessage("b")]

    def let_the_other_in(event, details):
        if event == "open" and details[1] == "w" and waiting:
            other.add_message(waiting.pop())

    sys.addaudithook(let_the_other_in)
    history.add_message(HumanMessage("a"))
    assert (waiting, [message.content for message in other.messages]) == ([], ["a"])


async def a_failed_write_empties_the_file(bench):
    history = await bench.open("s")
    history.add_message(HumanMessage("a"))
    _, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, hard))  # as on a full disk
    with pytest.raises(OSError):
        history.add_message(HumanMessage("b"))
    resource.setrlimit(resource.RLIMIT_FSIZE, (hard, hard))
    with pytest.raises(json.JSONDecodeError):
        history.add_message(HumanMessage("c"))
    assert history.file_path.read_text() == ""
