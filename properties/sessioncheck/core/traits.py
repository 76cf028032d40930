"""What a first look at a target showed, which decides the checks that apply to it."""

from collections.abc import Mapping

import attrs

from sessioncheck.core.compare import Json
from sessioncheck.core.conversations import AgentTraits

NO_OVERLAP = 'the driver takes one call at a time, since its handshake lacks the method "overlap"'


@attrs.frozen
class Traits:
    #: Data lives in one handle only.
    volatile: bool = False
    #: A handle in another process sees the same data.
    processes: bool = False
    #: Its data is meant to outlast its process.
    restarts: bool = True
    #: The data is in files, and every change to them is a call that the engine can see.
    calls_are_visible: bool = False
    #: If not: a tracer can see the system calls that change them, or else why it cannot.
    calls_are_traced: bool = False
    not_traced_because: str = ""
    #: What the contract found out about the store, for its own use.
    details: Mapping[str, Json] = attrs.field(factory=dict)
    #: Its methods are coroutines.
    awaits: bool = False
    #: The operations, arguments and features that it does not offer, each with the reason.
    lacks: Mapping[str, str] = attrs.field(factory=dict)
    #: If it is another program, what that said of itself.
    driver: Mapping[str, Json] | None = None
    #: The data is in the directory that the factory is given.
    on_disk: bool = False
    #: The system counts what it writes there.
    writes_are_counted: bool = False
    #: Its coroutines never give way to each other, and it works on a second event loop too.
    threads: bool = False
    #: `__enter__` or `__aenter__`, if the factory gives a context manager and not the store.
    entered_by: str | None = None
    #: A case sees the data of any other that is under way, so they must run one at a time.
    is_shared_by_cases: bool = False
    #: It is given a server's URL.
    has_server: bool = False
    #: Its calls go to its server through the relay.
    wired: bool = False
    #: The checker has started that server, and so may restart it.
    has_throwaway_server: bool = False
    #: The seconds that a small call takes, and how many of those it surely waits for something
    #: else. They decide timeouts and the number of jobs, and never what is checked.
    pace: float = 0.0
    waiting: float = 0.0
    #: Set if it is a whole agent, and no store.
    agent: AgentTraits | None = None
    #: The traits of the version that `--previous` names.
    previous: "Traits | None" = None

    @property
    def unseen_because(self) -> str | None:
        """Why the checker cannot see the calls that change the store's files, if it cannot."""
        if self.calls_are_visible or self.calls_are_traced:
            return None
        if self.not_traced_because:
            return f"the store's system calls cannot be traced: {self.not_traced_because}"
        return "the store keeps no data in the directory that it is given"

    @property
    def overlaps(self) -> bool:
        """It is a driver that holds handles A and B in one process, and overlaps their calls."""
        return self.driver is not None and "overlap" in self.driver["methods"]

    @property
    def schedulable(self) -> bool:
        return self.calls_are_visible or self.awaits
