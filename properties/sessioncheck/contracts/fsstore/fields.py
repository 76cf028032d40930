"""Goes through the fields of entries, with what each must not hold."""

from collections.abc import Iterable, Iterator

from sessioncheck.contracts.segments.places import Place, places
from sessioncheck.core.compare import Json

#: Fields that may be absent or null. The first are then written as null, the others left out.
WRITTEN_AS_NULL = (
    "segment_start.system_prompt",
    ".max_tokens",
    ".temperature",
    ".top_p",
    ".top_k",
    ".reasoning",
)
LEFT_OUT = (
    *("segment_start.forked_from", "segment_start.compacted_from", "segment_start.user_segments"),
    *("tool_result.content", "reasoning.encrypted_content", "reasoning.signature", ".workspace_id"),
    *(
        f"{kind}.prompt_provenance"
        for kind in ("notification", "worker_event", "task_reminder", "interrupt")
    ),
)
_U32 = (".max_tokens", ".top_k", "paste.id", "paste.chars", "paste.lines")
_CHOICES = ("role", "trigger", "result", "source", "permission", "session_id", "segment_id")


def every_field(entries: Iterable[Json]) -> Iterator[tuple[Json, Place]]:
    """Each field once in each kind of entry that can hold it."""
    found = {(e["kind"], place.name): (e, place) for e in entries for place in places(e)}
    return iter(found.values())


def misfits(place: Place) -> list[Json]:
    wrong = list(place.misfits())
    if place.name == ".reasoning":
        return [1.5, True, 2**31, -(2**31) - 1]
    if wrong and place.name not in (*WRITTEN_AS_NULL, *LEFT_OUT):
        wrong.append(None)
    if isinstance(place.value, float):
        wrong.append(True)
    if place.name in _U32:
        wrong.append(2**32)
    if place.path[-1] in _CHOICES:
        wrong.append("other")
    return wrong
