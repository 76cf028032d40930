"""The fields that an entry may lack."""

from sessioncheck.contracts.fsstore.fields import LEFT_OUT, WRITTEN_AS_NULL
from sessioncheck.contracts.segments.places import replaced
from sessioncheck.core.steps import without

#: Fields that may be absent but not null, with what is then written, if anything.
DEFAULTED = {
    **dict.fromkeys(["user_input.extensions", "reasoning.summary"]),
    **dict.fromkeys(["tool_result.attachments", "tool_result.is_error"]),
    "task_reminder.source": "task_inactivity",
    ".recursive": True,
}
OPTIONAL = (*WRITTEN_AS_NULL, *LEFT_OUT, *DEFAULTED)


def without_field(entry, path):
    holder = entry
    for step in path[:-1]:
        holder = holder[step]
    return replaced(entry, path[:-1], without(holder, str(path[-1])))


def field_name(path):
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)[1:]
