import multiprocessing
import os
import signal
import threading

from langchain.agents import create_agent
from langchain.tools import ToolRuntime
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage

from examples.agents.langgraph_agent import sqlite_in


class _Scripted(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self


async def a_kill_in_a_tool_leaves_its_call_unanswered(bench):
    requests = []

    class Model(_Scripted):
        def invoke(self, messages, *more, **options):
            requests.append([message.type for message in messages])
            return super().invoke(messages, *more, **options)

    def pay() -> str:
        """Dies."""
        os.kill(os.getpid(), signal.SIGKILL)

    def send(answer):
        model = Model(messages=iter([answer]))
        agent = create_agent(model, [pay], checkpointer=sqlite_in(bench.directory))
        config = {"configurable": {"thread_id": "t"}}
        # "sync" only makes sure that the call is stored by the time of the kill.
        agent.invoke({"messages": [("user", "hi")]}, config, durability="sync")

    call = AIMessage("", tool_calls=[{"name": "pay", "args": {}, "id": "c1"}])
    worker = multiprocessing.get_context("fork").Process(target=send, args=[call])
    worker.start()
    worker.join()
    send(AIMessage("hello"))
    assert (worker.exitcode, requests) == (-signal.SIGKILL, [["human", "ai", "human"]])


async def a_tool_runs_before_its_call_is_stored(bench):
    paid, turn_is_stored = bench.directory / "paid", threading.Event()

    def pay(runtime: ToolRuntime) -> str:
        """Dies the first time."""
        with paid.open("a") as file:
            print(runtime.tool_call_id, file=file)
        if runtime.tool_call_id == "c1":
            turn_is_stored.wait()
            os.kill(os.getpid(), signal.SIGKILL)
        return "paid"

    def run(saver, update, call_id):
        call = AIMessage("", tool_calls=[{"name": "pay", "args": {}, "id": call_id}])
        model = _Scripted(messages=iter([call, AIMessage("done")]))
        agent = create_agent(model, [pay], checkpointer=saver)
        agent.invoke(update, {"configurable": {"thread_id": "t"}})

    def on_a_slow_disk():
        """The user's message gets there before the kill, and the model's answer does not."""
        saver = sqlite_in(bench.directory)
        put = saver.put

        def put_the_first_two(config, checkpoint, metadata, versions):
            if metadata["step"] > 0:
                turn_is_stored.set()
                threading.Event().wait()
            return put(config, checkpoint, metadata, versions)

        saver.put, saver.put_writes = put_the_first_two, lambda *arguments, **options: None
        run(saver, {"messages": [("user", "hi")]}, "c1")

    worker = multiprocessing.get_context("fork").Process(target=on_a_slow_disk)
    worker.start()
    worker.join()
    run(sqlite_in(bench.directory), None, "c2")
    assert (worker.exitcode, paid.read_text().split()) == (-signal.SIGKILL, ["c1", "c2"])
