"""What both ends of the protocol agree on."""

import json

from sessioncheck.core.compare import Json

VERSION = 1
MAX_LINE_BYTES = 256 * 2**20
UNSERIALISABLE = {"$unserialisable": True}


class RemoteError(OSError):
    """An error that a driver answered with."""

    def __init__(self, error: Json) -> None:
        super().__init__(error.get("message", error.get("kind")))
        self.kind = error.get("kind")
        self.fields = error


def encode(message: Json) -> bytes:
    return json.dumps(message, default=lambda value: UNSERIALISABLE).encode() + b"\n"
