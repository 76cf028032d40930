import sys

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
