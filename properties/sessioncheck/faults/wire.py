"""Faults between a store and its server, and the lanes of one case on which they strike."""

import contextlib
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import ClassVar

from sessioncheck.core.compare import Json
from sessioncheck.core.costs import Usage
from sessioncheck.core.records import Effect
from sessioncheck.core.steps import UNKNOWN, Outcome, error_message, raised
from sessioncheck.core.traits import Traits
from sessioncheck.faults.source import Errors, FaultSource
from sessioncheck.world import relay, whereabouts
from sessioncheck.world.relay import Lane, Link, Listener
from sessioncheck.world.servers import Server

_FATES = {
    relay.LOST_REPLY: "the server got it, and the connection was cut before its reply",
    relay.CUT: "the connection was cut before it reached the server",
    relay.LATE: "the connection was cut, and it reached the server only later",
    relay.HALF: "half of it reached the server, and the connection was cut",
    "kill-before": "the process was killed before it reached the server",
    "kill-after": "the server got it, and the process was killed before its reply",
}
#: The client is killed as a request leaves it, or once that has reached the server.
_KILLS = {"kill-before": relay.CUT, "kill-after": relay.LOST_REPLY}
#: A late request waits for the next write, but for no longer than this: it may be holding that up.
_LATE_SECONDS = 0.15
#: How long a step waits for the relay to close a connection that it has cut.
_CLOSING_SECONDS = 1.0


class Connections(FaultSource):
    """The relay breaks the connection at one of a call's requests."""

    errors: ClassVar[Errors] = {
        relay.REQUEST: (relay.LOST_REPLY, relay.CUT, relay.LATE, relay.HALF)
    }
    effect = Effect.CONNECTION_BREAKS
    is_on_the_wire = True
    ends_of_a_run = 12

    def skip_reason(self, traits: Traits) -> str | None:
        if traits.wired:
            return None
        return "the store's requests do not go through the checker: give --server"

    def as_known(self, outcome: Outcome) -> Outcome:
        """Whatever the call raises, even an error that the contract names, it may have landed."""
        if "error" in outcome:
            return {"error": UNKNOWN, "exception": error_message(outcome)}
        return outcome

    def describe(self, fault: Json) -> str:
        return f"request {fault['nth']}: {fault['error']}"


class Restarts(Connections):
    """The server restarts before a call, with its data."""

    errors: ClassVar[Errors] = {relay.SERVER: (relay.RESTART, relay.CRASH)}
    effect = Effect.SERVER_RESTARTS

    def skip_reason(self, traits: Traits) -> str | None:
        if traits.wired and not traits.has_throwaway_server:
            return "only a throwaway server is disturbed: give --server redis or --server postgres"
        return super().skip_reason(traits)

    def points(self, calls: Sequence[str]) -> Iterator[Json]:
        """The gentle way first."""
        return super().points([relay.SERVER])

    def describe(self, fault: Json) -> str:
        return f"the server: {fault['error']}"


class ClientKills(Connections):
    """A real SIGKILL of the store's process, before or after one of a call's requests."""

    errors: ClassVar[Errors] = {relay.REQUEST: tuple(_KILLS)}
    effect = Effect.PROCESS_DIES
    kills_the_handle = True

    def as_known(self, outcome: Outcome) -> Outcome:
        return outcome


class Refusals(Restarts):
    """For the length of a call, the server refuses writes as a replica or a full one does."""

    errors: ClassVar[Errors] = {relay.SERVER: ("read-only", "full")}
    effect = Effect.SERVER_REFUSES

    def as_known(self, outcome: Outcome) -> Outcome:
        if "error" in outcome:
            return raised(error_message(outcome))
        return outcome


class Watch(Listener):
    """Counts the requests of one call, and strikes the one that the fault names."""

    def __init__(self, fault: Json, lateness: float, kill: Callable[[], None]) -> None:
        self.calls: list[str] = []
        self.link: Link | None = None
        #: Set once the fault has fired.
        self.note = ""
        self._fault, self._lateness, self._kill = fault, lateness, kill

    def request(self, link: Link, start: bytes) -> str | None:
        self.calls.append(relay.REQUEST)
        if self._fault.get("call") != relay.REQUEST or len(self.calls) != self._fault["nth"]:
            return None
        fate: str = self._fault["error"]
        command = relay.command_in(start)
        self.link = link
        whereabouts.note_statement(relay.statement_in(start))
        whereabouts.note_fault()
        self.note = f"request {len(self.calls)}{f' ({command})' if command else ''}: {_FATES[fate]}"
        if fate == relay.LATE:
            timer = threading.Timer(self._lateness, link.may_deliver.set)
            timer.daemon = True
            timer.start()
        if fate in _KILLS:
            self._kill()
        return _KILLS.get(fate, fate)


class Wire:
    """A lane for each handle of a case. Without a server it has none, and does nothing."""

    def __init__(self, server: Server | None, pace: float, beat: Callable[[], None]) -> None:
        #: The handles that have lost a connection.
        self.struck: set[str] = set()
        self._server, self._pace, self._beat = server, pace, beat
        self._lanes: dict[str, Lane] = {}
        self._late: list[Link] = []

    def url_of(self, handle: str) -> str | None:
        return self._server.url_through(self.lane(handle).ports) if self._server else None

    def lane(self, handle: str) -> Lane:
        if self._server is None:
            raise ValueError("there is no server")
        if handle not in self._lanes:
            self._lanes[handle] = Lane(self._server.addresses)
        return self._lanes[handle]

    @contextlib.contextmanager
    def watching(self, handle: str, fault: Json, kill: Callable[[], None]) -> Iterator[Watch]:
        """Around one call. An empty fault strikes nothing. `kill` ends the handle's process."""
        watch = Watch(fault, _LATE_SECONDS + 10 * self._pace, kill)
        self.lane(handle).listener = watch
        try:
            with self._disturbing_the_server(fault) as watch.note:
                yield watch
        finally:
            self.lane(handle).listener = Listener()
        if watch.link:
            self.struck.add(handle)
            if fault["error"] == relay.LATE:
                self._late.append(watch.link)
            else:
                watch.link.has_ended.wait(_CLOSING_SECONDS)

    def usage(self) -> Usage:
        """Of all its lanes so far."""
        total = Usage()
        for lane in self._lanes.values():
            total = total.plus(Usage(lane.bytes_sent, lane.bytes_received, lane.requests))
        return total

    def deliver_late_requests(self) -> None:
        while self._late:
            link = self._late.pop()
            link.may_deliver.set()
            link.has_ended.wait(_CLOSING_SECONDS)

    def close(self) -> None:
        while self._lanes:
            self._lanes.popitem()[1].close()

    @contextlib.contextmanager
    def _disturbing_the_server(self, fault: Json) -> Iterator[str]:
        """Gives what has been done to it, if anything has."""
        server = self._server.throwaway if self._server else None
        if server is None or fault.get("call") != relay.SERVER:
            yield ""
        elif fault["error"] in server.refusals:
            with server.refusing(fault["error"]):
                yield f"the server refused writes, as one does that is {fault['error']}"
        elif fault["error"] in Restarts.errors[relay.SERVER]:
            server.stop(self._beat, abruptly=fault["error"] == relay.CRASH)
            server.start(self._beat)
            self.struck |= self._lanes.keys()
            yield "the server restarted before it"
        else:  # this kind of server has no such refusal
            yield ""
