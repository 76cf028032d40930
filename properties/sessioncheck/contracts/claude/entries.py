"""Draws transcript entries. To a store they are any JSON object with a `type`."""

import itertools
from collections.abc import Iterator

from sessioncheck.compare import Json
from sessioncheck.generate.values import Values

_KINDS = ["user", "assistant", "custom-title", "tag", "summary", "mode", "anything"]
# Equal, and out of order.
_TIMES = ["1999-06-01T12:00:00.000Z", "1999-06-01T12:00:00.000Z", "1999-01-01T00:00:00+02:00"]
#: What a store may call its own columns and fields.
INTERNAL_NAMES = [
    *("id", "_id", "seq", "_seq", "key", "data", "mtime", "created_at", "ttl", "deleted"),
    *("session_id", "sessionId", "project_key", "subpath", "__proto__", "_meta"),
]


class Entries:
    def __init__(self, values: Values) -> None:
        self._values = values
        # Falling and of unequal length, so that they sort in no order of appending.
        self._uuids = (f"{'uU'[n % 2]}{n // 2 * 37 % 101}-{n // 202}" for n in itertools.count(2))

    def entry(self, kind: str | None = None) -> Json:
        values, text = self._values, self._values.text
        kind = kind or values.pick(["user", "assistant", *_KINDS])
        match kind:
            case "user":
                fields = {"message": {"role": "user", "content": text()}, "cwd": text()}
                return self._chained(kind) | fields | {"isSidechain": values.chance(0.2)}
            case "assistant":
                use = {"type": "tool_use", "id": "t1", "name": "f", "input": values.json()}
                content = [{"type": "text", "text": text()}, *[use] * values.optional(0.5)]
                usage = {"input_tokens": values.integer(0), "cost": values.pick([0.1, 1.0])}
                message = {"role": "assistant", "content": content, "usage": usage}
                return self._chained(kind) | {"message": message, "gitBranch": text()}
            case "custom-title":
                return {"type": kind, "customTitle": text()}
            case "tag":
                return {"type": kind, "tag": values.pick([text(), ""])}
            case "summary":
                return {"type": kind, "summary": text(), "leafUuid": "u1"}
            case "mode":
                return {"type": kind}
        names = values.several(lambda: values.pick([*INTERNAL_NAMES, text()[:100]]))
        own = self._chained(values.pick(["system", "progress", "x"]))
        return {name: values.json() for name in names if name not in own} | own

    def of_every_kind(self) -> Iterator[Json]:
        return map(self.entry, _KINDS)

    def _chained(self, kind: str) -> Json:
        dated = {"timestamp": self._values.pick(_TIMES)} if self._values.optional(0.7) else {}
        return {"type": kind, "uuid": next(self._uuids), "parentUuid": None} | dated
