"""Makes mutants with cosmic-ray's operators, and names each by its text and not by its line."""

import ast
import copy
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import parso
from cosmic_ray.operators.provider import OperatorProvider

# cosmic-ray swaps each operator for every other. Most such swaps are type errors that any test
# kills, so these are the slips that a person could make. None changes a string or a name, and so
# none can aim a deletion or a rename outside the store.
_ARITHMETIC = "Add_Sub Sub_Add Mul_Add FloorDiv_Mul Mod_FloorDiv Pow_Mul BitOr_BitAnd BitAnd_BitOr"
_COMPARISONS = (
    "Eq_NotEq NotEq_Eq Is_IsNot IsNot_Is Lt_LtE Lt_GtE LtE_Lt LtE_Gt Gt_GtE Gt_LtE GtE_Gt GtE_Lt"
)
_OTHERS = (
    "AddNot ReplaceTrueWithFalse ReplaceFalseWithTrue ReplaceAndWithOr ReplaceOrWithAnd "
    "ReplaceBreakWithContinue ReplaceContinueWithBreak ExceptionReplacer NumberReplacer "
    "ZeroIterationForLoop ReplaceUnaryOperator_Delete_Not ReplaceUnaryOperator_Delete_USub"
)
_OPERATORS = [
    OperatorProvider()[name]()
    for name in (
        *(f"ReplaceBinaryOperator_{swap}" for swap in _ARITHMETIC.split()),
        *(f"ReplaceComparisonOperator_{swap}" for swap in _COMPARISONS.split()),
        *_OTHERS.split(),
    )
]


class Mutant(NamedTuple):
    #: The file, the function, and the line before and after.
    name: str
    file: str
    source: str
    #: The lines of the changed statement, without those of its body.
    lines: range


def mutants_of(package: Path, file: str) -> Iterator[Mutant]:
    source = (package / file).read_text()
    tree, before = ast.parse(source), source.split("\n")
    statements = list(_statements(tree))
    seen: Counter[str] = Counter()
    changes = dict.fromkeys([*_replacements(source, tree), *_deletions(source, tree)])
    for changed in filter(_parses, changes):
        pairs = enumerate(zip(before, changed.split("\n"), strict=False), 1)
        line, old, new = next((n, old, new) for n, (old, new) in pairs if old != new)
        scope, lines = [(scope, lines) for scope, lines in statements if line in lines][-1]
        name = f"{file}{scope}: {_code(old)} => {_code(new)}"
        seen[name] += 1
        yield Mutant(name + f" ({seen[name]})" * (seen[name] > 1), file, changed, lines)


def _replacements(source: str, tree: ast.Module) -> Iterator[str]:
    annotations = [
        ((hint.lineno, hint.col_offset), (hint.end_lineno, hint.end_col_offset))
        for node in ast.walk(tree)
        if (hint := getattr(node, "annotation", None) or getattr(node, "returns", None))
    ]
    for node in _walk(parso.parse(source)):
        for operator in _OPERATORS:
            for index, (position, _) in enumerate(operator.mutation_positions(node)):
                if not any(start <= position < end for start, end in annotations):
                    twin = copy.deepcopy(node, {id(node.parent): node.parent})
                    text = operator.mutate(twin, index).get_code()
                    text = _prefix(node) + text.removeprefix(_prefix(node)).lstrip(" ")
                    start = _offset(source, *node.start_pos) - len(_prefix(node))
                    yield source[:start] + text + source[start + len(node.get_code()) :]


def _deletions(source: str, tree: ast.Module) -> Iterator[str]:
    """Each call and `raise` left out, as a sync or a lock may be. cosmic-ray lacks this."""
    for node in ast.walk(tree):
        is_call = isinstance(node, ast.Expr) and isinstance(node.value, ast.Call | ast.Await)
        if is_call or isinstance(node, ast.Raise):
            start = _offset(source, node.lineno, node.col_offset)
            yield source[:start] + "pass" + source[_offset(source, node.end_lineno + 1, -1) :]


def _statements(parent: ast.AST, scope: str = "") -> Iterator[tuple[str, range]]:
    """The scope and the lines of each statement, outer ones first."""
    for node in ast.iter_child_nodes(parent):
        named = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
        inner = f"{scope}:{node.name}" if named else scope
        if isinstance(node, ast.stmt | ast.ExceptHandler):
            first = min(part.lineno for part in [node, *getattr(node, "decorator_list", ())])
            last = node.body[0].lineno - 1 if hasattr(node, "body") else node.end_lineno
            yield inner, range(first, max(last, node.lineno) + 1)
        yield from _statements(node, inner)


def _parses(source: str) -> bool:
    try:
        ast.parse(source)
    except SyntaxError:
        return False
    return True


def _walk(node: Any) -> Iterator[Any]:
    yield node
    for child in getattr(node, "children", ()):
        yield from _walk(child)


def _prefix(node: Any) -> str:
    return node.get_first_leaf().prefix


def _offset(source: str, line: int, column: int) -> int:
    return sum(len(text) + 1 for text in source.split("\n")[: line - 1]) + column


def _code(line: str) -> str:
    return " ".join(line.partition("  # ")[0].split())
