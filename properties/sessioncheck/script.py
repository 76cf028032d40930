"""Writes a finding as a short program in the store's own interface, for a bug report."""

import itertools
import re
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

from sessioncheck.compare import Json
from sessioncheck.contract import Contract
from sessioncheck.properties import Violation
from sessioncheck.steps import PROCESS_HANDLES, Op, Outcome, Trace, bare, handle_of, in_sequence

_ATTEMPTS = 200
_MAX_RACING_OPS = 8
_MAX_LITERAL = 1500
_INDENT = "    "
_FAILS = "'it raises'"
_ATTEMPT = f"""

def attempt(call):
    try:
        return call()
    except Exception:
        return {_FAILS}"""


class Syntax(ABC):
    """The calls of one contract, as Python source."""

    #: The lines that `statements` rely on.
    preamble: Sequence[str] = ()

    def arguments(self, op: Op) -> tuple[str, ...]:
        """What the factory takes, after the directory, to open the object that `op` goes to."""
        return ()

    def needs_its_own_object(self, op: Op) -> bool:
        return False

    def helpers(self, body: str) -> list[str]:
        """The definitions that these lines of a script rely on."""
        return []

    def preparation(self, op: Op, store: str) -> list[str]:
        """Statements that come before the `expression`."""
        return []

    @abstractmethod
    def expression(self, op: Op, store: str) -> str | None:
        """Evaluates to the operation's result. None if the interface has no way to say it."""

    def aftermath(self, op: Op, result: str) -> list[str]:
        """Statements that come after it, given the name of its result."""
        return []

    def literal(self, op: Op, result: Json) -> str:
        return literal(result)

    def may_raise(self, op: Op) -> bool:
        """Whether a store is free to refuse the operation."""
        return False


def literal(value: Json) -> str:
    """In ASCII, so that text that looks alike can be told apart."""
    if isinstance(value, dict):
        if value.keys() == {"$unserialisable"}:
            return "object()"
        return "{" + ", ".join(f"{literal(k)}: {literal(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(literal, value)) + "]"
    if isinstance(value, str) and (run := re.match(r"(?s)(.{1,5}?)\1{99,}", value)):
        rest = f" + {literal(value[run.end() :])}" * (run.end() < len(value))
        return f"{run[1]!a} * {run.end() // len(run[1])}{rest}"
    return ascii(value)


def write(violation: Violation, contract: Contract[Any]) -> str | None:
    """None where only the checker can stage the failure: a fault, a crash, another process."""
    syntax, source, flat = contract.syntax(), contract.target.source, in_sequence(violation.steps)
    staged = any("fault" in s or "crash" in s or handle_of(s) in PROCESS_HANDLES for s in flat)
    if syntax is None or source is None or staged:
        return None
    try:
        return _Script(violation, contract, syntax).text()
    except _Inexpressible:
        return None


class _Inexpressible(Exception):
    pass


