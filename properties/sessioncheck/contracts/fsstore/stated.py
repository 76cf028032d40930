"""The answers that the manual gives in tables, for the calls that no model of a log covers."""

from sessioncheck.core.compare import Json
from sessionspec.replay import DEFAULT_CONFIG

_NOT_THERE = {
    **dict.fromkeys(["read_all", "read_entry_count", "truncate"], "NotFound"),
    **dict.fromkeys(["exists", "list_sessions", "list_segments", "delete_session"], False),
    **dict.fromkeys(["append", "create_segment"], "OSError"),
}
#: What each call answers, one after another, with this in the place of a log of two entries.
OBSTACLES: dict[str, dict[str, Json]] = {
    "a file for the session": _NOT_THERE,
    "a broken link for the session": _NOT_THERE,
    "a link for the session": {
        "list_sessions": False,
        "read_all": 2,
        "append": None,
        "delete_session": True,
    },
    "an unfinished deletion": {"list_sessions": False, "delete_session": False},
    "a doubled suffix": {"list_segments": True, "read_all": "NotFound"},
    "a broken link for the log": {"read_all": "NotFound", "append": "OSError"},
    "a FIFO for the log": {"read_all": "OSError"},
}

MISUSES = {
    **dict.fromkeys(["text for a session", "text for a segment", "text to replay"], "TypeError"),
    **dict.fromkeys(["text for a session to list", "text for a session to delete"], "TypeError"),
    **dict.fromkeys(["text for an entry", "an entry for a trace record"], "InvalidEntry"),
    **dict.fromkeys(["changing a state", "changing a usage"], "AttributeError"),
    "a negative count": "ValueError",
}

_HEADER = {"kind": "segment_start", "system_prompt": None, "config": DEFAULT_CONFIG, "history": []}
_NO_TOKENS = dict.fromkeys(["cache_read_tokens", "cache_write_tokens", "output_tokens"], 0)
#: How many ids each operation makes, and what it writes but for ids and the time.
DEFAULTS: dict[str, tuple[int, Json]] = {
    "create": (2, _HEADER),
    "fork": (2, _HEADER),
    "fork_at": (1, _HEADER),
    "create_compacted_segment": (1, _HEADER),
    "save_user_input": (0, {"kind": "user_input", "segments": []}),
    "save_run_completed": (
        0,
        {"kind": "run_completed", "interrupted": False, "result": "finished"},
    ),
    "save_run_errored": (0, {"kind": "run_errored", "interrupted": True, "message": "a"}),
    "save_usage": (
        0,
        {"kind": "llm_usage", "history_len": 1, "input_total_tokens": 2} | _NO_TOKENS,
    ),
}
