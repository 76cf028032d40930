"""Writes an agent's finding as a short program, with a tiny model of its own."""

import inspect
import re
from collections.abc import Callable
from typing import Any

from sessioncheck.calls import staging
from sessioncheck.calls.captions import caption
from sessioncheck.calls.code import Code, has_no_answer
from sessioncheck.calls.helpers import dialects
from sessioncheck.calls.helpers.model import Model, TurnFault, words_changed
from sessioncheck.calls.helpers.workers import Worker
from sessioncheck.calls.source import Definitions, Inexpressible
from sessioncheck.calls.syntax import literal
from sessioncheck.core.conversations import REPLY, STORE, AgentTraits
from sessioncheck.core.properties import Violation
from sessioncheck.core.steps import FREE, Op, handle_of, in_sequence
from sessioncheck.derive.conversations import unbroken
from sessioncheck.faults import turns
from sessioncheck.provider.environment import environment
from sessioncheck.provider.schemas import instance_of
from sessioncheck.provider.tokens import (
    answer_token,
    call_token,
    number_of,
    token,
    tokens_in,
    user_text,
)
from sessioncheck.targets.target import Target

#: By the API, and whether the agent streams.
_DIALECTS: dict[tuple[str | None, bool], Callable[..., Any]] = {
    ("chat", False): dialects.chat,
    ("chat", True): dialects.chat_stream,
    ("responses", False): dialects.responses,
    ("anthropic", False): dialects.anthropic,
}
#: The kinds of difference that a request of the last turn shows.
_IN_A_REQUEST = ("leaked", "doubled", "lost", "untraced", "unfinished")
#: The kinds for which the model refuses a request.
_REFUSED = ("refused", "endless")


def write(violation: Violation, agent: AgentTraits, target: Target) -> str | None:
    """None where it would take more of a model, such as one that writes summaries."""
    try:
        return _Script(violation, agent, target).text()
    except Inexpressible:
        return None


