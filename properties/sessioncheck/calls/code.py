"""The text of a script, as it is put together."""

import ast
import contextlib
import re
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from sessioncheck.calls.helpers.checking import check, check_each_point
from sessioncheck.calls.source import Definitions, Inexpressible, bound_by
from sessioncheck.core.compare import HUNG
from sessioncheck.core.properties import Property, Violation
from sessioncheck.world.servers import Server

_INDENT = "    "
#: The time limit of a run of `main`, if the finding is a hang, and if it is not.
_SECONDS_OF_A_HANG, _SECONDS = 30, 120
#: The lines of `main` and of the ending may use these without saying so.
_IMPORTS = {
    **{f"{m}.": f"import {m}" for m in ("asyncio", "contextlib", "json", "os", "random", "re")},
    **{f"{m}.": f"import {m}" for m in ("sys", "tempfile", "time")},
    "ThreadPoolExecutor(": "from concurrent.futures import ThreadPoolExecutor",
    "Path(": "from pathlib import Path",
}


class Code:
    def __init__(self, violation: Violation, server: Server | None) -> None:
        #: The body of `main`.
        self.lines: list[str] = []
        #: The lines that run before the store is imported.
        self.setup: list[str] = []
        #: The names of the variables that hold its faults.
        self.faults: list[str] = []
        self._violation, self._server = violation, server
        self._helpers = Definitions()
        self._depth = 0

    def add(self, *lines: str) -> None:
        self.lines += [line and _INDENT * self._depth + line for line in lines]

    @contextlib.contextmanager
    def block(self, *heads: str) -> Iterator[None]:
        """What is added meanwhile goes under the heads, each of which is under the one before."""
        for head in heads:
            self.add(head)
            self._depth += 1
        yield
        self._depth -= len(heads)

    def helper(self, thing: Callable[..., Any]) -> str:
        """Copies the helper into the script, and gives its name there."""
        return self._helpers.name_of(thing)

    def fault(self, name: str, made: str) -> None:
        """Gives the script a fault, in a variable of that name."""
        self.faults.append(name)
        self.setup.append(f"{name} = {made}")

    def checked(self, *, each_point: bool = False) -> list[str]:
        """An ending that runs `main`, and makes an assertion of a hang or an exception."""
        seconds = _SECONDS_OF_A_HANG if self._violation.difference.kind == HUNG else _SECONDS
        arguments = ["main", *self.faults]
        if each_point:
            return [f"{self.helper(check_each_point)}({', '.join(arguments)}, seconds={seconds})"]
        if raised := raised_in(self._violation):
            arguments.append(f"bug={raised!a}")
        return [f"{self.helper(check)}({', '.join(arguments)}, seconds={seconds})"]

    def text(
        self, head: str, store: Sequence[str], binding: Definitions, ending: Sequence[str]
    ) -> str:
        """`store` has the lines that import it. `head` is that of `main`."""
        helpers = self._helpers
        main = "\n".join([head, "\n".join(indented(self.lines)).lstrip("\n")])
        self._keep_names_apart(main, store, binding)
        own = "\n".join([main, *store, *self.setup, *ending, self._url()])
        used = (line for word, line in _IMPORTS.items() if re.search(rf"\b{re.escape(word)}", own))
        imports = _sorted([*used, *helpers.imports, *binding.imports])
        top, later = [*imports, "", *store], []
        if self.setup:
            top = list(filter(_is_standard, imports))
            later = [*self.setup, "", *(line for line in imports if line not in top), *store]
        rest = dict.fromkeys([*helpers.blocks.values(), "\n".join(later), *binding.blocks.values()])
        blocks = [
            "\n".join([_docstring(self._violation.property), "", *top]),
            self._url(),
            main,
            *rest,
        ]
        return "\n\n\n".join(filter(None, [*blocks, "\n".join(ending)])) + "\n"

    def _keep_names_apart(self, main: str, store: Sequence[str], binding: Definitions) -> None:
        """The store and its binding have chosen their names without knowing the script's own."""
        helpers = self._helpers
        imports = [*binding.imports, *(line for line in store if line.startswith("from "))]
        theirs = {*map(bound_by, imports), *binding.blocks}
        shared = {name for name, text in helpers.blocks.items() if binding.blocks.get(name) == text}
        if theirs & ({*helpers.blocks, *_assigned_in("\n".join([main, *self.setup]))} - shared):
            raise Inexpressible
        for name in helpers.make_way_for(imports, binding.blocks):
            self.setup = [re.sub(rf"\b{name}\.", f"{name}_.", line) for line in self.setup]

    def _url(self) -> str:
        if self._server is None:
            return ""
        variable = self._server.variable
        return (
            f"URL = {f'os.environ[{variable!a}]' if variable else 'sys.argv[1]'}  # of the server"
        )


def raised_in(violation: Violation) -> str:
    """The type of the exception that is the finding, `Exception` if unknown, and else nothing."""
    actual = violation.difference.actual
    if not isinstance(actual, dict) or "error" not in actual or violation.difference.path:
        return ""
    name = str(actual.get("exception")).partition(":")[0]
    return name if "exception" in actual and name.isidentifier() else "Exception"


def has_no_answer(violation: Violation) -> bool:
    return violation.difference.kind == HUNG or bool(raised_in(violation))


def indented(lines: Iterable[str]) -> list[str]:
    return [line and _INDENT + line for line in lines]


def _docstring(broken: Property) -> str:
    """A contract's author words its properties, so all that could end the text is escaped."""
    title = textwrap.fill(f"{broken.name}: {broken.sentence}", 96)
    return '"""' + re.sub(r'\\|"(?="|\Z)', r"\\\g<0>", title) + '"""'


def _assigned_in(source: str) -> Iterator[str]:
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            yield node.name


def _sorted(imports: Iterable[str]) -> list[str]:
    return sorted(set(imports), key=lambda line: (line.startswith("from"), line))


def _is_standard(line: str) -> bool:
    return line.split()[1].partition(".")[0] in sys.stdlib_module_names
