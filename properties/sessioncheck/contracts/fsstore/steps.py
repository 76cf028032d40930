"""Short ways to write the steps of this contract."""

from sessioncheck.core.compare import Json
from sessioncheck.core.steps import Op
from sessionspec.values import Key

FIRST = Key("s01", "g01")


def op_on(name: str, key: Key, **fields: Json) -> Op:
    return {"op": name, "session": key.session, "segment": key.segment, **fields}


def append(entry: Json, key: Key = FIRST, **fields: Json) -> Op:
    return op_on("append", key, entry=entry, **fields)
