"""Runs a store's coroutines, on one event loop, for threads that wait for the result.

For a thread that the scheduler runs, a coroutine goes one await at a time, and what it hands to
`asyncio.to_thread` runs in that same thread. Each await is then a scheduling point, and a place
at which the call can be cancelled. A task that has its loop to itself can also be switched at the
file calls and locks between two awaits.
"""

import asyncio
import contextlib
import contextvars
import functools
import inspect
import os
import queue
import threading
import time
import types
from collections.abc import Awaitable, Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar, cast

from sessioncheck.world import locks
from sessioncheck.world.tamper import AWAIT, LATE_CANCEL, Cancelled, Tampering, applied, current

T = TypeVar("T")

#: How long a task may wait for a socket or a foreign thread before the others go on without it.
#: Long at first, since a busy machine looks the same; short once this process has seen it happen.
_PATIENCE_AT_FIRST, _PATIENCE_LATER, _POLL_SECONDS = 1.0, 0.03, 0.001
#: A driver such as psycopg wakes up now and then while it waits, which must not restart the count.
_SHORTEST_POLL = 0.05
_WAITS_FOR_A_TASK = ("asyncio.locks", "asyncio.queues")

_owner: contextvars.ContextVar["_Stepped"] = contextvars.ContextVar("owner")
_uses_second_loop = contextvars.ContextVar("uses_second_loop", default=False)
_is_alone = contextvars.ContextVar("is_alone", default=False)


def resolve(value: Any) -> Any:
    """The value itself or, if it is awaitable, its result."""
    if not inspect.isawaitable(value):
        return value
    loop, tampering = _current_loop(), current()
    loop.calls += 1
    if loop.is_lent and loop.is_in_this_thread() and not loop.is_running():
        return loop.run_one(value)
    if locks.is_gated() or (tampering and tampering.aims_at(AWAIT)):
        return _Stepped(loop, value).result()
    answers: queue.SimpleQueue[asyncio.Future[Any]] = queue.SimpleQueue()
    loop.call_soon_threadsafe(lambda: loop.start(_awaited(value), answers.put))
    return _result_of(answers.get())


