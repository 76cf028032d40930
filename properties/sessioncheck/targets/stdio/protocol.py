"""What both ends of the protocol agree on."""

import json

from sessioncheck.core.compare import Json

VERSION = 1
MAX_LINE_BYTES = 256 * 2**20
UNSERIALISABLE = {"$unserialisable": True}


def encode(message: Json) -> bytes:
    return json.dumps(message, default=lambda value: UNSERIALISABLE).encode() + b"\n"
