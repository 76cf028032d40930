"""The lines with which a script opens, calls and closes its handles."""

import ast
import contextlib
import re
from collections.abc import Iterable, Iterator, Sequence

from sessioncheck.calls.code import Code
from sessioncheck.calls.helpers.closing import aclose, close
from sessioncheck.calls.helpers.process import Process
from sessioncheck.calls.source import Inexpressible
from sessioncheck.calls.syntax import Syntax, literal
from sessioncheck.core.steps import LOCAL_HANDLES, Op, handle_of, is_old
from sessioncheck.derive.model import Model
from sessioncheck.targets.loading import takes_url
from sessioncheck.targets.target import Source, Target

_STACK = "stack"


class Handles:
    """With `in_subprocesses`, every handle is in a child process, and `main` only directs them.

    No process is then forked from one that has the store open.
    """

    def __init__(
        self, code: Code, syntax: Syntax, model: Model, target: Target, *, in_subprocesses: bool
    ) -> None:
        self.in_subprocesses = in_subprocesses
        self._code, self._syntax, self._model, self._target = code, syntax, model, target
        self._binding = model.declared.binding
        self._imports: dict[str, None] = {}
        self._open: dict[tuple[str, ...], str] = {}
        self._names: dict[tuple[str, ...], str] = {}
        self._running: dict[str, None] = {}
        self._source("A")

    @property
    def imports(self) -> list[str]:
        return list(self._imports)

    def opening(self, handle: str) -> str:
        return self._source(handle).opening

    def process(self, handle: str) -> str:
        """Starts the handle's process if need be, and gives its variable. A and B share one."""
        name = _process_of(handle)
        if self.in_subprocesses and name not in self._running:
            self._running[name] = None
            on_loop = "on_loop=True" if self._syntax.is_async else ""
            self._code.add(f"{name} = {self._code.helper(Process)}({on_loop})")
        return name

    def prepare(self, op: Op) -> None:
        """Opens what the step needs, unless each call opens that for itself."""
        self.process(handle_of(op))
        if not self.opens_per_call(op) and not self._binding.selection_for(op):
            self.store(op)

    def opens_per_call(self, op: Op) -> bool:
        """Whether each of the step's calls needs another object."""
        return any(text.startswith("f") for text in self._taken(op))

    @contextlib.contextmanager
    def scope(self) -> Iterator[None]:
        """What is opened meanwhile is not there for later lines."""
        before = dict(self._open)
        yield
        self._open = before

    def store(self, op: Op) -> str:
        """The object that the call goes to, once the lines that open it have been added."""
        handle = "A" if self._model.traits.volatile else handle_of(op)
        taken, first = self._taken(op), self._binding.selection_for(op)
        key = (handle, *taken, *([str(len(self._names))] if first else []))
        if key in self._open:
            return self._open[key]
        opening = self._opening(handle, taken)
        if self.opens_per_call(op):
            return f"({opening})"
        others = sum(known[0] == handle for known in self._names)
        name = self._names.setdefault(key, f"{_spelled(handle)}{others + 1 if others else ''}")
        self._open[key] = name
        self._code.add(f"{name} = {opening}")
        if first:
            self._code.add(self._sent(name, self._syntax.function(first, self._inner(name), op)))
        return name

    def call(self, op: Op, *, answer: bool, around: Sequence[str] = ()) -> str:
        """The call as an expression. `around` has a text for each side, in the store's process."""
        store, (before, after) = self.store(op), around or ("", "")
        call = self._syntax.call(op, self._inner(store), answer=answer)
        return self._sent(store, before + call + after)

    def coroutine(self, call: str) -> str:
        """The expression, not yet awaited."""
        return plain if (plain := _unawaited(call)) else f"{self._function(call, '')}()"

    def close(self, handles: Iterable[str]) -> None:
        awaits = self._syntax.is_async
        for handle in handles:
            names = [name for key, name in self._open.items() if key[0] == handle]
            is_entered = f"{_STACK}.enter_" in self.opening(handle)
            for name in names[:1] if is_entered else names:
                if is_entered:
                    is_async = "enter_async" in self.opening(handle)
                    stack = f"{_spelled(handle)}_{_STACK}"
                    line = f"await {stack}.aclose()" if is_async else f"{stack}.close()"
                else:
                    line = f"{self._code.helper(aclose if awaits else close)}({self._inner(name)})"
                    line = f"await {line}" if awaits else line
                self._code.add(self._sent(name, line))
            self.forget(handle)

    def forget(self, handle: str) -> None:
        self._open = {key: name for key, name in self._open.items() if key[0] != handle}

    def kill(self, handle: str) -> None:
        name = _process_of(handle)
        if name in self._running:
            del self._running[name]
            self._code.add(f"{name}.kill()")
        for each in LOCAL_HANDLES if handle in LOCAL_HANDLES else [handle]:
            self.forget(each)

    def _taken(self, op: Op) -> list[str]:
        return [literal(op[name], numbered="repeat" in op) for name in self._binding.factory_takes]

    def _opening(self, handle: str, taken: Sequence[str]) -> str:
        previous = self._target.previous
        has_url = not (previous and is_old(handle)) or takes_url(previous)
        url = ["url=URL"] if self._target.server and has_url else []
        opening = self.opening(handle).format(", ".join(["directory", *taken, *url]))
        opening = opening.replace(f"{_STACK}.enter_", f"{_spelled(handle)}_{_STACK}.enter_", 1)
        if self._binding.wrap:
            opening = self._syntax.function(self._binding.wrap, opening, {})
        if not self.in_subprocesses:
            return opening
        return f"{self.process(handle)}.open({self._callable(opening, '')})"

    def _source(self, handle: str) -> Source:
        target, traits = self._target, self._model.traits
        source = target.source
        if is_old(handle) and target.previous:
            source, traits = _as_old(target.previous), traits.previous or traits
            if traits.awaits != self._model.traits.awaits:
                raise Inexpressible
        if source is None:
            raise Inexpressible
        source = source.entering(traits.entered_by) if traits.entered_by else source
        for line in source.imports:
            self._imports[re.sub(f"^{_STACK} =", f"{_spelled(handle)}_{_STACK} =", line)] = None
        return source

    def _inner(self, store: str) -> str:
        return "store" if self.in_subprocesses else store

    def _sent(self, store: str, call: str) -> str:
        return f"{store}.call({self._callable(call, 'store')})" if self.in_subprocesses else call

    def _callable(self, call: str, parameter: str) -> str:
        if plain := _unawaited(call):
            return f"lambda {parameter}".strip() + f": {plain}"
        return self._function(call, parameter)

    def _function(self, call: str, parameter: str) -> str:
        with self._code.block(f"async def call({parameter}):"):
            self._code.add(f"return {call}")
        return "call"


