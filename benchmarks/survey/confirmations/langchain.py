import sys

import sqlalchemy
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


async def a_message_appears_before_one_that_was_already_read(bench):
    history, other = await bench.open("s"), await bench.open("s")
    seen = []

    @sqlalchemy.event.listens_for(history.engine, "commit")
    def let_the_other_in(connection):
        other.add_message(HumanMessage("b"))
        seen.extend(message.content for message in other.messages)

    history.add_message(HumanMessage("a"))
    assert (seen, [message.content for message in other.messages]) == (["b"], ["a", "b"])
