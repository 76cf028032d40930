"""The helper with which a script brings about a step's fault."""

import urllib.parse

from sessioncheck.calls.code import Code
from sessioncheck.calls.helpers.cancelling import Cancellation
from sessioncheck.calls.helpers.clock import Clock
from sessioncheck.calls.helpers.files import FileFault, FileKill
from sessioncheck.calls.helpers.relay import Relay
from sessioncheck.calls.helpers.system import SystemFault
from sessioncheck.calls.source import Inexpressible
from sessioncheck.core.compare import Json
from sessioncheck.core.traits import Traits
from sessioncheck.faults.clock import lend_to_sqlite
from sessioncheck.faults.file_dates import FileDates
from sessioncheck.world.relay import REQUEST, SERVER
from sessioncheck.world.servers import Server
from sessioncheck.world.tamper import AWAIT, CHANGE, LATE_CANCEL, SYSTEM


def stage_fault(code: Code, fault: Json, server: Server | None, name: str = "fault") -> None:
    """The script then has a variable of that name."""
    call, error = fault["call"], fault["error"]
    if call == SERVER:
        raise Inexpressible  # all that a script has of the server is its URL
    if call == REQUEST:
        if server is None or not _is_one_host(server):
            raise Inexpressible
        code.fault(name, f"{code.helper(Relay)}(URL, {error!a})")
        code.setup.append(f"URL = {name}.url")
        return
    if call == AWAIT:
        made = f"{code.helper(Cancellation)}({'late=True' if error == LATE_CANCEL else ''})"
    elif call.startswith(SYSTEM):
        call, error = (CHANGE, "SIGKILL") if "SIGKILL" in error else (call, error)
        made = f"{code.helper(SystemFault)}({call.removeprefix(SYSTEM)!a}, {error!a})"
    elif "SIGKILL" in error:
        made = f"{code.helper(FileKill)}()"
    else:
        made = f"{code.helper(FileFault)}({call!a}, {error!a})"
    code.fault(name, made)


def real_kill(traits: Traits) -> Json:
    """The fault that stands for a simulated one."""
    call = "write" if traits.calls_are_visible else f"{SYSTEM}write"
    return {"call": call, "nth": 1, "error": "SIGKILL"}


def stage_clock(code: Code, traits: Traits) -> None:
    """The script then has the variable `clock`."""
    dates = f"{code.helper(FileDates)}(time.time_ns)" if traits.calls_are_visible else ""
    code.setup.append(f"clock = {code.helper(Clock)}({dates})")
    if not traits.calls_are_visible and not traits.has_server:
        code.setup.append(f"{code.helper(lend_to_sqlite)}()")


def _is_one_host(server: Server) -> bool:
    """Whether the URL names its one address in the usual place."""
    try:
        parts = urllib.parse.urlsplit(server.url)
        is_usual = parts.port or parts.scheme.startswith(("postgres", "redis"))
        return bool(is_usual) and [each[0] for each in server.addresses] == [parts.hostname]
    except ValueError:
        return False
