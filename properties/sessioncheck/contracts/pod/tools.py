"""The tools that a pod under test is given, and what a tool or a hook can do to that pod."""

import contextlib
import functools
import threading
from collections.abc import Callable
from typing import Any

import segmentlog
from segmentlog.pod import Refused, ToolOutput
from sessioncheck.contracts.pod.wrong import SURROGATE, scripted_error
from sessionspec.pod.tools import AT_ONCE
from sessionspec.pod.values import ACT_TEXT, ACTS


class Meeting:
    """Holds each call of `meet` until the others of its response have started."""

    def __init__(self) -> None:
        self._caller = threading.get_ident()
        self._changed = threading.Condition()
        self._due = self._arrived = 0

    def expect(self, more: int) -> None:
        if self._arrived:  # those belonged to the last response
            self._due = self._arrived = 0
        self._due += more

    def attend(self) -> str:
        with self._changed:
            self._arrived += 1
            self._changed.notify_all()
            if threading.get_ident() == self._caller:
                return "ran in the caller's thread"
            # No limit, which a busy machine might reach. If the others never start, it is a hang.
            self._changed.wait_for(lambda: self._arrived >= min(self._due, AT_ONCE))
        return "ran beside the others"


def run_tool(name: str, arguments: str, pod: Any, meeting: Meeting) -> object:
    match name:
        case "echo":
            return ToolOutput("echoed", arguments)
        case "meet":
            return meeting.attend()
        case "wrong":
            return segmentlog.ToolResult("c", "has every field of an output, but is none")
        case "unstorable":
            return SURROGATE
        case _ if name in ACTS:
            act(name, pod)
            return "done"
    raise scripted_error()


def act(name: str, pod: Any) -> None:
    match name:
        case "cancel":
            pod.cancel(ACT_TEXT)
        case "pause":
            pod.pause()
        case "notify":
            pod.notify(ACT_TEXT)
        case "reenter":
            _reenter(pod)


def _reenter(pod: Any) -> None:
    """Reads the pod, and tries all that it must refuse while it runs."""
    pod.get_history()
    calls: dict[str, Callable[[], object]] = {
        "submit": functools.partial(pod.submit, ACT_TEXT),
        "resume": pod.resume,
        "compact": pod.compact,
    }
    for target in pod.rewind_targets()[-1:]:
        calls["rewind"] = functools.partial(pod.rewind, target)
    for name, call in calls.items():
        with contextlib.suppress(Refused):
            call()
            raise RuntimeError(f"{name} was not refused during a run")
