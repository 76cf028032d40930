"""A caller that cancels its call."""

import asyncio
import types
from collections.abc import Coroutine, Generator
from typing import Any

from sessioncheck.calls.helpers.fault import Fault


class Cancellation(Fault):
    """Cancels a call at one of its awaits: as the wait begins or, if `late`, once it is over."""

    def __init__(self, *, late: bool = False) -> None:
        super().__init__()
        self.late = late

    async def run(self, call: Coroutine[Any, Any, Any]) -> Any:
        async def stepped() -> Any:
            return await self.steps(call, task)

        task: asyncio.Task[Any] = asyncio.create_task(stepped())
        await asyncio.wait([task])
        if task.cancelled():
            raise InterruptedError("the caller has cancelled the call")
        return task.result()

    @types.coroutine
    def steps(
        self, call: Coroutine[Any, Any, Any], task: "asyncio.Task[Any]"
    ) -> Generator[Any, None, Any]:
        error = None
        while True:
            try:
                awaited = call.throw(error) if error else call.send(None)
            except StopIteration as returned:
                return returned.value
            if self.is_due():
                if self.late and awaited is not None:
                    awaited.add_done_callback(lambda _: task.cancel())
                else:
                    asyncio.get_running_loop().call_soon(task.cancel)
            try:
                error = yield awaited
            except (Exception, asyncio.CancelledError) as thrown:
                error = thrown
