"""The operations of trpc-agent-python's two case formats, as steps of the service contract.

One names the kind of operation in `op` and creates its sessions. The other names it in `type`,
and has one session that it takes for granted.
"""

from collections.abc import Iterator

from sessioncheck.core.compare import Json, same
from sessioncheck.core.steps import Op, without

_SYNONYMS = {
    "type": "op",
    "session_ref": "session_id",
    "function_name": "name",
    "function_args": "args",
    "function_response": "response",
    "memory_query": "query",
    "summary_text": "text",
}
_TEXT_FIELDS = (
    *("op", "app_name", "user_id", "session_id", "author", "role", "text", "name", "event_id"),
    *("function_response_id", "query", "label"),
    # Neither says anything about what is stored.
    *("invocation_id", "memory_key"),
)
_TYPES: dict[str, tuple[tuple[type, ...], str]] = {
    **dict.fromkeys(_TEXT_FIELDS, ((str,), "text")),
    **dict.fromkeys(("state_delta", "args", "response"), ((dict,), "an object")),
    **dict.fromkeys(("limit", "keep_recent"), ((int,), "a whole number")),
    "timestamp": ((int, float), "a number"),
    "fail": ((bool,), "true or false"),
}
_EVENTS = (
    *("event", "append_event", "state", "update_state", "function_call", "function_response"),
    *("retry_event", "fail_before_commit"),
)
_SUMMARIES = ("summary", "create_summary", "update_summary")
#: The contract has a clock of its own. Times keep their distance from the first, which is this.
_FIRST_TIME = 10**7


class Translator:
    """For one case. With `poison`, a failing write is one that cannot be stored; without, it is
    a partial event, which no service keeps."""

    def __init__(self, *, poison: bool) -> None:
        self.labels: dict[str, str] = {}
        self._poison = poison
        self._sessions: dict[str, Op] = {}
        #: Each event that was sent, with its session, and whether it was meant to be stored.
        self._sent: list[tuple[Op, Json, bool]] = []
        self._count = 0
        self._origin: float | None = None

    def steps(self, operation: Json) -> Iterator[Op]:
        """Raises `ValueError`."""
        fields = _fields(operation)
        kind = fields["op"]
        self._count += 1
        if kind == "create_session" or not self._sessions:
            yield self._create(
                fields, fields.get("state_delta") if kind == "create_session" else {}
            )
        where = self._session(fields)
        if kind in _EVENTS:
            yield self._append(where, fields)
        elif kind in _SUMMARIES:
            text = fields.get("text", f"Summary made in step {self._count}.")
            yield {"op": "summarise", **where, "text": text, "keep": fields.get("keep_recent", 1)}
        elif kind == "memory_store":
            yield {"op": "store_memory", **where}
        elif kind == "memory_search":
            query = _required(fields, "query")
            self.labels[query] = fields.get("label", query)
            limit = _present(fields, limit="limit")
            yield {"op": "search_memory", **without(where, "session"), "query": query, **limit}
        elif kind != "create_session":
            raise ValueError(f'{kind!r:.60} is unknown; a case in our format needs "version": 1')

    def _create(self, fields: Json, state: Json) -> Op:
        name = fields.get("session_id", f"s{len(self._sessions) + 1}")
        self._sessions[name] = _present(fields, app="app_name", user="user_id") | {"session": name}
        return {"op": "create", **self._sessions[name], **({"state": state} if state else {})}

    def _session(self, fields: Json) -> Op:
        name = fields.get("session_id", next(iter(self._sessions)))
        if name not in self._sessions:
            raise ValueError(f"the session {name!r:.60} has not been created")
        return self._sessions[name]

    def _append(self, where: Op, fields: Json) -> Op:
        event = {"author": fields.get("author", "user")}
        event |= _present(fields, role="role", state="state_delta")
        if "timestamp" in fields:
            self._origin = fields["timestamp"] if self._origin is None else self._origin
            event["at"] = _FIRST_TIME + (fields["timestamp"] - self._origin)
        event |= {"parts": parts} if (parts := self._parts(fields)) else {}
        earlier = [(sent, stored) for session, sent, stored in self._sent if session == where]
        alike = (sent["id"] for sent, _ in reversed(earlier) if same(without(sent, "id"), event))
        retried = next(alike, None) if fields["op"] == "retry_event" else None
        event = {"id": fields.get("event_id") or retried or f"event-{self._count}"} | event
        fails = fields["op"] == "fail_before_commit" or fields.get("fail", False)
        self._sent.append((where, event, not fails))
        step = {"op": "append", **where, "event": event}
        if fails:
            return step | (
                {"poison": True} if self._poison else {"event": event | {"partial": True}}
            )
        again = any(stored and sent["id"] == event["id"] for sent, stored in earlier)
        return step | {"retry": True} if again else step

    def _parts(self, fields: Json) -> list[Json]:
        parts: list[Json] = [{"text": fields["text"]}] if "text" in fields else []
        if fields["op"].startswith("function_"):
            name = _required(fields, "name")
            tool = {"id": fields.get("function_response_id", f"call-{name}"), "name": name}
            if fields["op"] == "function_call":
                parts.append({"call": tool | {"args": fields.get("args", {})}})
            else:
                parts.append({"result": tool | {"response": fields.get("response", {})}})
        return parts


def _fields(operation: Json) -> Json:
    """Under one name each, and without nulls, which stand for fields that are left out."""
    if not isinstance(operation, dict) or not (operation.get("op") or operation.get("type")):
        raise ValueError('an operation is an object with an "op" or a "type"')
    fields: Json = {}
    for given, value in operation.items():
        name = _SYNONYMS.get(given, given)
        if name not in _TYPES:
            raise ValueError(f'{given!r:.60} is unknown; a case in our format needs "version": 1')
        types, wanted = _TYPES[name]
        if value is not None and type(value) not in types:
            raise ValueError(f'"{given}" must be {wanted}')
        if value is not None and fields.setdefault(name, value) != value:
            raise ValueError(f'"{given}" contradicts another field of the same meaning')
    return fields


def _required(fields: Json, name: str) -> Json:
    if name not in fields:
        spellings = [name, *(given for given, meant in _SYNONYMS.items() if meant == name)]
        raise ValueError(f"{fields['op']} needs {' or '.join(map(repr, spellings))}")
    return fields[name]


def _present(fields: Json, **names: str) -> Json:
    return {ours: fields[theirs] for ours, theirs in names.items() if theirs in fields}