def call_on_the_loop(method: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """As an async application would: even a plain method may need the running loop."""

    async def call() -> Any:
        answer = method(*arguments, **options)
        return await answer if inspect.isawaitable(answer) else answer

    return resolve(call())


def in_the_loops_thread(work: Callable[[], T]) -> T:
    """Runs it there, and the loop only while a call is awaited.

    That spares each call two switches of thread. No other thread may need the loop meanwhile.
    """
    return _current_loop().lend(work)


def start_loop() -> None:
    """Ahead of time, so that starting it is no part of a schedule."""
    _current_loop()


def on_the_second_loop() -> contextlib.AbstractContextManager[None]:
    """As in an application with a loop in each of its threads."""
    return _set(_uses_second_loop)


def alone_on_the_loop() -> contextlib.AbstractContextManager[None]:
    """No other task needs this loop meanwhile, so the scheduler may hold it up."""
    return _set(_is_alone)


def suspends(method: Callable[[], Any]) -> bool:
    """Whether a call of the function ever gives way to other tasks on the loop."""
    with applied(Tampering({"call": AWAIT, "nth": 0}), None) as counting:
        method()
    return AWAIT in counting.calls


def calls_awaited() -> int:
    """So far, in this process."""
    return _current_loop().calls


@contextlib.contextmanager
def _set(flag: contextvars.ContextVar[bool]) -> Iterator[None]:
    token = flag.set(True)
    try:
        yield
    finally:
        flag.reset(token)


class _Loop(asyncio.SelectorEventLoop):
    def __init__(self) -> None:
        super().__init__()
        self.calls = 0
        self.set_default_executor(ThreadPoolExecutor(thread_name_prefix="sessioncheck"))
        self._running: set[asyncio.Future[Any]] = set()  # a loop holds its tasks only weakly
        self.is_lent = False
        self._borrowers: list[Callable[[], None]] = []
        self._thread = threading.Thread(target=self._serve, name="sessioncheck loop", daemon=True)
        self._thread.start()

    def is_in_this_thread(self) -> bool:
        return threading.current_thread() is self._thread

    def lend(self, work: Callable[[], T]) -> T:
        outcome: Future[T] = Future()

        def borrow() -> None:
            self.is_lent = True
            try:
                outcome.set_result(work())
            except BaseException as error:
                outcome.set_exception(error)
            self.is_lent = False

        self._borrowers.append(borrow)
        self.call_soon_threadsafe(self.stop)
        return outcome.result()

    def run_one(self, value: Awaitable[Any]) -> Any:
        async def then_stop() -> Any:
            try:
                return await _awaited(value)
            finally:
                self.stop()

        task = self.create_task(then_stop())
        while not task.done():
            self.run_forever()
        return _result_of(task)

    def _serve(self) -> None:
        while True:
            self.run_forever()
            while self._borrowers:
                self._borrowers.pop()()

    def start(self, work: Any, when_done: Callable[[Any], None]) -> "asyncio.Task[Any]":
        task = self.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        task.add_done_callback(when_done)
        return task

    def run_in_executor(self, executor: Any, func: Any, *args: Any) -> Any:  # type: ignore[override]
        owner = _owner.get(None)
        if executor is not None or owner is None or owner.finished:
            return super().run_in_executor(executor, func, *args)
        future = self.create_future()
        owner.inbox.put(("job", functools.partial(self._run_job, future, func, args)))
        return future

    def _run_job(self, future: "asyncio.Future[Any]", func: Any, args: Any) -> None:
        try:
            settle = functools.partial(future.set_result, func(*args))
        except Exception as error:
            settle = functools.partial(future.set_exception, error)
        self.call_soon_threadsafe(lambda: future.done() or settle())


@functools.cache
def _loop_of(process: int, is_second: bool) -> _Loop:
    return _Loop()


def _current_loop() -> _Loop:
    return _loop_of(os.getpid(), _uses_second_loop.get())


class _Stepped:
    """`result` is the waiting thread's side. The loop tells it what happens through `inbox`."""

    patience = _PATIENCE_AT_FIRST

    def __init__(self, loop: _Loop, awaitable: Awaitable[Any]) -> None:
        self.inbox: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()
        self.finished = False
        #: The seconds of the long waits that have just followed each other.
        self._polled = 0.0
        self._loop = loop
        self._coroutine = _awaited(awaitable)
        self._lent_gate = locks.current_gate() if _is_alone.get() else None

    def result(self) -> Any:
        self._loop.call_soon_threadsafe(self._start)
        tampering, waits_for, cancels_late = current(), "", False
        while True:
            match self._next_message(waits_for):
                case "job", job:
                    locks.pause(locks.RELEASED, "to_thread")
                    job()
                case "suspended", waits_for:
                    if tampering and tampering.strikes(AWAIT):
                        cancels_late = tampering.error == LATE_CANCEL
                        if not cancels_late:
                            self._loop.call_soon_threadsafe(self._task.cancel)
                case "ready", permit:
                    # The step before this may have released a lock that another task waits for.
                    locks.pause(locks.RELEASED, AWAIT)
                    if waits_for == "time":
                        locks.pause(locks.SLEEP, "sleep")
                    if cancels_late:
                        self._loop.call_soon_threadsafe(self._task.cancel)
                    waits_for, cancels_late = "", False
                    self._loop.call_soon_threadsafe(_grant, permit)
                case _, task:
                    locks.pause(locks.RELEASED, "return")
                    return _result_of(task)

    def _next_message(self, waits_for: str) -> tuple[str, Any]:
        patience, since = max(_Stepped.patience - self._polled, 0), time.monotonic()
        while waits_for and locks.is_gated():
            try:
                if waits_for == "task":
                    self._let_the_loop_settle()
                    return self.inbox.get_nowait()
                message = self.inbox.get(timeout=patience)
                waited = time.monotonic() - since
                self._polled = self._polled + waited if waited > _SHORTEST_POLL else 0
                return message
            except queue.Empty:
                locks.pause(locks.BLOCKED if waits_for == "task" else locks.UNSEEN, AWAIT)
                if waits_for != "task":
                    _Stepped.patience, patience = _PATIENCE_LATER, _POLL_SECONDS
        return self.inbox.get()

    def _let_the_loop_settle(self) -> None:
        settled: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._loop.call_soon_threadsafe(lambda: self._loop.call_soon(settled.put, None))
        settled.get()

    def _start(self) -> None:
        def done(task: Any) -> None:
            self.finished = True
            if task.cancelled():
                _drop_cancellation(task)
            self.inbox.put(("done", task))

        _owner.set(self)
        self._task = self._loop.start(_awaited(cast(Awaitable[Any], self._steps())), done)

    @types.coroutine
    def _steps(self) -> Generator[Any, None, Any]:
        resume: Callable[[], Any] = functools.partial(self._coroutine.send, None)
        while True:
            try:
                with locks.gated(self._lent_gate) if self._lent_gate else contextlib.nullcontext():
                    awaited = resume()
            except StopIteration as returned:
                return returned.value
            finally:
                del resume  # or an error that it throws is in a cycle with this frame
            self.inbox.put(("suspended", "" if awaited is None else self._waits_for()))
            resume = functools.partial(self._coroutine.send, None)
            try:
                yield awaited
                permit = self._loop.create_future()
                self.inbox.put(("ready", permit))
                yield from permit
            except (Exception, asyncio.CancelledError) as error:
                resume = functools.partial(self._coroutine.throw, error)

    def _waits_for(self) -> str:
        """Empty if the wait is sure to end, however busy the machine is."""
        innermost: Any = self._coroutine
        while inspect.iscoroutine(innermost.cr_await):
            innermost = innermost.cr_await
        if innermost.cr_code is asyncio.sleep.__code__:
            return "time"
        module = innermost.cr_frame.f_globals.get("__name__")
        if module == "asyncio.threads":  # the waiting thread runs that job itself
            return ""
        return "task" if module in _WAITS_FOR_A_TASK else "something else"


async def _awaited(value: Awaitable[Any]) -> Any:
    try:
        return await value
    except SystemExit as request:  # which would only stop the loop, and look like a hang
        os._exit(request.code if isinstance(request.code, int) else 1)


def _grant(permit: "asyncio.Future[None]") -> None:
    if not permit.done():
        permit.set_result(None)


def _drop_cancellation(task: "asyncio.Future[Any]") -> None:
    """As a caller that has caught it would. Its traceback may hold a cursor, and so a lock."""
    with contextlib.suppress(asyncio.CancelledError):
        task.result()


def _result_of(task: "asyncio.Future[Any]") -> Any:
    if task.cancelled():
        raise Cancelled("the call was cancelled")
    return task.result()