class _Script:
    def __init__(self, violation: Violation, contract: Contract[Any], syntax: Syntax) -> None:
        self._violation = violation
        self._contract = contract
        self._syntax = syntax
        self._source = contract.target.source
        self._is_async = contract.traits.awaits or "await" in self._opening("")
        self._open: dict[tuple[str, ...], str] = {}
        self._names: dict[tuple[str, ...], str] = {}
        self._lines: list[str] = []

    def text(self) -> str:
        steps, broken = self._violation.steps, self._violation.property
        race = next((i for i, step in enumerate(steps) if step["op"] == "concurrently"), None)
        state = self._contract.initial()
        for step in steps[: -1 if race is None else race]:
            self._step(step, state)
            state = self._contract.after(state, [step])
        if race is None:
            self._last_step(steps[-1])
        else:
            self._race(steps[race], steps[race + 1 :], state)
        run = "asyncio.run(asyncio.wait_for({}, 30))" if self._is_async else "{}"
        ending = [
            "with tempfile.TemporaryDirectory() as scratch:",
            _INDENT + run.format("main(Path(scratch))"),
        ]
        if race is not None or not self._violation.exact:
            ending = [f"for _ in range({_ATTEMPTS}):  # it is a race", *_indented(ending)]
        body = "\n".join(
            [
                *self._syntax.preamble,
                *(self._source.imports if self._source else ()),
                *self._syntax.helpers("\n".join(self._lines)),
                *[_ATTEMPT] * any("attempt(" in line for line in self._lines),
                f"\n\n{'async ' * self._is_async}def main(directory):",
                *_indented(self._lines),
                "\n",
                *ending,
            ]
        )
        used = [m for m in ("asyncio", "contextlib", "json", "sys", "tempfile") if f"{m}." in body]
        imports = [f"import {module}" for module in used]
        imports += ["from concurrent.futures import ThreadPoolExecutor"] * ("ThreadPool" in body)
        title = textwrap.fill(f"{broken.name}: {broken.sentence}", 96)
        return "\n".join([f'"""{title}"""', "", *imports, "from pathlib import Path", "", body, ""])

    def _step(self, step: Op, state: Any) -> None:
        if step["op"] == "reopen":
            if not self._contract.traits.volatile:
                self._open = {k: v for k, v in self._open.items() if k[0] != handle_of(step)}
            return
        call, after = self._call(step), self._syntax.aftermath(step, "result")
        lines = [f"result = {call}" if "(result" in "".join(after) else call, *after]
        if self._syntax.may_raise(step) or "ok" not in self._contract.step(state, step)[0][0]:
            lines = ["with contextlib.suppress(Exception):  # it may refuse", *_indented(lines)]
        self._lines += lines

    def _last_step(self, step: Op) -> None:
        if step["op"] == "reopen":
            raise _Inexpressible
        if step.get("scribble") and not self._contract.is_read(step):
            return self._step(step, self._contract.initial())
        call, allowed = self._call(step), self._violation.allowed
        values = [self._syntax.literal(step, o["ok"]) for o in allowed if "ok" in o]
        if allowed and not values:
            if self._violation.difference.kind != "accepted":
                raise _Inexpressible  # it raises, and only the adapter can tell that it is wrong
            self._lines += _must_raise(call, allowed[0])
        elif not values:
            self._lines.append(call)
        else:
            self._lines += [f"actual = {call}", *self._comparison(step, [*dict.fromkeys(values)])]

    def _comparison(self, step: Op, values: list[str]) -> list[str]:
        found, lines = self._violation.difference, []
        element = re.match(r"result\[(\d+)\]", found.path)
        if len(values[0]) > _MAX_LITERAL and element:
            at, whole = int(element[1]), self._violation.allowed[0]["ok"]
            lines = [f"actual = actual[{at}:{at + 1}]  # of {len(whole):,} expected"]
            values = [self._syntax.literal(step, whole[at : at + 1])]
        if found.expected == found.actual:  # as Python sees it, like 1 and True
            exactly = "json.dumps({}, sort_keys=True)".format
            test = f"{exactly('actual')} == {exactly('expected')}"
            return [*lines, f"expected = {values[0]}", f"assert {test}, actual"]
        if len(values) > 1:
            return [*lines, f"allowed = [{', '.join(values)}]", "assert actual in allowed, actual"]
        return [*lines, f"expected = {values[0]}", "assert actual == expected, actual"]

    def _race(self, step: Op, later: Trace, state: Any) -> None:
        tasks = [[op | {"handle": task["handle"]} for op in task["ops"]] for task in step["tasks"]]
        ops = [*itertools.chain.from_iterable(tasks), *later]
        if len(ops) > _MAX_RACING_OPS or any(op["op"] in ("reopen", "concurrently") for op in ops):
            raise _Inexpressible
        possible = dict.fromkeys(self._possible(tasks, later, state))
        may_fail = any(_FAILS in answers for answers in possible)
        if may_fail and self._is_async:
            raise _Inexpressible
        form = "attempt(lambda: {})" if may_fail else "{}"
        calls = [[form.format(self._call(op)) for op in task] for task in tasks]
        for index, made in enumerate(calls):
            self._lines += ["", f"{'async ' * self._is_async}def task_{index}():"]
            self._lines.append(f"{_INDENT}return [{', '.join(made)}]")
        names = [f"task_{index}" for index in range(len(tasks))]
        self._lines.append("")
        if self._is_async:
            self._lines.append(f"answers = await asyncio.gather({'(), '.join(names)}())")
        else:
            self._lines += [
                "sys.setswitchinterval(1e-6)",
                "with ThreadPoolExecutor() as pool:",
                f"{_INDENT}answers = list(pool.map(lambda task: task(), [{', '.join(names)}]))",
            ]
        if later:
            afterwards = ", ".join([form.format(self._call(op)) for op in later])
            self._lines.append(f"answers.append([{afterwards}])")
        self._lines += [
            "possible = [  # what the calls answer one at a time, in each order",
            *(f"{_INDENT}{answers}," for answers in possible),
            "]",
            "assert answers in possible, answers",
        ]

    def _possible(self, tasks: list[list[Op]], later: Trace, start: Any) -> Iterator[str]:
        groups = [*tasks, *[list(later)] * bool(later)]

        def orders(state: Any, answers: list[list[str]]) -> Iterator[str]:
            pending = [i for i, ops in enumerate(groups) if len(answers[i]) < len(ops)]
            if not pending:
                yield "[" + ", ".join(f"[{', '.join(given)}]" for given in answers) + "]"
            for index in [i for i in pending if i < len(tasks)] or pending:
                op = groups[index][len(answers[index])]
                outcome, after = self._contract.step(state, op)[0]
                answer = self._syntax.literal(op, outcome["ok"]) if "ok" in outcome else _FAILS
                given = [*answers[index], answer]
                yield from orders(after, [*answers[:index], given, *answers[index + 1 :]])

        return orders(start, [[] for _ in groups])

    def _call(self, op: Op) -> str:
        """The expression, once the lines that it needs have been added."""
        handle = "A" if self._contract.traits.volatile else handle_of(op)
        key = (handle, *self._syntax.arguments(op))
        if self._syntax.needs_its_own_object(op):
            key = (f"{handle}_{len(self._names)}", *key[1:])
        if key not in self._open:
            others = sum(known[0] == handle for known in self._names)
            name = self._names.setdefault(key, f"{handle.lower()}{others + 1 if others else ''}")
            self._open[key] = name
            self._lines.append(f"{name} = {self._opening(', '.join(['directory', *key[1:]]))}")
        self._lines += self._syntax.preparation(bare(op), self._open[key])
        if (expression := self._syntax.expression(bare(op), self._open[key])) is None:
            raise _Inexpressible
        return expression

    def _opening(self, arguments: str) -> str:
        return self._source.opening.format(arguments) if self._source else ""


def _must_raise(call: str, expected: Outcome) -> list[str]:
    return [
        "try:",
        f"{_INDENT}actual = {call}",
        "except Exception:",
        f"{_INDENT}pass  # as it should: {expected['error']}",
        "else:",
        f"{_INDENT}raise AssertionError(f'no error, but {{actual!r}}')",
    ]


def _indented(lines: Sequence[str]) -> list[str]:
    return [line and _INDENT + line for line in lines]
