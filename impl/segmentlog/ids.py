"""Session and segment ids."""

import re
import secrets
import time
from uuid import UUID

from segmentlog.forks import lock_for_module

_HYPHENATED = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
# Stricter than `UUID(text)`, which takes hyphens and braces anywhere.
_SPELLINGS = re.compile(
    rf"([0-9a-f]{{32}})|(?:urn:uuid:)?({_HYPHENATED})|\{{({_HYPHENATED})\}}", re.I | re.A
)

_lock = lock_for_module()
_last_tick = 0


def new_id() -> UUID:
    """A UUIDv7 above every other that this process made, so listings are newest first."""
    global _last_tick
    with _lock:
        # 48 bits of milliseconds and 12 of their fraction (RFC 9562, section 6.2, method 3).
        tick = _last_tick = max(time.time_ns() * 4096 // 1_000_000, _last_tick + 1)
    high = (tick >> 12) << 16 | 0x7000 | tick & 0xFFF
    return UUID(int=high << 64 | 0b10 << 62 | secrets.randbits(62))


def id_after(earlier: UUID) -> UUID:
    """A UUIDv7 from the millisecond after `earlier`, for when this clock is behind that id's."""
    later = ((earlier.int >> 80) + 1) << 80 | new_id().int % 2**80
    return UUID(int=later) if later < 2**128 else new_id()  # the last millisecond has no next


def parse_id(text: str) -> UUID | None:
    """The id that `text` spells, if the format accepts that spelling."""
    match = _SPELLINGS.fullmatch(text)
    return UUID(match[1] or match[2] or match[3]) if match else None
