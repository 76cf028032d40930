"""Handles in a process of their own."""

import asyncio
import functools
import inspect
import marshal
import multiprocessing
import os
import pickle
import traceback
import types
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any


class Process:
    """A child process, which runs the functions that it is sent and keeps what they open."""

    def __init__(self, *held: Any, on_loop: bool = False) -> None:
        self.pipe, theirs = multiprocessing.Pipe()
        context = multiprocessing.get_context("fork")
        self.child = context.Process(target=_serve, args=(theirs, list(held), on_loop))
        self.child.start()
        self.pid = self.child.pid
        theirs.close()
        self.pipe.recv()  # or a fault could strike it while it is still starting

    def open(self, function: Callable[[], Any]) -> "Handle":
        return Handle(self, self.run(function, None))

    def kill(self) -> None:
        self.child.kill()
        self.child.join()

    def run(self, function: Callable[..., Any], index: int | None) -> Any:
        """The variables that it uses go with it, and come back as it has left them."""
        cells = function.__closure__ or ()
        try:
            code = marshal.dumps(function.__code__)
            self.pipe.send((code, [cell.cell_contents for cell in cells], index))
            raised, result, values = self.pipe.recv()
        except (EOFError, ConnectionError):
            raise ChildProcessError("the store's process has died") from None
        for cell, value in zip(cells, values, strict=True):
            cell.cell_contents = value
        if raised:
            error = type(raised, (Exception,), {})(result[0])
            error.add_note(f"In the child process: {result[1]}")
            raise error
        return result


class Handle:
    """Stands for a store that is open in a `Process`."""

    def __init__(self, process: Process, index: int) -> None:
        self.process, self.index = process, index

    def call(self, function: Callable[[Any], Any]) -> Any:
        """Gives `function(store)`, awaited if need be."""
        return self.process.run(function, self.index)


@functools.cache
def loop_of(pid: int) -> asyncio.AbstractEventLoop:
    return asyncio.new_event_loop()


def wait_for(value: Any) -> Any:
    return loop_of(os.getpid()).run_until_complete(value) if inspect.isawaitable(value) else value


def _serve(pipe: Connection, held: list[Any], on_loop: bool) -> None:
    """While it waits for the next function, a store's background tasks go on."""
    loop = loop_of(os.getpid())

    async def on_the_loop(call: Callable[[], Any]) -> Any:
        return call()

    pipe.send(None)
    while True:
        loop.add_reader(pipe, loop.stop)
        loop.run_forever()
        loop.remove_reader(pipe)
        code, values, index = pipe.recv()
        cells = tuple(map(types.CellType, values))
        function = types.FunctionType(marshal.loads(code), globals(), closure=cells)
        call = function if index is None else functools.partial(function, held[index])
        try:
            raised, result = "", wait_for(wait_for(on_the_loop(call)) if on_loop else call())
            if index is None:
                held.append(result)
                result = len(held) - 1
        except (Exception, asyncio.CancelledError) as error:
            raised, result = type(error).__name__, (str(error), traceback.format_exc())
        try:
            pipe.send((raised, result, values))
        except (pickle.PicklingError, TypeError, AttributeError):
            pipe.send((raised, repr(result), values))
