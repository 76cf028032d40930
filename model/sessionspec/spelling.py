"""The exact text of a line."""

import hashlib
import json
from collections.abc import Iterable, Sequence

from sessionspec.values import Json

MAX_LINE_BYTES = 64 * 2**20
MAX_DEPTH = 127

#: Every object of the format has its fields in this one order.
_ORDER = """
    kind ts session_id system_prompt config history forked_from compacted_from user_segments
    trigger segments extensions item turn_count interrupted result history_len input_total_tokens
    cache_read_tokens cache_write_tokens output_tokens domain payload segment_id at_turn_index
    max_tokens temperature top_p top_k stop_sequences reasoning role call_id name arguments text
    refusal summary id chars lines content attachments is_error encrypted_content signature
    mime_type data path slug selector source event worker_name pod_name message parent_worker
    sub_worker parent_pod sub_pod sub_socket scope target permission recursive body
    prompt_provenance workspace_id config_revision source_digest projection_digest logical_name
"""
_EVENT_ORDER = """
    index block_type metadata delta stop_reason reasoning reason id name text summary
    encrypted_content signature code message provider event_type data_preview data_len input_tokens
    output_tokens total_tokens cache_read_input_tokens cache_creation_input_tokens
"""
_FIELDS, _EVENT_FIELDS = _ORDER.split(), _EVENT_ORDER.split()
_RECORD_FIELDS = ("ts", "turn", "llm_call", "kind", "label", "data", "event")
#: The powers of ten that need no exponent. Outside payloads, floats have 32 bits.
_PLAIN_F64, _PLAIN_F32 = range(-5, 16), range(-6, 13)


def line(entry: Json) -> str:
    return _spell(entry, _FIELDS)


def trace_line(record: Json) -> str:
    names = [name for name in _RECORD_FIELDS if name in record]
    return _object((n, _spell(record[n], _EVENT_FIELDS if n == "event" else ())) for n in names)


def digest(entries: Iterable[Json]) -> str:
    state = bytes(32)
    for entry in entries:
        state = hashlib.sha256(state + line(entry).encode()).digest()
    return state.hex()


def _spell(value: Json, order: Sequence[str]) -> str:
    """Keys that `order` lacks, such as all those of a payload, are sorted."""
    if isinstance(value, list):
        return f"[{','.join(_spell(element, order) for element in value)}]"
    if isinstance(value, dict):
        names = sorted(value, key=lambda n: (order.index(n) if n in order else len(order), n))
        return _object((n, _spell(value[n], () if n == "payload" else order)) for n in names)
    if isinstance(value, float):
        return _float(value, _PLAIN_F32 if order is _FIELDS else _PLAIN_F64)
    return json.dumps(value, ensure_ascii=False)


def _object(fields: Iterable[tuple[str, str]]) -> str:
    return "{" + ",".join(f"{_spell(name, ())}:{text}" for name, text in fields) + "}"


def _float(number: float, plain: range) -> str:
    """The fewest digits that identify the number."""
    spellings = (f"{number:.{decimals}e}" for decimals in range(17))
    mantissa, exponent = next(s for s in spellings if float(s) == number).split("e")
    power, sign = int(exponent), "-" if mantissa.startswith("-") else ""
    if power not in plain:
        return f"{mantissa}e{power:+}"
    digits = "0" * -power + mantissa.strip("-").replace(".", "").ljust(power + 1, "0")
    whole = max(power, 0) + 1
    return f"{sign}{digits[:whole]}.{digits[whole:] or 0}"
