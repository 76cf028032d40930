"""One case's connections to its server: a lane for each handle, and the faults that strike them."""

import contextlib
import threading
from collections.abc import Callable, Iterator

from sessioncheck.core.compare import Json
from sessioncheck.core.steps import UNKNOWN, Op, handle_of, without
from sessioncheck.engine.handles import Performed
from sessioncheck.engine.workspace import Workspace
from sessioncheck.world import relay
from sessioncheck.world.faults import is_on_the_wire
from sessioncheck.world.relay import Lane, Link, Listener

_FATES = {
    relay.CUT: "the connection was cut before it reached the server",
    relay.LOST_REPLY: "the server got it, and the connection was cut before its reply",
    relay.HALF: "half of it reached the server, and the connection was cut",
    relay.LATE: "the connection was cut, and it reached the server only later",
}
#: A late request waits for the next write, but for no longer than this: it may be holding that up.
_LATE_SECONDS = 0.15
_CLOSING_SECONDS = 1.0


class Wire:
    """Without a server it has no lanes, and does nothing."""

    def __init__(self, workspace: Workspace) -> None:
        #: The handles that have lost a connection.
        self.struck: set[str] = set()
        self._server = workspace.contract.target.server
        self._pace = workspace.contract.traits.pace
        self._heartbeat = workspace.heartbeat
        self._lanes: dict[str, Lane] = {}
        self._late: list[Link] = []

    def url_of(self, handle: str) -> str | None:
        return self._server.url_through(self.lane(handle).port) if self._server else None

    def lane(self, handle: str) -> Lane:
        if self._server is None:
            raise ValueError("there is no server")
        if handle not in self._lanes:
            self._lanes[handle] = Lane(self._server.address)
        return self._lanes[handle]

    def perform(self, op: Op, perform: Callable[[Op], Performed]) -> Performed:
        """Makes the call, with any fault of the wire that it has."""
        fault = op.get("fault")
        if self._server is None or "fault" not in op or (fault and not is_on_the_wire(fault)):
            return perform(op)
        if fault and fault["call"] == relay.SERVER:
            self._restart(abruptly=fault["error"] == relay.CRASH)
            return _as_unknown(perform(without(op, "fault")), ["the server restarted before it"])
        strike = _Strike(fault or {}, _LATE_SECONDS + 10 * self._pace)
        with self._listening(handle_of(op), strike):
            performed = perform(op if fault is None else without(op, "fault"))
        performed = performed._replace(calls=[*performed.calls, *[relay.REQUEST] * strike.count])
        if strike.link is None:
            return performed
        self.struck.add(handle_of(op))
        if fault and fault["error"] == relay.LATE:
            self._late.append(strike.link)
        else:
            strike.link.has_ended.wait(_CLOSING_SECONDS)
        return _as_unknown(performed, [strike.note])

    def deliver_late_requests(self) -> None:
        while self._late:
            link = self._late.pop()
            link.may_deliver.set()
            link.has_ended.wait(_CLOSING_SECONDS)

    def close(self) -> None:
        while self._lanes:
            self._lanes.popitem()[1].close()

    def _restart(self, *, abruptly: bool) -> None:
        if self._server and self._server.throwaway:
            self._server.throwaway.stop(self._heartbeat.beat, abruptly=abruptly)
            self._server.throwaway.start(self._heartbeat.beat)
            self.struck |= self._lanes.keys()

    @contextlib.contextmanager
    def _listening(self, handle: str, listener: Listener) -> Iterator[None]:
        self.lane(handle).listener = listener
        try:
            yield
        finally:
            self.lane(handle).listener = Listener()


class _Strike(Listener):
    """Counts the requests of one call, and strikes the one that the fault names."""

    def __init__(self, fault: Json, lateness: float) -> None:
        self.count = 0
        self.link: Link | None = None
        self.note = ""
        self._fault, self._lateness = fault, lateness

    def request(self, link: Link, start: bytes) -> str | None:
        self.count += 1
        if self.count != self._fault.get("nth"):
            return None
        fate: str = self._fault["error"]
        command = relay.command_in(start)
        self.link = link
        self.note = f"request {self.count}{f' ({command})' if command else ''}: {_FATES[fate]}"
        if fate == relay.LATE:
            timer = threading.Timer(self._lateness, link.may_deliver.set)
            timer.daemon = True
            timer.start()
        return fate


def _as_unknown(performed: Performed, notes: list[str]) -> Performed:
    """Whatever such a call raises, even an error that the contract names, it may have happened."""
    outcome = performed.outcome
    if "error" in outcome:
        outcome = {"error": UNKNOWN, "exception": outcome.get("exception", outcome["error"])}
    return performed._replace(outcome=outcome, faulted=True, notes=notes)
