"""Writes a finding as a short program in the store's own interface, for a bug report."""

import itertools
import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

from sessioncheck.calls.javascript import script as javascript
from sessioncheck.calls.source import Inexpressible
from sessioncheck.calls.syntax import Syntax, literal
from sessioncheck.core.properties import ADDED_FIELDS_STAY, Violation
from sessioncheck.core.steps import (
    LOCAL_HANDLES,
    Op,
    Outcome,
    Trace,
    handle_of,
    in_sequence,
    is_operation,
    numbered,
    on,
    operations,
    without,
)
from sessioncheck.derive.draft import Vocabulary
from sessioncheck.spec.binding import Method
from sessioncheck.targets.target import Source, Target
from sessioncheck.world.servers import Server

_ATTEMPTS = 200
_MAX_RACING_OPS = 12
_MAX_SPELLED_OUT = 200
_MAX_LITERAL = 1500
_ONLY_FOR_THE_CHECKER = {"growth", "cost", "dry_run", "burst", "cold", "wire", "crash", "clock"}
_INDENT = "    "
_FAILS = "'it raises'"
_HEAD_START = (
    "for _ in range(random.randrange(12)):  # or each attempt would go the same way",
    f"{_INDENT}await asyncio.sleep(0)",
)
_ATTEMPT = f"""def attempt(call):
    try:
        return call()
    except Exception:
        return {_FAILS}"""


def write(violation: Violation, words: Vocabulary, target: Target) -> str | None:
    """None where only the checker can stage the failure: a fault, a crash, another process."""
    source, flat, model = target.source, in_sequence(violation.steps), words.model
    declared = map(model.operation, operations(violation.steps))
    if not model.declared.binding.scripted or not all(each.scripted for each in declared):
        return None
    staged = any("fault" in s or "crash" in s or handle_of(s) not in LOCAL_HANDLES for s in flat)
    if staged or any(_ONLY_FOR_THE_CHECKER & s.keys() for s in violation.steps):
        return None
    if source and (entered_by := words.model.traits.entered_by):
        source = source.entering(entered_by)
    try:
        if target.export:
            return javascript.write(violation, model, target, target.export)
        return source and _Script(violation, words, source, target.server).text()
    except Inexpressible:
        return None


