"""A model client, tools, hooks and a summariser that follow a script, and note what they see."""

import contextlib
import functools
import json
import logging
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Any
from unittest import mock

import attrs

import segmentlog
from segmentlog import pod
from sessioncheck.contracts.pod.codec import Codec
from sessioncheck.contracts.pod.tools import Meeting, act, run_tool
from sessioncheck.contracts.pod.wrong import WRONG_EVENTS, WRONG_SUMMARIES, scripted_error
from sessioncheck.core.compare import Json, plain
from sessioncheck.core.steps import Op
from sessionspec.pod.run import DEFAULT_REPLY
from sessionspec.pod.tools import TOOLS

_LOGGER = logging.getLogger("segmentlog.pod")
_ANSWERS: dict[str, Callable[[str], object]] = {
    "cancel": pod.Cancel,
    "deny": pod.Deny,
    "abort": pod.Abort,
    "pause": lambda text: pod.Pause(),
    "yield": lambda text: pod.Yield(),
}


@attrs.define
class Script:
    """One operation, and how far into it the pod is."""

    op: Op
    meanwhile: Callable[[], None] = lambda: None
    requests: int = 0
    asked: Counter[tuple[int, str]] = attrs.Factory(Counter)
    meeting: Meeting = attrs.Factory(Meeting)


class ScriptedApp:
    """All that an application gives a pod."""

    def __init__(self, codec: Codec, inputs_logged: Callable[[], int]) -> None:
        self.pod: Any = None
        self.events: list[Json] = []
        self.tools_run: list[str] = []
        self._codec = codec
        self._inputs_logged = inputs_logged
        self._inputs_before = 0
        self._script = Script({})
        self._last_info: object = None
        self._default_reply = codec.items(DEFAULT_REPLY)

    @contextlib.contextmanager
    def playing(self, script: Script) -> Iterator[None]:
        outer, self._script, self._inputs_before = self._script, script, self._inputs_logged()
        # A handler would answer_hook nothing, because logging is off while a store is checked.
        listening = mock.patch.multiple(_LOGGER, isEnabledFor=bool, handle=self._note_report)
        try:
            with listening if "hooks" in script.op else contextlib.nullcontext():
                yield
        finally:
            self._script = outer

    def model(self, request: pod.Request) -> Any:
        script, logged = self._script, self._inputs_logged() > self._inputs_before
        shown = segmentlog.to_json(attrs.asdict(request, recurse=False))
        self.events.append({"request": shown, "input_logged": logged})
        replies, script.requests = script.op.get("replies", []), script.requests + 1
        if script.requests > len(replies):
            return iter(self._default_reply)
        reply = replies[script.requests - 1]
        return reply if isinstance(reply, str) else self._stream(reply)

    def _stream(self, reply: list[Json]) -> Iterator[object]:
        for event in reply:
            match event["kind"]:
                case "raise":
                    raise scripted_error()
                case "cancel":
                    self.pod.cancel()
                    yield "a fragment that comes too late"
                case "pause":
                    self.pod.pause()
                case "notify":
                    self.pod.notify(event["text"])
                case "wrong":
                    yield WRONG_EVENTS[event["value"]]
                case "tokens" if event.get("only"):
                    yield pod.Tokens(event["input"])
                case "tokens":
                    yield pod.Tokens(event["input"], 1, 2, 3)
                case "fragment":
                    yield "a fragment"
                case _:
                    yield from self._codec.items([event])

    def tools(self) -> dict[str, Any]:
        return {name: functools.partial(self._run_tool, name) for name in TOOLS}

    def summarise(self, items: tuple[Any, ...]) -> Any:
        script = self._script
        self.events.append({"summarise": segmentlog.to_json(items)})
        script.meanwhile()
        failure = script.op.get("summariser_fails", False)
        if failure is True:
            raise scripted_error()
        return WRONG_SUMMARIES[failure] if failure else script.op.get("summary", "")

    def alert(self, part: object) -> None:
        self.events.append({"alert": segmentlog.to_json(part)})

    def answer_hook(self, hook: int, on: str, info: Any, remind: Any = None) -> Any:
        script = self._script
        wanted = (on, hook, script.asked[hook, on])
        script.asked[hook, on] += 1
        line: Json = {}
        for candidate in reversed(script.op.get("hooks", ())):
            if (candidate["on"], candidate.get("hook", 0), candidate.get("nth", 0)) == wanted:
                line = candidate
        answer, text = line.get("answer"), line.get("text", "")
        event = {"on": on, "hook": hook, "info": _data(info), "answer": answer}
        changed = [] if info is self._last_info else list(_mutable_paths(info, "info"))
        self._last_info = info  # the next hook usually gets the same object
        self.events.append(event | {"changed": changed} if changed else event)
        if on == "pre_tool" and info.tool_name == "meet":
            script.meeting.expect((hook == 0) - (answer == "deny"))
        if "does" in line:
            self.events.append({"does": line["does"]})
            act(line["does"], self.pod)
        if answer == "raise":
            raise scripted_error()
        if answer == "wrong":  # it would be right for another event
            return pod.Yield() if on == "pre_tool" else pod.Deny(text)
        if answer == "remind":
            remind(text)
        return _ANSWERS[answer](text) if answer in _ANSWERS else None

    def _note_report(self, record: logging.LogRecord) -> None:
        if record.exc_info and (error := record.exc_info[1]):
            self.events.append({"reported": f"{type(error).__name__}: {error}"})

    def _run_tool(self, name: str, arguments: Any) -> object:
        text = json.dumps(arguments, sort_keys=True)
        self.tools_run.append(f"{name} {text}")
        return run_tool(name, text, self.pod, self._script.meeting)


@attrs.frozen
class ScriptedHook(pod.Hook):
    app: ScriptedApp
    number: int

    def on_prompt_submit(self, info: object) -> Any:
        return self.app.answer_hook(self.number, "prompt_submit", info)

    def pre_llm_request(self, info: object, remind: object) -> Any:
        return self.app.answer_hook(self.number, "pre_request", info, remind)

    def pre_tool_call(self, info: object) -> Any:
        return self.app.answer_hook(self.number, "pre_tool", info)

    def post_tool_call(self, info: object) -> Any:
        return self.app.answer_hook(self.number, "post_tool", info)

    def on_turn_end(self, info: object) -> Any:
        return self.app.answer_hook(self.number, "turn_end", info)

    def on_abort(self, info: object) -> None:
        self.app.answer_hook(self.number, "abort", info)


def _members(value: Any) -> Mapping[Any, Any] | None:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, list | tuple):
        return dict(enumerate(value))
    if attrs.has(type(value)):
        return attrs.asdict(value, recurse=False)
    return getattr(value, "__dict__", None)


def _data(value: Any) -> Json:
    if (members := _members(value)) is None:
        return plain(value)
    if isinstance(value, list | tuple):
        return list(map(_data, value))
    return {name: _data(member) for name, member in members.items()}


def _mutable_paths(value: Any, path: str) -> Iterator[str]:
    """Tries to change everything that a hook can reach, and gives the paths at which it could."""
    members = dict(_members(value) or {})
    for name, member in members.items():
        yield from _mutable_paths(member, f"{path}.{name}")
    with contextlib.suppress(AttributeError, TypeError):
        if isinstance(value, Mapping | list | tuple):
            value.clear()  # type: ignore[union-attr]
        else:
            setattr(value, next(iter(members), "real"), None)
        yield path
