"""The rules that draw the contract's traces.

Numbers come from the model, so that they land on the edges.
"""

import json
from collections.abc import Sequence

from sessioncheck.contracts.pod import ops
from sessioncheck.contracts.segments.entries import shapes_for
from sessioncheck.core.compare import Json
from sessioncheck.core.steps import Op, on, reopen
from sessioncheck.engine.contract import FittedContract
from sessioncheck.spec import OneOf
from sessioncheck.spec.context import Chooser, Context
from sessionspec.pod import context, operations
from sessionspec.pod.run import UNSTORABLES, WRONG_TYPES
from sessionspec.pod.values import ACTS, HOOKS, SESSION, Pod, World
from sessionspec.replay import DIALECTS, flatten, is_user_message, message

_FOREIGN_KINDS = ["user_input", "system_item", "turn_end", "config_changed", "extension", "invoke"]
_WIDE = ["\xe9", "\u20ac", "\U0001f600", "x"]


class PodRules:
    """Each public method is a rule, which adds a step or a few."""

    def __init__(
        self, contract: FittedContract[World], values: Chooser, handles: Sequence[str]
    ) -> None:
        self.contract, self.values, self.handles = contract, values, handles
        self.state = contract.initial()
        self.steps: list[Op] = []
        self.dialect = DIALECTS[contract.traits.details.get("dialect", "current")]
        self._shapes = shapes_for(contract.traits.details)
        # Each case has its own mix. With every kind of trouble at once, few runs get far.
        self._bad_luck = values.pick([0, 0, 0.15, 0.4])
        self._meddling = values.pick([0, 0.3, 0.6])
        self._sharing = 0 if contract.traits.volatile else values.pick([0, 0, 0.2])
        self._current = "A"

    def draw(self, length: int) -> list[Op]:
        values = self.values
        if values.chance(0.25):
            self.start_from_a_seed()
        elif values.chance(0.5):
            self.restart()
        rules = [
            *(self.submit_and_call_tools, self.stop_with_calls_due, self.cancel_an_empty_turn),
            *(self.steer_from_callbacks, self.submit_at_the_threshold, self.do_something_small),
            *(self.compact, self.rewind, self.restart, self.fork_at, self.reopen),
        ]
        used = [self.submit, *(rule for rule in rules if values.uses(rule.__name__))]
        for _ in range(values.between(length // 2, length)):
            values.pick(used)()
        return self.steps

    def reopen(self) -> None:
        self._add(reopen(self.values.pick(self.handles)))

    # Runs

    def submit(self) -> None:
        for _ in range(self.values.between(1, 2)):
            self._do(self._submit())

    def submit_and_call_tools(self) -> None:
        self._do(self._submit() | self._script(calls=True))

    def stop_with_calls_due(self) -> None:
        then = self.values.pick(["resume", "submit", "compact", "restart", "interfere"])
        answer = self.values.pick(["pause", "pause", "abort", "raise"])
        hooks = [ops.hook("pre_tool", answer, nth=self.values.pick([0, 0, 1]))]
        self._do(self._submit() | self._script(calls=True) | {"hooks": hooks})
        self._do(self._some_op(then))

    def cancel_an_empty_turn(self) -> None:
        if self.values.chance(0.5):
            self._do(self._some_op("notify"))
        before = self.values.pick([[], [], [self._tokens()], [{"kind": "fragment"}]])
        cancels: list[Op] = [
            {"replies": [[*before, {"kind": "cancel"}]]},
            {"hooks": [self._hook("prompt_submit", "cancel")]},
            {"hooks": [self._hook("pre_request", "cancel")]},
        ]
        self._do({"op": "submit", "parts": self._parts()} | self.values.pick(cancels))

    def steer_from_callbacks(self) -> None:
        values = self.values
        names = [values.pick([*ACTS, "meet"]), *["meet"] * values.pick([0, 1, 2])]
        calls = [ops.call(f"c{number}", name) for number, name in enumerate(names)]
        line = {"on": values.pick(ops.QUESTIONS), "does": values.pick(ACTS)}
        op = self._submit()
        op["replies"] = [calls, *op.get("replies", ())]
        self._do(op | {"hooks": [*op.get("hooks", ()), line]} if values.chance(0.6) else op)

    def submit_at_the_threshold(self) -> None:
        """With the input, the context is just over or just under. A reminder may tip it."""
        self._have_history()
        op = self._submit()
        if self.values.chance(0.6):
            op["hooks"] = [self._hook("pre_request", "remind")]
        live = self._pod().view.live
        history = [*live["history"], message("user", flatten(op["parts"], self.dialect))]
        threshold = max(
            context.estimate(history, live["usage_history"]) + self.values.pick([0, 0, -1, 5]), 0
        )
        self._do(ops.restart(**self._settings() | {"threshold": min(threshold, 10**9)}))
        self._do(op)

    def do_something_small(self) -> None:
        self._do(self._some_op(self.values.pick(["resume", "notify", "interfere"])))

    # New segments, and going back

    def compact(self) -> None:
        self._have_history()
        names = ["submit", "submit", "submit", "notify", "interfere", "rewind", "compact", "resume"]
        self._do(
            self._some_op("compact") | (self._meanwhile(names) if self.values.chance(0.5) else {})
        )

    def rewind(self) -> None:
        self._have_history()
        stale = self._meanwhile(["submit", "interfere", "compact", "notify"])
        self._do(self._some_op("rewind") | (stale if self.values.chance(0.3) else {}))

    def restart(self) -> None:
        values = self.values
        odd: list[Op] = [{"blank": True}, {"stuck_ids": True}, {"segment": values.pick([0, 1])}]
        self._do(ops.restart(**self._settings()) | (values.pick(odd) if values.chance(0.3) else {}))

    def fork_at(self) -> None:
        entries = (line.data for line in self._pod().view.entries)
        turns = [e["turn_count"] for e in entries if e["kind"] == "turn_end"]
        self._do({"op": "restart", "fork_at": self.values.pick([0, *turns, *turns]) % 2**32})

    def start_from_a_seed(self) -> None:
        typed = self.values.several(self._parts, 2)
        history = [message("user", self.values.text()), ops.says(self.values.text())]
        history += [message("user", flatten(parts, self.dialect)) for parts in typed]
        history += [ops.call()] * self.values.chance(0.2)
        header = self._any(self._shapes.entries["segment_start"])
        seed = {name: header[name] for name in ("system_prompt", "config")} | {"history": history}
        self._do({"op": "restart", "seed": seed | ({"user_segments": typed} if typed else {})})

    # Choosing

    def _add(self, step: Op) -> None:
        self.steps.append(step)
        self.state = self.contract.after(self.state, [step])

    def _any(self, shape: Json) -> Json:
        at = Context(self.contract.traits.details, {"session": SESSION}, chooser=self.values)
        return OneOf(shape).draw(at)

    def _do(self, op: Op) -> None:
        if op["op"] in ("submit", "resume", "compact", "rewind"):
            op = self._with_mishaps(op)
        self._add(on(self._current, op))
        if self.values.chance(self._sharing):
            self._current = self.values.pick(self.handles)

    def _with_mishaps(self, op: Op) -> Op:
        """Each strikes a write that the operation makes, given the mishaps before it."""
        values, first = self.values, 1
        while values.chance(self._bad_luck):
            writes = operations.perform(self.state, self._current, op, self.dialect).writes
            if writes < first:
                break
            write = values.pick([writes, *range(first, writes + 1)])
            failure: Op = {"fails": values.pick(["before", "after"])}
            failure |= {"unread": True} if values.chance(0.2) else {}
            mishap = {"write": write} | (failure if values.chance(0.6) else self._interference())
            if "fails" not in mishap and values.chance(0.3):
                mishap["refusal"] = values.pick(ops.REFUSALS)
            op, first = op | {"mishaps": [*op.get("mishaps", ()), mishap]}, write + 1
        return op

    def _pod(self) -> Pod:
        """The pod that the next step goes to."""
        notice = {"op": "interfere"}  # which does nothing but restore one, if there is none
        world = operations.perform(self.state, self._current, notice, self.dialect).world
        return world.pods[self._current]

    def _have_history(self) -> None:
        for _ in range(2 - sum(map(is_user_message, self._pod().view.live["history"]))):
            self._add(on(self._current, {"op": "submit", "parts": self._parts()}))

    def _some_op(self, name: str) -> Op:
        values = self.values
        match name:
            case "submit":
                return self._submit()
            case "resume":
                return {"op": name} | self._script()
            case "compact":
                return {"op": name, "retain": self._budget()} | self._summary()
            case "rewind":
                return {"op": name, "back": values.pick([0, 0, 1, 2])}
            case "notify":
                return {"op": name, "text": values.pick(["ping", "pong"])}
            case "interfere":
                return {"op": name} | self._interference()
        return ops.restart()

    def _meanwhile(self, names: list[str]) -> Op:
        count = self.values.pick([1, 1, 2])
        return {"meanwhile": [self._some_op(self.values.pick(names)) for _ in range(count)]}

    def _submit(self) -> Op:
        return {"op": "submit", "parts": self._parts()} | self._script()

    def _parts(self) -> list[Json]:
        if self.values.chance(0.4):
            return [ops.text(f"input {len(self.steps)}")]
        parts: list[Json] = self._any(self._shapes.parts)
        return parts

    def _script(self, *, calls: bool = False) -> Op:
        values = self.values
        rounds = values.pick([1, 1, 2]) if calls else values.pick([0, 0, 0, 1])
        replies = [self._reply(values.pick([1, 1, 2, 3])) for _ in range(rounds)]
        replies += [self._reply(0)] * values.chance(0.6)
        script: Op = {"replies": replies} if replies else {}
        while values.chance(self._meddling):
            on = values.pick([*ops.ANSWERS, *["pre_tool", "pre_tool", "post_tool"] * rounds])
            line = self._hook(on, values.pick(ops.ANSWERS[on])) | {"nth": values.pick([0, 0, 1])}
            script["hooks"] = [*script.get("hooks", ()), line]
        return script | (self._summary() if values.chance(0.3) else {})

    def _reply(self, calls: int) -> list[Json]:
        values = self.values
        events = [self._any(self._shapes.items["reasoning"])] if values.chance(0.15) else []
        events += [self._message()] if values.chance(0.3 if calls else 0.9) else []
        events += [self._call(number) for number in range(calls)]
        events += [self._tokens()] if values.chance(0.4) else []
        if values.chance(0.2):
            kind = values.pick(["raise", "cancel", "pause", "fragment", "notify"])
            signal = {"kind": kind} | ({"text": "ping"} if kind == "notify" else {})
            if kind == "raise" and values.chance(0.5):
                signal = ops.wrong(values.pick(WRONG_TYPES + UNSTORABLES))
            events.insert(values.between(0, len(events)), signal)
        return events

    def _message(self) -> Json:
        values = self.values
        if values.chance(0.2):
            return ops.says("x" * values.between(506, 512) + values.pick(_WIDE) * 3)
        return self._any(self._shapes.items["message"]) | {"role": "assistant"}

    def _call(self, number: int) -> Json:
        values = self.values
        call_id = values.pick([f"c{len(self.steps)}-{number}", f"c{number}", "c0"])
        arguments = json.dumps({"a": [values.json(2)], "b": {"c": values.text()[:50]}})
        arguments = values.pick([arguments, arguments, arguments, "{}", "", "[]", "{", "NaN"])
        return ops.call(call_id, values.pick([*["echo"] * 5, "broken", "missing"]), arguments)

    def _tokens(self) -> Json:
        return {"kind": "tokens", "input": self.values.pick([0, 7, 40, 150, 9000])}

    def _hook(self, on: str, answer: str) -> Json:
        return ops.hook(on, answer, hook=self.values.pick(HOOKS), text=self.values.text())

    def _summary(self) -> Op:
        if self.values.chance(0.15):
            return {"summariser_fails": self.values.pick([True, True, "wrong", "unstorable"])}
        return {"summary": self.values.text()}

    def _budget(self) -> int:
        """Tokens that keep about some number of the last items: from none to all."""
        live = self._pod().view.live
        history, tokens = live["history"], context.estimate(live["history"], live["usage_history"])
        kept = context.size(history[self.values.between(0, len(history)) :])
        total = context.size(history) or 1
        return min(kept * max(tokens, total // 4) // total + self.values.pick([0, 0, 1]), 10**9)

    def _settings(self) -> Json:
        values = self.values
        settings: Json = {"retain": values.pick([0, 20, 45, 100])}
        if values.chance(0.5):
            settings["threshold"] = values.pick([0, 60, 150, 400])
        if values.chance(0.15):
            settings["has_summariser"] = False
        if values.chance(0.15):
            settings["max_requests"] = values.pick([0, 1, 1, 2])
        return settings

    def _interference(self) -> Op:
        """More entries, fewer, or as many as before, which goes unnoticed."""
        values = self.values
        usage = ops.usage(values.between(0, 9), 90)
        other = self._any(self._shapes.entries[values.pick(_FOREIGN_KINDS)])
        if other["kind"] == "turn_end":
            other["turn_count"] %= 2**32  # the pod counts on from it
        added: Op = {"append": [usage if values.chance(0.25) else other]}
        return values.pick([added, added, {"drop": values.pick([1, 2, 9])}, added | {"drop": 1}])
