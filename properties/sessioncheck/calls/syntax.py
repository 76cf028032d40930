"""A step's native call, as Python source."""

import inspect
import re
from collections.abc import Callable
from typing import Any

from sessioncheck.calls.conversion import converted
from sessioncheck.calls.making import new_names, repeated_kinds
from sessioncheck.calls.reading import Reader
from sessioncheck.calls.routing import Twinned
from sessioncheck.calls.scribbling import scribble
from sessioncheck.calls.source import Definitions, Inexpressible
from sessioncheck.core.compare import Json, plain, same
from sessioncheck.core.names import Names
from sessioncheck.core.steps import AS_INTEGER, NUMBER, Op, Trace, bare
from sessioncheck.derive.draft import Vocabulary
from sessioncheck.spec.binding import Attribute, Codec, Method, Param
from sessioncheck.spec.context import Context, parameters_of
from sessioncheck.spec.layouts import mapped

#: What a script has for the things that a binding's functions may ask for.
_STAND_INS = {"directory": "directory", "kept": "kept", "beat": "lambda: None", "parts": "{}"}


def literal(value: Json, *, numbered: bool = False) -> str:
    """In ASCII, so that text that looks alike can be told apart. If `numbered`, it may use `n`."""
    if isinstance(value, dict):
        if value.keys() == {"$unserialisable"}:
            return "object()"
        fields = (f"{literal(k)}: {literal(v, numbered=numbered)}" for k, v in value.items())
        return "{" + ", ".join(fields) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(literal(each, numbered=numbered) for each in value) + "]"
    if isinstance(value, str) and numbered and NUMBER.search(value):
        return f"f{value!a}"
    if numbered and value == AS_INTEGER:
        return "n"
    if isinstance(value, str) and (run := re.match(r"(?s)(.{1,5}?)\1{99,}", value)):
        rest = f" + {literal(value[run.end() :])}" if run.end() < len(value) else ""
        return f"{run[1]!a} * {run.end() // len(run[1])}{rest}"
    return ascii(value)


