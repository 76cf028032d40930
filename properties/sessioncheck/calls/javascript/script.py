"""Writes the steps of a finding as calls of the functions in `targets/node/steps`."""

import itertools
import json
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from sessioncheck.calls.captions import captioned
from sessioncheck.calls.expecting import may_refuse
from sessioncheck.calls.javascript.source import MESSAGE, declarations, literal, used_by
from sessioncheck.calls.source import Inexpressible
from sessioncheck.core.properties import Violation
from sessioncheck.core.steps import (
    FREE,
    Op,
    Trace,
    bare,
    handle_of,
    is_operation,
    on,
    without,
)
from sessioncheck.derive.model import Model
from sessioncheck.spec.batch import SHORTHAND
from sessioncheck.spec.context import Context
from sessioncheck.targets.target import Export, Target

_MAX_RACING_OPS, _MAX_POSSIBLE = 12, 40
_MAX_LITERAL, _MAX_SCRIPT = 1500, 100_000
#: A race is tried with each task started so many ticks late, beyond those of its schedule.
_OFFSETS = 40
_INDENT = "  "


def write(violation: Violation, model: Model, target: Target, export: Export) -> str:
    """Raises `Inexpressible`."""
    body = _Body(violation, model, target)
    main = "\n".join(body.lines)
    opening = [f"const FACTORY = pathToFileURL({json.dumps(export.file)});"]
    if target.handshake and target.handshake["tsx"]:
        opening.append('await fromProject("tsx");')
    if "new messages." in main:
        opening.append('const messages = await fromProject("@langchain/core/messages");')
    name = json.dumps(export.name)
    opening.append("const exported = await import(FACTORY);")
    opening.append(f"const factory = exported[{name}] ?? exported.default[{name}];")
    if server := target.server:
        where = (
            f"process.env[{json.dumps(server.variable)}]" if server.variable else "process.argv[2]"
        )
        opening.append(f"const url = {where}; // of the server")
    ending = "process.exit(0); // whatever is still open"
    used = used_by("\n".join([*opening, main]), model.declared.store.name)
    imports = [each for each in used if each.startswith("import ")]
    constants = [each for each in used if re.match(r"(//.*\n)*const ", each)]
    functions = [each for each in used if each not in (*imports, *constants)]
    broken = violation.property
    # JavaScript also ends a comment at U+2028, which `split` takes out and `wrap` does not.
    sentence = " ".join(f"{broken.name}: {broken.sentence}".split())
    title = "\n".join(f"// {line}" for line in textwrap.wrap(sentence, 96))
    blocks = [title, _merged(imports), "\n".join([*opening, *constants]), f"{main}\n{ending}"]
    if len(text := "\n\n".join([*blocks, *functions]) + "\n") > _MAX_SCRIPT:
        raise Inexpressible
    return text


def _merged(imports: Sequence[str]) -> str:
    """One line for each module. Each of the `imports` has one name."""
    names = defaultdict(list)
    for _, _, name, _, _, module in map(str.split, imports):
        names[module].append(name)
    lines = [f"import {{ {', '.join(names[module])} }} from {module}" for module in sorted(names)]
    return "\n".join(['import assert from "node:assert/strict";', *lines])


