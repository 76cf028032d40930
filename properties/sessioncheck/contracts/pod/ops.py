"""The vocabulary of the contract's traces. `docs/steps.md` says what each field means."""

from sessioncheck.core.compare import Json
from sessioncheck.core.steps import Op
from sessionspec.pod.values import entry
from sessionspec.replay import message

#: What a hook may answer to each event, besides going on.
ANSWERS = {
    "prompt_submit": ("cancel", "raise"),
    "pre_request": ("remind", "cancel", "yield", "raise"),
    "pre_tool": ("deny", "abort", "pause", "raise"),
    "post_tool": ("abort", "raise"),
    "turn_end": ("pause", "raise"),
    "abort": ("raise",),
}
#: The events whose answer counts. At these a hook may also answer `wrong`, or act on the pod.
QUESTIONS = tuple(on for on in ANSWERS if on != "abort")
#: The methods, and the arguments for making a pod, that `misuse` gives bad values to.
MISUSES = (
    "submit",
    "notify",
    "compact",
    "threshold",
    "retain",
    "max_requests",
    "system_prompt",
    "segment",
)
REFUSALS = ("not_found", "corrupt")

READ_LOGS: Op = {"op": "read_logs"}


def text(content: str) -> Json:
    return {"kind": "text", "content": content}


def submit(content: str = "a", *replies: list[Json], **fields: Json) -> Op:
    scripted = {"replies": list(replies)} if replies else {}
    return {"op": "submit", "parts": [text(content)], **scripted, **fields}


def says(content: str) -> Json:
    return message("assistant", content)


def call(call_id: str = "c1", name: str = "echo", arguments: str = "{}") -> Json:
    return {"kind": "tool_call", "call_id": call_id, "name": name, "arguments": arguments}


def hook(on: str, answer: str, **fields: Json) -> Json:
    return {"on": on, "answer": answer, **fields}


def wrong(value: Json) -> Json:
    return {"kind": "wrong", "value": value}


def usage(history_len: Json, tokens: int) -> Json:
    others = dict.fromkeys(["cache_read_tokens", "cache_write_tokens", "output_tokens"], 0)
    return entry("llm_usage", history_len=history_len, input_total_tokens=tokens, **others)


def restart(**settings: Json) -> Op:
    return {"op": "restart", "settings": settings} if settings else {"op": "restart"}
