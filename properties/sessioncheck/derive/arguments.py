"""Whether a call has the arguments that its operation declares, each of its type."""

from collections.abc import Collection, Mapping

from sessioncheck.core.compare import Json
from sessioncheck.core.errors import describe
from sessioncheck.core.steps import Op, without
from sessioncheck.spec.context import Context
from sessioncheck.spec.operation import Operation
from sessioncheck.spec.shapes import LEFT_OUT


def problem_with_arguments(
    operation: Operation, call: Op, flags: Collection[str], details: Mapping[str, Json]
) -> str | None:
    """The `flags` are further fields that the call may have, as true or false."""
    for name, value in without(call, "op").items():
        if name not in operation.arguments and not (name in flags and type(value) is bool):
            return f"{operation.name} takes no {name!r:.60}"
    at = Context(details, call)
    for name, shape in operation.arguments.items():
        try:
            if shape.accepts(call.get(name, LEFT_OUT), at):
                continue
            problem = f"{call.get(name)!r:.80}"
        except ValueError as error:
            problem = str(error)
        except (TypeError, LookupError, AttributeError) as error:
            problem = describe(error)
        if name not in call:
            return f"{operation.name} needs {name!r}"
        return f"bad {name!r} in {operation.name}: {problem}"
    return None