class _Script:
    def __init__(
        self, violation: Violation, words: Vocabulary, source: Source, server: Server | None
    ) -> None:
        self._violation, self._model, self._source = violation, words.model, source
        self._syntax = Syntax(words)
        self._binding = words.model.declared.binding
        self._syntax.fit(violation.steps, source.opening)
        self._is_async = self._syntax.is_async
        self._async = "async " if self._is_async else ""
        self._open: dict[tuple[str, ...], str] = {}
        self._names: dict[tuple[str, ...], str] = {}
        self._lines: list[str] = []
        self._url = ["url=URL"] if server else []
        self._variable = server.variable if server else None

    def text(self) -> str:
        steps, broken = self._steps(), self._violation.property
        race = next((i for i, step in enumerate(steps) if step["op"] == "concurrently"), None)
        state = self._model.initial()
        for step in steps[: -1 if race is None else race]:
            self._step(step, state)
            state = self._model.after(state, [step])
        if race is None:
            self._last_step(steps[-1], state)
        else:
            self._race(steps[race], steps[race + 1 :], state)
        if any("kept=kept" in line for line in self._lines):
            self._lines.insert(0, "kept = {}")
        if self._syntax.uses_names:
            self._lines.insert(0, "names = Names()")
        run = "asyncio.run(asyncio.wait_for({}, 30))" if self._is_async else "{}"
        ending = [
            "with tempfile.TemporaryDirectory() as scratch:",
            _INDENT + run.format("main(Path(scratch))"),
        ]
        if race is not None or not self._violation.exact:
            ending = [f"for _ in range({_ATTEMPTS}):  # it is a race", *_indented(ending)]
        definitions = self._syntax.definitions
        url = f"os.environ[{self._variable!a}]" if self._variable else "sys.argv[1]"
        blocks = [f"URL = {url}  # of the server"] if self._url else []
        blocks.append("\n".join([f"{self._async}def main(directory):", *_indented(self._lines)]))
        blocks += definitions.blocks.values()
        blocks += [_ATTEMPT] if any("attempt(" in line for line in self._lines) else []
        body = "\n\n\n".join(
            ["\n".join(self._source.imports), *dict.fromkeys(blocks), "\n".join(ending)]
        )
        imports = [
            f"import {m}"
            for m in ("asyncio", "contextlib", "json", "random", "sys", "tempfile")
            if f"{m}." in body
        ]
        imports += (
            ["from concurrent.futures import ThreadPoolExecutor"] if "ThreadPool" in body else []
        )
        imports += ["import os"] if self._variable else []
        imports += ["from pathlib import Path", *definitions.imports]
        title = textwrap.fill(f"{broken.name}: {broken.sentence}", 96)
        ordered = sorted(dict.fromkeys(imports), key=lambda line: (line.startswith("from"), line))
        return "\n".join([f'"""{title}"""', "", *ordered, "", body, ""])

    def _steps(self) -> list[Op]:
        """With the last one as the single call that went wrong, and what no loop can say spelled
        out.
        """
        *earlier, last = self._violation.steps
        if "repeat" in last:
            number = self._violation.repetition
            earlier += [last | {"repeat": number}] if number else []
            last = numbered(without(last, "repeat"), number)
        steps: list[Op] = []
        for step in (*earlier, last):
            is_kept = not is_operation(step) or self._syntax.is_compact(step)
            steps += [step] if is_kept else self._model.calls(step)
        if len(steps) > _MAX_SPELLED_OUT:
            raise Inexpressible
        return steps

    def _step(self, step: Op, state: Any) -> None:
        if step["op"] == "reopen":
            if not self._model.traits.volatile:
                self._open = {k: v for k, v in self._open.items() if k[0] != handle_of(step)}
            return
        store, first = self._store(step), next(iter(self._model.calls(step)))
        lines = self._scribbled(step, store) or [self._syntax.call(step, store, answer=False)]
        if self._model.is_refusable(first) or any(
            "ok" not in a.outcome for a in self._model.step(state, first)
        ):
            lines = ["with contextlib.suppress(Exception):  # it may refuse", *_indented(lines)]
        self._lines += (
            [f"for n in range({step['repeat']}):", *_indented(lines)] if "repeat" in step else lines
        )

    def _scribbled(self, step: Op, store: str) -> list[str]:
        """A function that is the native call does its own scribbling."""
        if not step.get("scribble") or not isinstance(self._model.operation(step).native, Method):
            return []
        if not (name := self._syntax.stored_parameter(step)):
            return [
                f"result = {self._syntax.call(step, store, answer=False)}",
                self._syntax.scribbling("result"),
            ]
        given = self._syntax.parameters(step)[name]
        call = self._syntax.call(step, store, answer=False, given="given")
        return [
            f"given = {given}",
            call,
            f"assert given == {given}, given",
            self._syntax.scribbling("given"),
        ]

    def _last_step(self, step: Op, state: Any) -> None:
        if step["op"] == "reopen" or self._violation.property == ADDED_FIELDS_STAY:
            raise Inexpressible
        if step.get("scribble") and self._syntax.stored_parameter(step):
            return self._step(step, state)
        store, allowed = self._store(step), self._violation.allowed
        values = [self._syntax.value(outcome["ok"]) for outcome in allowed if "ok" in outcome]
        call = self._syntax.call(step, store, answer=bool(values))
        if allowed and not values:
            if self._violation.difference.kind != "accepted":
                raise Inexpressible  # it raises, and only the adapter can tell that it is wrong
            self._lines += _must_raise(call, allowed[0])
        elif not values:
            self._lines.append(call)
        else:
            self._lines += [f"actual = {call}", *self._comparison([*dict.fromkeys(values)])]
        return None

    def _comparison(self, values: list[str]) -> list[str]:
        found, lines = self._violation.difference, []
        element = re.match(r"result\[(\d+)\]", found.path)
        if len(values[0]) > _MAX_LITERAL and element:
            at, whole = int(element[1]), self._violation.allowed[0]["ok"]
            lines = [f"actual = actual[{at}:{at + 1}]  # of {len(whole):,} expected"]
            values = [self._syntax.value(whole[at : at + 1])]
        if found.expected == found.actual:  # as Python sees it, like 1 and True
            exactly = "json.dumps({}, sort_keys=True)".format
            test = f"{exactly('actual')} == {exactly('expected')}"
            return [*lines, f"expected = {values[0]}", f"assert {test}, actual"]
        if len(values) > 1:
            return [*lines, f"allowed = [{', '.join(values)}]", "assert actual in allowed, actual"]
        return [*lines, f"expected = {values[0]}", "assert actual == expected, actual"]

    def _race(self, step: Op, later: Trace, state: Any) -> None:
        tasks = [[on(task["handle"], op) for op in task["ops"]] for task in step["tasks"]]
        ops = [*itertools.chain.from_iterable(tasks), *later]
        if len(ops) > _MAX_RACING_OPS or any(not is_operation(op) or "repeat" in op for op in ops):
            raise Inexpressible
        kinds = (made for op in ops for made in self._model.operation(op).made_kinds.values())
        if any(made.id not in self._model.declared.key.values() for made in kinds):
            raise Inexpressible  # one task may see what another has made before that has a name
        possible = dict.fromkeys(self._possible(tasks, later, state))
        may_fail = any(_FAILS in answers for answers in possible)
        if may_fail and self._is_async:
            raise Inexpressible

        def answers(ops: Trace) -> str:
            calls = (self._syntax.call(op, self._store(op), answer=True) for op in ops)
            return "[" + ", ".join(f"attempt(lambda: {c})" if may_fail else c for c in calls) + "]"

        for index, returned in enumerate(list(map(answers, tasks))):
            body = [*(_HEAD_START if self._is_async else ()), f"return {returned}"]
            self._lines += ["", f"{self._async}def task_{index}():", *_indented(body)]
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
            afterwards = answers(later)
            self._lines.append(f"answers.append({afterwards})")
        self._lines += [
            "possible = [  # what the calls answer one at a time, in each order",
            *(f"{_INDENT}{each}," for each in possible),
            "]",
            "assert answers in possible, answers",
        ]

    def _possible(self, tasks: list[list[Op]], later: Trace, start: Any) -> Iterator[str]:
        groups = [*tasks, list(later)] if later else tasks

        def orders(state: Any, answers: list[list[str]]) -> Iterator[str]:
            pending = [i for i, ops in enumerate(groups) if len(answers[i]) < len(ops)]
            if not pending:
                yield "[" + ", ".join(f"[{', '.join(given)}]" for given in answers) + "]"
            for index in [i for i in pending if i < len(tasks)] or pending:
                [*_, op] = self._model.calls(groups[index][len(answers[index])])
                outcome, after, _ = self._model.step(state, op)[0]
                given = [
                    *answers[index],
                    self._syntax.value(outcome["ok"]) if "ok" in outcome else _FAILS,
                ]
                yield from orders(after, [*answers[:index], given, *answers[index + 1 :]])

        return orders(start, [[] for _ in groups])

    def _store(self, op: Op) -> str:
        """The object that the call goes to, once the lines that open it have been added."""
        handle = "A" if self._model.traits.volatile else handle_of(op)
        taken = [literal(op[name], numbered="repeat" in op) for name in self._binding.factory_takes]
        opening = self._source.opening.format(", ".join(["directory", *taken, *self._url]))
        if self._binding.wrap:
            opening = self._syntax.function(self._binding.wrap, opening, {})
        if any(text.startswith("f") for text in taken):  # another object for each `n`
            return f"({opening})"
        first = self._binding.selection_for(op)
        key = (f"{handle}_{len(self._names)}" if first else handle, *taken)
        if key not in self._open:
            others = sum(known[0] == key[0] for known in self._names)
            name = self._names.setdefault(key, f"{key[0].lower()}{others + 1 if others else ''}")
            self._open[key] = name
            self._lines.append(f"{name} = {opening}")
            self._lines += [self._syntax.function(first, name, op)] if first else []
        return self._open[key]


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
