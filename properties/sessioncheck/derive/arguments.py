"""Whether a call has the arguments that its operation declares, each of its type."""

from collections.abc import Collection, Mapping

from sessioncheck.core.compare import Json
from sessioncheck.core.errors import describe
from sessioncheck.core.steps import Op, without
from sessioncheck.spec.context import Context
from sessioncheck.spec.operation import Operation
from sessioncheck.spec.shapes import LEFT_OUT


def check_arguments(
    operation: Operation, call: Op, flags: Collection[str], details: Mapping[str, Json]
) -> None:
    """Raises `ValueError`. The `flags` are further fields that it may have, as true or false."""
    for name, value in without(call, "op").items():
        if name not in operation.arguments and not (name in flags and type(value) is bool):
            raise ValueError(f"{operation.name} takes no {name!r:.60}")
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
            raise ValueError(f"{operation.name} needs {name!r}")
        raise ValueError(f"bad {name!r} in {operation.name}: {problem}")