class _Source:
    """An expression, which `literal` writes as it is."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __repr__(self) -> str:
        return self._text


class Syntax:
    """Each script has its own `Syntax`, which collects the definitions that the script needs."""

    def __init__(self, words: Vocabulary) -> None:
        self.definitions = Definitions()
        self._words, self._model = words, words.model
        self._binding = words.model.declared.binding
        self._symbols = self._binding.symbols and self._binding.symbols(0)
        #: Whether the script needs the variable `names`, for what the store has made.
        self.uses_names = False
        self.uses_reader = False
        self.reader: type[Reader] = Reader
        #: Whether the script's functions are coroutines.
        self.is_async = self._model.traits.awaits or self._binding.is_async

    def choose_async(self, steps: Trace, opening: str) -> None:
        """Where there are twins, a script is async only if it has something to await."""
        if self._model.twinned and not self._binding.is_async:
            self.is_async = any(map(self._model.twins_used, self._model.calls_in(steps)))
        self.is_async |= "await" in opening

    def value(self, data: Json, *, numbered: bool = False) -> str:
        return literal(self._symbols.concrete(data) if self._symbols else data, numbered=numbered)

    def call(self, op: Op, store: str, *, answer: bool, given: str = "") -> str:
        """With `answer`, it evaluates to what the model answers.

        The batch may be `given` already.
        """
        operation = self._model.operation(op)
        if operation.answers and (answer or operation.makes):
            result = self._call(op, store, answer=True, given=given)
            self.uses_names = True
            self.definitions.name_of(Names)
            if answer or not isinstance(operation.answer_layout, str):
                return self._read(op, result)
            name = literal(op[operation.makes[0]], numbered="repeat" in op)
            return f"names.bind({name}, {result})"
        return self._call(op, store, answer=answer, given=given)

    def _read(self, op: Op, result: str) -> str:
        operation, name_of = self._model.operation(op), self.definitions.name_of
        listed, self.uses_reader = ["names"], True
        if new := new_names(op, self._model):
            listed.append(f"new={literal(new, numbered='repeat' in op)}")
            if repeated := repeated_kinds(op, self._model):
                listed.append(f"repeated={literal(repeated)}")
        convert = (self._binding.values or Codec()).from_native
        if convert and operation.converts_while_reading:
            listed.append(f"convert={name_of(convert)}")
        layout = f"{operation.name.upper()}_ANSWER"
        self.definitions.blocks[layout] = f"{layout} = {operation.answer_layout!a}"
        return f"{name_of(self.reader)}({', '.join(listed)}).read({result}, {layout})"

    def _with_made_values(self, op: Op) -> Op:
        """The step, with the expression for each value that the store made in place of its name."""

        def source(kind: str, name: str) -> _Source:
            return _Source(f"names[{literal(name, numbered='repeat' in op)}]")

        concrete = self._symbols.concrete(op) if self._symbols else op
        layouts = self._model.operation(op).handed_back if "op" in op else {}
        return dict(mapped(concrete, layouts, source))

    def _call(self, op: Op, store: str, *, answer: bool, given: str) -> str:
        operation = self._model.operation(op)
        if operation.is_invariant and callable(operation.native):
            return f"({self.function(operation.native, store, op)}) is not False"
        if not isinstance(method := operation.native, Method):
            if self._model.twinned and not inspect.iscoroutinefunction(method):
                return self._function_of_twins(method, store, operation.defaults | op)
            return self.function(method, store, operation.defaults | op)
        if method.of is not None and self._model.traits.awaits:
            raise Inexpressible  # the module's functions would not await the store's calls
        sources = self.parameters(op)
        if given:
            sources[self.stored_parameter(op)] = given
        listed = [sources.pop(name) for name in method.positional_names if name in sources]
        listed += [f"{name}={source}" for name, source in sources.items()]
        if method.of is None:
            call = self._method(method, op, store, ", ".join(listed))
        else:
            module = self.definitions.name_of(method.of)
            call = f"{module}.{method.name}({', '.join([store, *listed])})"
        return self.answer(op, call) if answer else call

    def answer(self, op: Op, result: str) -> str:
        operation, values = self._model.operation(op), self._binding.values
        if not isinstance(method := operation.native, Method):
            return result
        if op["op"] not in self._words.answering:
            return f"({result}) and None"
        if values and operation.gives_values and not method.returns.from_native:
            result = self._converted(values.from_native, result)
        return self._through(method.view, self._through(method.returns.from_native, result))

    def parameters(self, op: Op) -> dict[str, str]:
        operation, is_repeated = self._model.operation(op), "repeat" in op
        method, codecs = operation.native, self._binding.codecs
        if not isinstance(method, Method):
            return {}
        concrete = operation.defaults | self._with_made_values(op)
        data = method.parameters(concrete, lambda param: _Source(self._made_by(param, concrete)))
        sources = {name: literal(value, numbered=is_repeated) for name, value in data.items()}
        for field, listed in self._counted(op).items():
            sources |= {name: listed for name, source in method.sources.items() if source == field}
        to_native = (self._binding.values or Codec()).to_native
        for name in operation.value_parameters:
            sources[name] = self._converted(to_native, sources[name])
        return {
            n: self._through(codecs[n].to_native, s) if n in codecs else s
            for n, s in sources.items()
        }

    def _made_by(self, param: Param, op: Op) -> str:
        """A value that no literal can say is made by the function, as it is in a case."""
        is_repeated, given = "repeat" in op, {n: op[n] for n in param.arguments if n in op}
        if same(plain(given), given) and same(plain(value := param.value_in(op)), value):
            return literal(value, numbered=is_repeated)
        if not callable(param.make):
            raise Inexpressible
        named = ((name, given[key]) for name, key in parameters_of(param.make) if key in given)
        listed = (f"{name}={literal(each, numbered=is_repeated)}" for name, each in named)
        return f"{self.definitions.name_of(param.make)}({', '.join(listed)})"

    def stored_parameter(self, op: Op) -> str:
        """The last parameter that holds a list or an object, if any does."""
        method = self._model.operation(op).native
        sources = method.sources.items() if isinstance(method, Method) else ()
        held = [n for n, s in sources if isinstance(s, str) and isinstance(op.get(s), list | dict)]
        return held[-1] if held else ""

    def function(self, function: Callable[..., Any], store: str, op: Op) -> str:
        is_async, traits = inspect.iscoroutinefunction(function), self._model.traits
        counted = self._counted(op)
        if (traits.awaits and not is_async and op and not self._model.twinned) or (
            counted and not all((field, field) in parameters_of(function) for field in counted)
        ):
            raise Inexpressible
        concrete = self._with_made_values(op)
        data = concrete | {
            "op": bare(concrete),
            "details": dict(traits.details),
            "lacks": list(traits.lacks),
        }
        offered = (
            {name: literal(value, numbered="repeat" in op) for name, value in data.items()}
            | _STAND_INS
            | counted
        )
        listed = [
            store,
            *(f"{n}={offered[key]}" for n, key in parameters_of(function)[1:] if key in offered),
        ]
        call = f"{self.definitions.name_of(function)}({', '.join(listed)})"
        return f"await {call}" if is_async else call

    def _counted(self, op: Op) -> dict[str, str]:
        """The batch of a step that gives only its `count`, by the argument's name."""
        if "count" not in op or not (batch := self._model.operation(op).batch):
            return {}
        template, first = (
            batch.shape.element.usual(Context(self._model.traits.details)),
            op.get("first", 0),
        )
        numbers = f"range({first}, {first + op['count']})"
        return {batch.name: f"[{self.value(template, numbered=True)} for n in {numbers}]"}

    def scribbling(self, *names: str) -> str:
        spared = ", names.values.values()" if self.uses_names else ""
        return f"{self.definitions.name_of(scribble)}([{', '.join(names)}]{spared})"

    def is_compact(self, step: Op) -> bool:
        """Whether a step that stands for many calls can be written as a loop."""
        has_numbered_symbols = self._symbols and any(
            NUMBER.search(step.get(name) or "") for name in self._model.operation(step).ids
        )
        return "each" not in step and not has_numbered_symbols

    def _method(self, method: Method, op: Op, store: str, arguments: str) -> str:
        twin = self._model.twins_used(op).get(method.name)
        call = f"{store}.{twin or method.name}"
        if twin or not isinstance(method, Attribute):
            call += f"({arguments})"
        if twin or (self._model.traits.awaits and not self._model.twinned):
            return f"[each async for each in {call}]" if method.iterates else f"await {call}"
        return self._off_the_loop(f"list({call})" if method.iterates else call)

    def _function_of_twins(self, function: Callable[..., Any], store: str, op: Op) -> str:
        if twins := self._model.twins_used(op):
            twinned = f"{self.definitions.name_of(Twinned)}({store}, loop, {literal(twins)})"
            call = self.function(function, twinned, op)
            return f"await asyncio.to_thread(lambda loop: {call}, asyncio.get_running_loop())"
        return self._off_the_loop(self.function(function, store, op))

    def _off_the_loop(self, call: str) -> str:
        """A sync method may wait for the loop that its store was made on."""
        is_needed = self.is_async and self._model.twinned
        return f"await asyncio.to_thread(lambda: {call})" if is_needed else call

    def _converted(self, function: Callable[..., Any] | None, source: str) -> str:
        if function is None:
            return source
        name_of = self.definitions.name_of
        return f"{name_of(converted)}({name_of(function)}, {source})"

    def _through(self, function: Callable[..., Any] | None, source: str) -> str:
        if function is None:
            return source
        wants_details = ("details", "details") in parameters_of(function)
        details = f", details={literal(dict(self._model.traits.details))}" if wants_details else ""
        return f"{self.definitions.name_of(function)}({source}{details})"
