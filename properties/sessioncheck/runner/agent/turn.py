"""An operation that is under way: it records what the agent does, and strikes at one point."""

import threading
from collections import Counter

from sessioncheck.core.conversations import EFFECT, MODEL, Acted, Asked, Ending, Played
from sessioncheck.provider.request import Trouble
from sessioncheck.runner.agent.process import AgentProcess

#: No turn of the script needs a tenth as many.
MAX_REQUESTS = 60
#: The providers' clients try three times, so with fewer the agent would see no error.
_ERRORS_IN_A_ROW = 3
#: The model's answer waits for a cancelled call to end, unless the agent shields it.
_CANCELLING_SECONDS = 1.0


class Turn:
    def __init__(self, played: Played, process: AgentProcess, pause_at: int | None = None) -> None:
        """It pauses at the request or effect with that number, until `may_go_on` is set."""
        self.played, self.process = played, process
        self.has_ended, self.may_go_on = threading.Event(), threading.Event()
        self.has_paused_or_ended = threading.Event()
        self._pause_at = pause_at
        self._fault = played.op.get("fault", {})
        self._counts: Counter[str] = Counter()
        self._errors_left = 0
        self._lock = threading.Lock()

    @property
    def is_paused(self) -> bool:
        return self.has_paused_or_ended.is_set() and not self.may_go_on.is_set()

    def on_request(self, request: Asked) -> Trouble | None:
        self.played.events.append(request)
        error = self._reach(MODEL)
        if error:
            purpose = "a request of its own" if request.is_own else "the user's turn"
            self.played.struck = f"while it waited for the model's answer to {purpose}"
        if self._counts[MODEL] > MAX_REQUESTS:
            self._kill(Ending.ENDLESS)
        match error:
            case "kill-during":
                self._kill()
            case "caller-cancels":
                self.process.cancel()
                self.has_ended.wait(_CANCELLING_SECONDS)
            case "cut":
                return Trouble(cut=True)
            case "error" | "error-once":
                self._errors_left = _ERRORS_IN_A_ROW if error == "error" else 1
        if not self._errors_left:
            return None
        self._errors_left -= 1
        return Trouble(status=500)

    def on_effect(self, effect: Acted, place: str) -> Exception | None:
        if self.played.ending is not Ending.RETURNED:  # it was on its way as the process was killed
            return None
        error = self._reach(EFFECT)
        if error:
            self.played.struck = place
        if error not in ("kill-before", "refused"):
            self.played.events.append(effect)
        match error:
            case "kill-before" | "kill-after":
                self._kill()
            case "caller-cancels":
                self.process.cancel()
            case "refused":
                return ConnectionRefusedError("sessioncheck made this effect fail")
            case "lost-reply":
                return TimeoutError("sessioncheck lost the reply to this effect")
        return None

    def end(self) -> None:
        self._fault, self._errors_left, self._pause_at = {}, 0, None
        self.has_ended.set()
        self.has_paused_or_ended.set()

    def progress(self) -> str:
        """How far it has come, to say where a call of the store lies."""
        passed = [
            f"{name} {self._counts[call]}"
            for call, name in ((MODEL, "model request"), (EFFECT, "effect"))
            if self._counts[call]
        ]
        return f"after {' and '.join(passed)}" if passed else "before it had asked the model"

    def _reach(self, call: str) -> str | None:
        """Counts the call, and gives the error that is due at it."""
        with self._lock:
            pauses = self._counts.total() == self._pause_at
            self._counts[call] += 1
            self.played.calls.append(call)
            is_due = (self._fault.get("call"), self._fault.get("nth")) == (call, self._counts[call])
        if pauses:
            self.has_paused_or_ended.set()
            self.may_go_on.wait()
        return self._fault.get("error") if is_due else None

    def _kill(self, ending: Ending = Ending.KILLED) -> None:
        self.played.ending = ending
        self.process.kill()
