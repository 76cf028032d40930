"""The source of a binding's functions, with all that they use, for a script that stands alone."""

import ast
import functools
import inspect
import sys
import sysconfig
from collections.abc import Callable, Collection, Iterable
from types import ModuleType
from typing import Any

_OURS = ("sessioncheck", "sessionspec")


class Inexpressible(Exception):
    """No script can say it."""


class Definitions:
    def __init__(self) -> None:
        self.imports: dict[str, None] = {}
        #: By name, each after those that it uses.
        self.blocks: dict[str, str] = {}

    def name_of(self, thing: Callable[..., Any] | ModuleType) -> str:
        """What the script calls it. It is imported if its package is not the contract's own."""
        if isinstance(thing, ModuleType):
            self.imports[f"import {thing.__name__}"] = None
            return thing.__name__
        module, name = sys.modules[thing.__module__], getattr(thing, "__qualname__", "")
        if not name.isidentifier():
            raise Inexpressible
        if _is_copied(module):
            self._copy(module, name)
        elif module.__name__ != "builtins":
            self.imports[f"from {module.__name__} import {name}"] = None
        return name

    def make_way_for(self, imports: Iterable[str], names: Collection[str]) -> list[str]:
        """Gives an underscore to each import of its own whose name others use, and lists those."""
        taken = {*names, *(bound_by(line) for line in imports if line not in self.imports)}
        clashing = {bound_by(line): line for line in self.imports if bound_by(line) in taken}
        for name, line in clashing.items():
            del self.imports[line]
            if "." in line.split()[-1] or " as " in line:
                raise Inexpressible
            self.imports[f"{line} as {name}_"] = None
        for name, text in self.blocks.items() if clashing else ():
            for node in ast.walk(tree := ast.parse(text)):
                if isinstance(node, ast.Name) and node.id in clashing:
                    node.id += "_"
            self.blocks[name] = ast.unparse(tree)
        return list(clashing)

    def _copy(self, module: ModuleType, name: str) -> None:
        node = _statements(module).get(name)
        if node is None or name in self.blocks:
            return
        if isinstance(node, ast.ImportFrom) and (node.module or "").partition(".")[0] in _OURS:
            if isinstance(vars(module)[name], ModuleType):
                raise Inexpressible
            return self._copy(sys.modules[node.module or ""], name)
        if isinstance(node, ast.Import | ast.ImportFrom):
            self.imports[ast.unparse(node)] = None
            return None
        self.blocks[name] = ""  # so that a function may call itself
        parameters = {each.arg for each in ast.walk(node) if isinstance(each, ast.arg)}
        for used in ast.walk(node):
            if isinstance(used, ast.Name) and used.id not in (name, *parameters):
                self._copy(module, used.id)
        del self.blocks[name]
        self.blocks[name] = ast.unparse(node)
        return None


def bound_by(line: str) -> str:
    """The name that a line of import binds."""
    return line.split()[-1].partition(".")[0]


def _is_copied(module: ModuleType) -> bool:
    package, file = module.__name__.partition(".")[0], getattr(module, "__file__", None) or ""
    is_installed = file.startswith(sysconfig.get_path("purelib")) or package == "segmentlog"
    return package in _OURS or not (is_installed or package in sys.stdlib_module_names)


@functools.cache
def _statements(module: ModuleType) -> dict[str, ast.stmt]:
    """The statement that binds each name at the top of the module, without its annotations."""
    try:
        tree = _Unannotated().visit(ast.parse(inspect.getsource(module)))
    except (OSError, TypeError):
        raise Inexpressible from None
    bound: dict[str, ast.stmt] = {}
    for node in ast.fix_missing_locations(tree).body:
        if isinstance(node, ast.Import):
            bound |= {(a.asname or a.name).partition(".")[0]: ast.Import([a]) for a in node.names}
        elif isinstance(node, ast.ImportFrom):
            bound |= {
                a.asname or a.name: ast.ImportFrom(node.module, [a], node.level) for a in node.names
            }
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            bound[node.name] = node
        elif isinstance(node, ast.Assign):
            names = (each for target in node.targets for each in ast.walk(target))
            bound |= {each.id: node for each in names if isinstance(each, ast.Name)}
    return bound


def _declares(decorator: ast.expr) -> bool:
    """Whether it is `@contract.invariant(...)`, which a script has no use for."""
    called = decorator.func if isinstance(decorator, ast.Call) else None
    return isinstance(called, ast.Attribute) and called.attr == "invariant"


class _Unannotated(ast.NodeTransformer):
    def generic_visit(self, node: ast.AST) -> ast.AST:
        if isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            node.returns = None
            node.decorator_list = [d for d in node.decorator_list if not _declares(d)]
        elif isinstance(node, ast.AnnAssign) and node.value:
            node = ast.Assign([node.target], node.value)
        return super().generic_visit(node)