class _Script:
    def __init__(self, violation: Violation, agent: AgentTraits, target: Target) -> None:
        self._violation, self._agent, self._target = violation, agent, target
        self._code, self._found = Code(violation, target.server), violation.difference
        self._ops = list(in_sequence(violation.steps))
        self._running: set[str] = set()
        #: Whether the fault is one of the model's, and whether it is at a call of the store.
        self._is_at_the_model = self._is_in_the_store = False

    def text(self) -> str:
        code, steps, agent = self._code, self._violation.steps, self._agent
        spell = _DIALECTS.get((agent.dialect, agent.streams))
        is_long = agent.compacts_at is not None and len(unbroken(steps)) > agent.compacts_at
        if spell is None or is_long or sum("fault" in s or "tasks" in s for s in steps) > 1:
            raise Inexpressible
        code.add("model.start()", "replies = []")
        if self._found.kind == "changed":
            self._add_unbroken()
        for index, step in enumerate(steps):
            code.add("", f"# {caption(index + 1, step)}")
            if step is steps[-1] and self._found.kind in _IN_A_REQUEST:
                code.add("model.requests.clear()")
            if "tasks" in step:
                self._add_overlap(step)
            else:
                self._add_step(step, steps[index - 1] if index else {})
        code.add("")
        self._add_assertion()
        fault = ", fault" if self._is_at_the_model else ""
        code.setup += [
            f"CALLS = {literal(self._calls())}",
            f"model = {code.helper(Model)}({code.helper(spell)}, CALLS{fault})",
            f"os.environ.update({code.helper(environment)}(model.url, os.environ))",
        ]
        ending = code.checked(each_point=self._is_in_the_store)
        return code.text("def main(directory):", self._factory(), Definitions(), ending)

    def _factory(self) -> list[str]:
        source = self._target.source
        if source is None or not (called := re.search(r"([\w.]+)\(\{\}\)", source.opening)):
            raise Inexpressible
        offered = {"model_url": "model.url", "effect": "model.effect"}
        offered |= {"url": "URL"} if self._target.server else {}
        wanted = inspect.signature(self._target.factory).parameters
        given = "".join(f", {name}={value}" for name, value in offered.items() if name in wanted)
        imports = [line for line in source.imports if not line.startswith("stack =")]
        head = "def new_agent(directory, session_id):"
        return [*imports, "", "", head, f"    return {called[1]}(directory, session_id{given})"]

    def _calls(self) -> dict[str, Any]:
        """For each text, its rounds of calls, each call under the word that its arguments hold."""
        calls: dict[str, Any] = {}
        for op in (op for op in self._ops if op.get("calls")):
            asked, place = token(op["message"]), 0
            calls[asked] = [{} for _ in op["calls"]]
            for made, names in zip(calls[asked], op["calls"], strict=True):
                for name in names:
                    word = call_token(asked, place := place + 1)
                    schema = {"type": "object", **self._agent.schemas.get(name, {})}
                    made[word] = [name, instance_of(schema, word, op["message"] * 100 + place)]
        return calls

    def _worker(self, op: Op) -> str:
        if (name := handle_of(op).lower()) not in self._running:
            self._running.add(name)
            self._code.add(f"{name} = {self._code.helper(Worker)}(new_agent, directory)")
        return name

    def _turn(self, op: Op, worker: str) -> str:
        if op["op"] == "resume":
            return f"{worker}.resume({op['session']})"
        text = user_text(token(op["message"]), op.get("calls", ()), op.get("length", 0))
        waits = ", approves=False" if "wait" in op else ""
        return f"{worker}.send({op['session']}, {literal(text)}{waits})"

    def _add_step(self, op: Op, before: Op) -> None:
        code, fault, worker = self._code, op.get("fault"), self._worker(op)
        if op["op"] == "restart":
            code.add(f"{worker}.close()")
            self._running.remove(worker)
            return
        heads, is_last = [], op is self._violation.steps[-1]
        if before.get("op") == "resume" and self._sends(op.get("message")) > 1:
            heads.append("if replies[-1] is None:  # or to send it again would be a second order")
        if fault and fault["call"] != REPLY:
            self._stage(fault, worker)
            heads.append("with contextlib.suppress(Exception), fault:")
        elif is_last and self._found.kind in _REFUSED:
            heads.append("with contextlib.suppress(Exception):")
        with code.block(*heads):
            code.add(f"replies.append({self._turn(op, worker)})")
        if fault and fault["error"].startswith("kill"):
            code.add(f"{worker}.kill()")
            self._running.remove(worker)

    def _stage(self, fault: Op, worker: str) -> None:
        code = self._code
        if fault["call"].startswith(STORE):
            self._is_in_the_store = True
            inner = turns.for_the_tracer(fault) or turns.for_the_relay(fault)
            staging.stage_fault(code, inner, self._target.server)
        else:
            self._is_at_the_model = True
            arguments = f"{fault['call']!a}, {fault['error']!a}, nth={fault['nth']}"
            code.fault("fault", f"{code.helper(TurnFault)}({arguments})")
        if fault["error"].startswith(("kill", "caller")) and not turns.for_the_tracer(fault):
            code.add(f"fault.victim = {worker}.pid")

    def _add_overlap(self, step: Op) -> None:
        code, ops = self._code, list(in_sequence([step]))
        is_pair = len(ops) == len({*map(handle_of, ops)}) == 2 and all(
            "session" in op for op in ops
        )
        if not is_pair or not step["schedule"] or any("fault" in op for op in ops):
            raise Inexpressible
        nth = 1 if step["schedule"] == FREE else step["schedule"][0][0] + 1
        self._is_at_the_model = True
        code.fault("fault", f"{code.helper(TurnFault)}('any', 'pause', nth={nth})")
        paused, meanwhile = (self._turn(op, self._worker(op)) for op in ops)
        with code.block("replies += fault.run("):
            code.add(f"paused=lambda: {paused},", f"meanwhile=lambda: {meanwhile},")
        code.add(")")

    def _add_unbroken(self) -> None:
        code = self._code
        if "wait" in self._ops[-1] or "tasks" in self._violation.steps[-1]:
            raise Inexpressible
        code.add("")
        with code.block("def unbroken():", "with tempfile.TemporaryDirectory() as other:"):
            code.add(f"worker = {code.helper(Worker)}(new_agent, Path(other))")
            code.add(*(self._turn(op, "worker") for op in unbroken(self._violation.steps)))
            code.add("worker.close()", "return model.requests[-1]")
        code.add("", "usual = unbroken()")

    def _sends(self, message: int | None) -> int:
        return sum(op["op"] == "send" and op["message"] == message for op in self._ops)

    def _orders(self, message: int) -> int:
        """How often the message is surely sent."""
        pairs = zip([{}, *self._ops], self._ops, strict=False)
        unasked = [op for before, op in pairs if before.get("op") != "resume"]
        return max(sum(op.get("message") == message for op in unasked), 1)

    def _add_assertion(self) -> None:
        code, found, last = self._code, self._found, self._ops[-1]
        if found.kind in _REFUSED:
            code.add("assert not model.refusals, model.refusals")
        elif found.kind == "changed":
            changed = f"{code.helper(words_changed)}(model.requests[-1], [usual, unbroken()])"
            code.add(
                f"changed = {changed}",
                "assert not changed, f'these words have changed: {changed[:10]}'",
            )
        elif found.kind in ("new-key", "shared-key", "repeated"):
            code.add(*self._about_effects())
        elif found.kind == "unanswered":
            code.add("assert replies[-1] and re.search(r'ans\\d+zq', replies[-1]), replies")
        elif has_no_answer(self._violation):
            if "fault" in last:
                raise Inexpressible
        elif found.kind in _IN_A_REQUEST:
            with code.block("for request in model.requests:"):
                code.add(*self._about_a_request())
        else:
            raise Inexpressible

    def _about_effects(self) -> list[str]:
        if self._found.kind == "shared-key":
            test = "all(len({what for what, k in model.effects if k == key}) == 1 for key in keys)"
            return [
                "keys = {key for _, key in model.effects if key}",
                f"assert {test}, model.effects",
            ]
        if self._found.kind == "repeated" and self._is_in_the_store:
            raise Inexpressible  # at some of the store's calls, no agent can help repeating it
        most = max(self._orders(op["message"]) for op in self._ops if "message" in op)
        runs = "{str(key) for each, key in model.effects if each == what}"
        if self._found.kind == "repeated":
            runs = "[each for each, _ in model.effects if each == what]"
        return ["for what, _ in model.effects:", f"    assert len({runs}) <= {most}, model.effects"]

    def _about_a_request(self) -> list[str]:
        """Each line of a conversation is known by a word that it holds."""
        found, last = self._found, self._ops[-1]
        is_extra = found.kind in ("leaked", "doubled")
        words = tokens_in(str(found.actual if is_extra else found.expected))
        if found.kind == "leaked":
            own = {op.get("message") for op in self._ops if op.get("session") == last["session"]}
            words = [word for word in words if number_of(word) not in own]
        if not words or "tasks" in self._violation.steps[-1]:
            raise Inexpressible
        word, message = words[0], number_of(words[0])
        if found.kind == "leaked":
            return [f"assert {word!a} not in request, f'{word} has leaked into {{request}}'"]
        if found.kind == "doubled":
            usual = "\n".join(self._violation.conversations[0]).count(word)
            test = f"request.count({word!a}) <= {max(usual, self._sends(message))}"
            return [f"assert {test}, f'{word} is doubled in {{request}}'"]
        reasons = {
            "lost": f"{answer_token(word)!a} in str(replies)",
            "untraced": f"{word!a} in str(model.effects)",
            "unfinished": f"{token(message)!a} in request",
        }
        if word in tokens_in(str(found.actual)):
            raise Inexpressible
        is_this_turn = [f"{token(last['message'])!a} in request"] if "message" in last else []
        condition = " and ".join([*is_this_turn, reasons[found.kind]])
        problem = f"f'{word} is missing from {{request}}'"
        return [f"if {condition}:", f"    assert {word!a} in request, {problem}"]
