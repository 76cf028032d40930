"""The one way in which a first write may show before it has happened: as an empty session."""

from sessioncheck.contract import History
from sessioncheck.linearizability import overlaps

#: Marks a `delete_session` that may have met such a session, and so may say that it existed.
MET_A_WRITE = "met_a_write"
_CREATING = ("append", "create_segment", "append_trace")


def with_deletions_marked(history: History) -> History:
    def writes_to(session: str) -> History:
        return [c for c in history if c.op["op"] in _CREATING and c.op["session"] == session]

    return [
        call._replace(op=call.op | {MET_A_WRITE: True})
        if call.op["op"] == "delete_session" and overlaps(call, writes_to(call.op["session"]))
        else call
        for call in history
    ]
