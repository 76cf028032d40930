"""The `path/file.ts:name` target: the driver that comes with the checker, on that export."""

import os
import re
import shutil
from pathlib import Path

import attrs

from sessioncheck.core.errors import CannotCheck
from sessioncheck.targets.node.agent import START_SECONDS, AgentFactory
from sessioncheck.targets.stdio import client
from sessioncheck.targets.target import Export, Target

DRIVER = Path(__file__).with_name("driver")
_SPELLING = re.compile(r"(.+\.(?:ts|mts|cts|js|mjs|cjs))(?::([^:/]*))?")
#: Node cannot move a descriptor. This leaves it the protocol on 3 and 4, and makes 1 its log too.
_SHELL = ("/bin/sh", "-c", 'exec "$@" 3<&0 4>&1 1>&2 </dev/null', "sessioncheck")
#: The first lets the driver resolve packages from the user's file.
_FLAGS = ("--experimental-import-meta-resolve", "--expose-gc", "--enable-source-maps")


def find(spelled: str, *, is_agent: bool) -> Target | None:
    """None if it names no JavaScript module. Raises `CannotCheck`."""
    if (found := _SPELLING.fullmatch(spelled)) is None:
        return None
    file, name = found.groups()
    if not os.path.isfile(file):
        raise CannotCheck(f"{file}: no such file")
    if not name:
        raise CannotCheck(f"{file}: name the factory that it exports, as in {file}:open")
    if (node := shutil.which("node")) is None:
        raise CannotCheck(f"{spelled} needs Node 20 or later, and there is no `node` on the PATH")
    path = Path(file).resolve()
    main = [os.path.abspath(node), *_FLAGS, str(DRIVER / "main.mjs"), str(path), name]
    command = [*_SHELL, "/usr/bin/env", *_variables(path), *main]
    export = Export(file, name)
    if is_agent:
        return Target(spelled, AgentFactory(spelled, command), export=export)
    return attrs.evolve(client.running(spelled, command, START_SECONDS), export=export)


def _variables(path: Path) -> list[str]:
    # No tracer sees the file calls that go through io_uring.
    variables = ["UV_USE_IO_URING=0"]
    # tsx looks for this only from the current folder.
    configs = (folder / "tsconfig.json" for folder in path.parents)
    if "TSX_TSCONFIG_PATH" not in os.environ and (
        config := next(filter(Path.is_file, configs), None)
    ):
        variables.append(f"TSX_TSCONFIG_PATH={config}")
    return variables