def _spelled(handle: str) -> str:
    return handle.lower().replace(" ", "_")


def _process_of(handle: str) -> str:
    return "process" if handle in LOCAL_HANDLES else f"process_{_spelled(handle)}"


def _unawaited(call: str) -> str | None:
    """The expression without its `await`, unless it has one further in."""
    tree = ast.parse(call, mode="eval").body
    is_awaited = isinstance(tree, ast.Await) and call.startswith("await ")
    inner = list(ast.walk(tree))[is_awaited:]
    if any(isinstance(node, ast.Await) or getattr(node, "is_async", 0) for node in inner):
        return None
    return call.removeprefix("await ") if is_awaited else call


def _as_old(previous: Target) -> Source | None:
    """The previous factory under another name, since both versions may have the same one."""
    where, _, attribute = previous.name.rpartition(":")
    if previous.source is None or not where:
        return None
    first = attribute.partition(".")[0]
    imports = [f"from {where} import {first} as old_{first}"]
    if where.endswith(".py"):
        paths = (line for line in previous.source.imports if line.startswith("sys.path"))
        imports = [*paths, "import runpy", f"old_{first} = runpy.run_path({where!a})[{first!a}]"]
    stacks = (line for line in previous.source.imports if line.startswith(f"{_STACK} ="))
    opening = previous.source.opening.replace(f"{attribute}({{}})", f"old_{attribute}({{}})")
    return Source([*imports, *stacks], opening)
