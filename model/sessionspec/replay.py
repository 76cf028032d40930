"""What a log means: the state that its entries replay to."""

from collections.abc import Iterable, Mapping

from attrs import frozen

from sessionspec.values import Json


@frozen
class Dialect:
    """All that differs between dialects. The texts are templates over a value's fields."""

    lacks: frozenset[str]
    invoke_interrupts: bool
    part_text: Mapping[str, str]
    system_text: Mapping[str, str]


_PARTS = {"text": "{content}", "paste": "{content}", "file_ref": "@{path}"}
DIALECTS = {
    "current": Dialect(
        lacks=frozenset({"pod_event", "knowledge_ref", "workflow_invoke", "workflow_body"}),
        invoke_interrupts=True,
        part_text=_PARTS | {"flow": "[Flow: {selector}]", "unknown": ""},
        system_text={"knowledge": "", "workflow": "Ignored legacy procedure item: /{slug}"},
    ),
    "legacy": Dialect(
        lacks=frozenset({"worker_event", "skill_activation", "paused_turn_abandoned", "flow"})
        | {"attachments", "extensions", "prompt_provenance"},
        invoke_interrupts=False,
        part_text=_PARTS
        | {"knowledge_ref": "#{slug}", "workflow_invoke": "/{slug}"}
        | {"unknown": "[unknown input segment]"},
        system_text={},
    ),
}

DEFAULT_CONFIG: Json = {
    **dict.fromkeys(["max_tokens", "temperature", "top_p", "top_k", "reasoning"]),
    "stop_sequences": [],
}
EMPTY: Json = {
    "session_id": None,
    "system_prompt": None,
    "config": DEFAULT_CONFIG,
    "history": [],
    "turn_count": 0,
    "last_run_interrupted": False,
    "entries_count": 0,
    "usage_history": [],
    "extensions": [],
    "user_segments": [],
}


def replay(entries: Iterable[Json], dialect: Dialect) -> Json:
    """Any entries in any order are a log: it may be empty, lack a header or have several."""
    state = EMPTY
    for entry in entries:
        state = advance(state, entry, dialect)
    return state


def advance(state: Json, entry: Json, dialect: Dialect) -> Json:
    return state | _effect(state, entry, dialect) | {"entries_count": state["entries_count"] + 1}


def _effect(state: Json, entry: Json, dialect: Dialect) -> Json:
    """The fields that an entry changes."""
    match entry["kind"]:
        case "segment_start":
            replaced = ("session_id", "system_prompt", "config", "history", "user_segments")
            return {name: entry[name] for name in replaced if name in entry}
        case "invoke":
            return {"last_run_interrupted": True} if dialect.invoke_interrupts else {}
        case "user_input":
            parts = entry["segments"]
            pairs = [[e["domain"], e["payload"]] for e in entry.get("extensions", [])]
            return {
                "history": [*state["history"], message("user", flatten(parts, dialect))],
                "user_segments": [*state["user_segments"], parts],
                "extensions": state["extensions"] + pairs,
            }
        case "assistant_item" | "tool_result":
            return {"history": [*state["history"], entry["item"]]}
        case "system_item":
            item = entry["item"]
            text = dialect.system_text.get(item["kind"], "{body}").format_map(item)
            return {"history": [*state["history"], message("system", text)]}
        case "turn_end":
            return {"turn_count": entry["turn_count"]}
        case "run_completed" | "run_errored":
            return {"last_run_interrupted": entry["interrupted"]}
        case "paused_turn_abandoned":
            return {"last_run_interrupted": False}
        case "config_changed":
            return {"config": entry["config"]}
        case "llm_usage":
            numbers = {name: n for name, n in entry.items() if name not in ("kind", "ts")}
            return {"usage_history": [*state["usage_history"], numbers]}
        case "extension":
            return {"extensions": [*state["extensions"], [entry["domain"], entry["payload"]]]}
    raise ValueError(f"no entry has the kind {entry['kind']!r}")


def flatten(parts: Iterable[Json], dialect: Dialect) -> str:
    return "".join(dialect.part_text[part["kind"]].format_map(part) for part in parts)


def message(role: str, text: str) -> Json:
    return {"kind": "message", "role": role, "content": [{"kind": "text", "text": text}]}


def is_user_message(item: Json) -> bool:
    return bool(item["kind"] == "message" and item["role"] == "user")