class _Body:
    def __init__(self, violation: Violation, model: Model, target: Target) -> None:
        self._violation, self._model, self._has_url = violation, model, target.server is not None
        self._open: dict[tuple[str, ...], str] = {}
        self._opened = 0
        self._lines: list[str] = []
        # Messages hold fields of LangChain's own, and what is not JSON is equal only to itself.
        spelled = json.dumps(violation.steps)
        self._compares_json = bool(MESSAGE.search(spelled)) or "$unserialisable" in spelled
        captions, steps = zip(*captioned(violation, violation.steps), strict=True)
        race = next((i for i, step in enumerate(steps) if step["op"] == "concurrently"), None)
        judged, state = len(steps) - 1 if race is None else race, model.initial()
        for caption, step in zip(captions[:judged], steps, strict=False):
            self._lines.append(f"// {caption}")
            self._step(step, state)
            state = model.after(state, [step])
        self._lines.append(f"// {captions[judged]}")
        if race is None:
            self._last_step(steps[-1])
        else:
            self._race(steps[race], steps[race + 1 :], captions[race + 1 :], state)
        self.lines = _block("await inNewDirectory(async (directory) => {", self._lines, "});")
        if race is not None:
            self.lines = _at_each_offset(steps[race]["schedule"], self.lines)
        elif not violation.exact:
            self.lines = _block("for (let run = 0; run < 200; run++) {", self.lines)

    def _step(self, step: Op, state: Any) -> None:
        if step["op"] == "reopen":
            for key in [k for k in self._open if k[0] == handle_of(step)]:
                if not self._model.traits.volatile:
                    self._lines.append(f"await close({self._open.pop(key)});")
            return
        is_refusable = may_refuse(self._model, state, step)
        ending = ".catch(() => {}); // it may refuse" if is_refusable else ";"
        if step.get("scribble"):
            given = f"const given = {self._arguments(step) or '{}'};"
            call = self._call(step, "given")
            lines = _block("{", [given, f"scribble([given, await {call}]);"])
        elif "each" in step:
            lines = [f"await {self._call(op)}{ending}" for op in self._model.calls(step)]
        else:
            lines = [f"await {self._call(step)}{ending}"]
        loop = f"for (let n = 0; n < {step.get('repeat')}; n++) {{"
        self._lines += _block(loop, lines) if "repeat" in step else lines

    def _last_step(self, step: Op) -> None:
        values = [outcome["ok"] for outcome in self._violation.allowed if "ok" in outcome]
        if (
            not is_operation(step)
            or step.get("scribble")
            or (self._violation.allowed and not values)
        ):
            raise Inexpressible
        actual = self._answer(step)
        element = re.match(r"result\[(\d+)\]", self._violation.difference.path)
        if element and values and len(self._expected(values[0])) > _MAX_LITERAL:
            at = int(element[1])
            actual, values = f"({actual}).slice({at}, {at + 1})", [values[0][at : at + 1]]
        self._lines.append(f"const actual = {actual};")
        self._compare("actual", list(dict.fromkeys(map(self._expected, values))))

    def _race(self, step: Op, later: Trace, captions: Sequence[str], state: Any) -> None:
        tasks = [[on(task["handle"], op) for op in task["ops"]] for task in step["tasks"]]
        ops = [*itertools.chain.from_iterable(tasks), *later]
        if len(ops) > _MAX_RACING_OPS or any(not is_operation(op) or "repeat" in op for op in ops):
            raise Inexpressible
        started = [
            f"after({'' if index else '-'}offset, turns).then(async () => {self._answers(ops)}),"
            for index, ops in enumerate(tasks)
        ]
        self._lines += _block("const answers = await Promise.all([", started, "]);")
        if later:
            pairs = zip(later, captions, strict=True)
            afterwards = [f"{self._answer(op)}, // {caption}" for op, caption in pairs]
            self._lines += _block("answers.push([", afterwards, "]);")
        possible = list(dict.fromkeys(map(self._expected, self._possible(tasks, later, state))))
        if len(possible) > _MAX_POSSIBLE:
            raise Inexpressible
        self._lines.append("// What the calls answer one at a time, in any order.")
        self._compare("answers", possible)

    def _possible(self, tasks: list[list[Op]], later: Trace, start: Any) -> Iterator[Any]:
        model, groups = self._model, [*tasks, list(later)] if later else tasks

        def orders(state: Any, answers: list[list[Any]]) -> Iterator[Any]:
            pending = [i for i, ops in enumerate(groups) if len(answers[i]) < len(ops)]
            if not pending:
                yield answers
            for index in [i for i in pending if i < len(tasks)] or pending:
                [*_, op] = model.calls(groups[index][len(answers[index])])
                if index < len(tasks) and model.is_write(op) and model.asks_for_rivals(op):
                    rivals = (o for i, ops in enumerate(tasks) if i != index for o in ops)
                    op = op | {"alongside": list(filter(model.is_write, rivals))}
                for outcome, after, breaks in model.step(state, op):
                    if "ok" in outcome and breaks is None:
                        given = [*answers[index], outcome["ok"]]
                        yield from orders(after, [*answers[:index], given, *answers[index + 1 :]])

        return orders(start, [[] for _ in groups])

    def _compare(self, name: str, allowed: Sequence[str]) -> None:
        if len(allowed) == 1:
            self._lines.append(f"assert.deepEqual({name}, {allowed[0]});")
        elif allowed:
            self._lines += _block("const allowed = [", [f"{each}," for each in allowed], "];")
            closest = f"allowed.find((each) => isDeepStrictEqual({name}, each)) ?? allowed[0]"
            self._lines.append(f"assert.deepEqual({name}, {closest});")

    def _expected(self, value: Any) -> str:
        return literal(value, tags=not self._compares_json)

    def _answers(self, ops: Trace) -> str:
        return f"[{', '.join(map(self._answer, ops))}]"

    def _answer(self, op: Op) -> str:
        answer = f"(await {self._call(op)}) ?? null"
        return f"toJson({answer}, true)" if self._compares_json else answer

    def _call(self, op: Op, given: str | None = None) -> str:
        name = re.sub(r"_(.)", lambda found: found[1].upper(), op["op"])
        known = declarations(self._model.declared.store.name)
        if (function := next((n for n in (name, f"{name}_") if n in known), None)) is None:
            raise Inexpressible
        arguments = [self._store(op), given or self._arguments(op)]
        return f"{function}({', '.join(filter(None, arguments))})"

    def _arguments(self, op: Op) -> str:
        taken = self._model.declared.binding.factory_takes
        fields = without(bare(op), "op", "scribble", "schedule", *SHORTHAND, *taken)
        spelled = [f"{n}: {literal(v, numbered='repeat' in op)}" for n, v in fields.items()]
        if "count" in op and (batch := self._model.operation(op).batch):
            each = literal(
                batch.shape.element.usual(Context(self._model.traits.details)), numbered=True
            )
            numbers = f"Array.from({{ length: {op['count']} }}, (_, n) => n + {op.get('first', 0)})"
            spelled.append(f"{batch.name}: {numbers}.map((n) => ({each}))")
        return f"{{ {', '.join(spelled)} }}" if spelled else ""

    def _store(self, op: Op) -> str:
        """The object that the call goes to, once the line that opens it has been added."""
        handle = "A" if self._model.traits.volatile else handle_of(op)
        taken = self._model.declared.binding.factory_takes
        ids = [f"{name}Id: {literal(op[name], numbered='repeat' in op)}" for name in taken]
        given = ", ".join(["directory", *ids, *(["url"] if self._has_url else [])])
        opening, key = f"await factory({{ {given} }})", (handle, *ids)
        if "String(n)" in given:  # another object for each `n`
            return opening
        if key not in self._open:
            self._opened += 1
            self._open[key] = f"store{self._opened if self._opened > 1 else ''}"
            self._lines.append(f"const {self._open[key]} = {opening};")
        return self._open[key]


def _at_each_offset(schedule: Any, lines: list[str]) -> list[str]:
    most = _OFFSETS + max([0, *(at for at, _ in ([] if schedule == FREE else schedule))])
    offsets = _block(f"for (let offset = -{most}; offset <= {most}; offset++) {{", lines)
    return ["// It is a race.", *_block("for (const turns of [false, true]) {", offsets)]


def _block(opening: str, lines: Sequence[str], closing: str = "}") -> list[str]:
    return [opening, *(_INDENT + line for line in lines), closing]
