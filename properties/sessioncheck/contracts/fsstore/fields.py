"""Goes through the fields of entries, with what each must not hold."""

from collections.abc import Iterable, Iterator

from sessioncheck.contracts.segments.places import Path, Place, places, replaced
from sessioncheck.core.compare import Json
from sessioncheck.core.steps import without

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
#: Fields that may be absent but not null, with what is then written, if anything.
DEFAULTED: dict[str, Json] = {
    **dict.fromkeys(["user_input.extensions", "reasoning.summary"]),
    **dict.fromkeys(["tool_result.attachments", "tool_result.is_error"]),
    "task_reminder.source": "task_inactivity",
    ".recursive": True,
}
OPTIONAL = (*WRITTEN_AS_NULL, *LEFT_OUT, *DEFAULTED)

_U32 = (".max_tokens", ".top_k", "paste.id", "paste.chars", "paste.lines")
_CHOICES = ("role", "trigger", "result", "source", "permission", "session_id", "segment_id")


def tour(entries: Iterable[Json]) -> Iterator[tuple[Json, Place]]:
    """Each field once in each kind of entry that can hold it."""
    found = {(e["kind"], place.name): (e, place) for e in entries for place in places(e)}
    return iter(found.values())


def misfits(place: Place) -> list[Json]:
    wrong = list(place.misfits())
    if place.name == ".reasoning":
        return [1.5, True, 2**31, -(2**31) - 1]
    if wrong and place.name not in (*WRITTEN_AS_NULL, *LEFT_OUT):
        wrong.append(None)
    wrong += [True] * isinstance(place.value, float) + [2**32] * (place.name in _U32)
    return wrong + ["other"] * (place.path[-1] in _CHOICES)


def without_field(entry: Json, path: Path) -> Json:
    holder = entry
    for step in path[:-1]:
        holder = holder[step]
    return replaced(entry, path[:-1], without(holder, str(path[-1])))


def field_name(path: Path) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)[1:]
