"""A small agent on the standard library, with ways of being right and ways of being wrong."""

import datetime
import fcntl
import json
import os
import urllib.request
import uuid

SCHEMA = {"type": "object", "properties": {"order": {"type": "string"}}, "required": ["order"]}
TOOLS = [
    {"type": "function", "function": {"name": n, "parameters": SCHEMA}} for n in ("pay", "ship")
]


class Agent:
    """Correct. It stores each message before it acts on it, and locks a session for a turn."""

    def __init__(self, directory, session_id, model_url, effect):
        self.path, self.url, self.effect = directory / session_id, model_url, effect

    def send(self, text):
        with self.locked():
            self.finish()
            self.add({"role": "user", "content": text})
            return self.finish()

    def resume(self):
        with self.locked():
            return self.finish()

    def locked(self):
        lock = self.path.with_suffix(".lock").open("a")
        fcntl.flock(lock, fcntl.LOCK_EX)
        return lock

    def finish(self):
        while messages := self.load():
            answered = {message.get("tool_call_id") for message in messages}
            calls = [call for message in messages for call in message.get("tool_calls") or ()]
            if due := [call for call in calls if call["id"] not in answered]:
                if not self.run(due[0]):
                    return None
            elif messages[-1]["role"] == "assistant":
                return messages[-1]["content"]
            else:
                self.add(self.ask(self.prompt(messages), tools=TOOLS))
        return None

    def run(self, call):
        self.pay(call)
        self.add({"role": "tool", "tool_call_id": call["id"], "content": "paid"})
        return True

    def pay(self, call):
        self.effect(json.loads(call["function"]["arguments"])["order"], key=self.key(call))

    def key(self, call):
        return call["id"]

    def prompt(self, messages):
        return messages

    def ask(self, messages, **more):
        body = json.dumps({"model": "any", "messages": messages, **more}).encode()
        with urllib.request.urlopen(f"{self.url}/chat/completions", body) as response:
            return json.load(response)["choices"][0]["message"]

    def add(self, message):
        self.save([*self.load(), message])

    def load(self):
        return json.loads(self.path.read_text()) if self.path.exists() else []

    def save(self, messages):
        self.path.with_suffix(".new").write_text(json.dumps(messages))
        self.path.with_suffix(".new").replace(self.path)


def _turn_starts(messages):
    return [index for index, message in enumerate(messages) if message["role"] == "user"]


class Trims(Agent):
    """Its window grows to four turns, and then falls back to one."""

    def prompt(self, messages):
        starts = _turn_starts(messages)
        return messages[starts[(len(starts) - 1) // 4 * 4] :]


class Forgets(Agent):
    def prompt(self, messages):
        return messages[_turn_starts(messages)[-1] :]


class Summarises(Agent):
    def finish(self):
        reply, messages = super().finish(), self.load()
        if len(starts := _turn_starts(messages)) > 2:
            old = json.dumps(messages[: starts[-1]])
            summary = self.ask([{"role": "user", "content": f"Summarise this: {old}"}])["content"]
            self.save([{"role": "system", "content": summary}, *messages[starts[-1] :]])
        return reply


class TellsTheTime(Agent):
    def prompt(self, messages):
        now = f"It is {datetime.datetime.now():%H:%M:%S} in {os.getpid()}, for {uuid.uuid4()}."
        return [{"role": "system", "content": now}, *messages]


class Retries(Agent):
    def ask(self, messages, **more):
        try:
            return super().ask(messages, **more)
        except OSError:
            return super().ask(messages, **more)


class Approves(Agent):
    is_resuming = False

    def resume(self):
        self.is_resuming = True
        try:
            return super().resume()
        finally:
            self.is_resuming = False

    def send(self, text):
        self.resume()
        return super().send(text)

    def run(self, call):
        return self.is_resuming and super().run(call)


class MarksTheEnd(Agent):
    """It writes once more after the answer, and `resume` gives None for a turn that is over."""

    def send(self, text):
        reply = super().send(text)
        self.path.with_suffix(".done").write_text("done")
        return reply

    def resume(self):
        before, reply = self.load(), super().resume()
        return None if self.load() == before else reply


class Awaits(Agent):
    async def send(self, text):
        return super().send(text)


class ReadsItsVariable(Agent):
    """As a client does that is made at import time."""

    URL = os.environ.get("OPENAI_BASE_URL")

    def __init__(self, directory, session_id, effect):
        super().__init__(directory, session_id, self.URL, effect)


# Each of the rest is broken.


class GreetsOnlyAtFirst(Agent):
    has_begun = False

    def prompt(self, messages):
        self.has_begun |= len(messages) == 1
        return [{"role": "system", "content": "Be kind."}] * self.has_begun + messages


class CountsInMemory(TellsTheTime):
    """Beside words that vary anyway."""

    requests = 0

    def prompt(self, messages):
        self.requests += 1
        system, *rest = super().prompt(messages)
        return [system | {"content": f"{system['content']} Request {self.requests}."}, *rest]


class Caches(Agent):
    cached = None

    def load(self):
        return super().load() if self.cached is None else self.cached

    def save(self, messages):
        super().save(messages)
        self.cached = messages


class SavesOnClose(Caches):
    def save(self, messages):
        self.cached = messages

    def close(self):
        super().save(self.load())


class WritesInPlace(Agent):
    def save(self, messages):
        self.path.write_text(json.dumps(messages))


class StartsAfreshOnAnError(Agent):
    def load(self):
        try:
            return super().load()
        except OSError:
            return []

    def send(self, text):
        self.add({"role": "user", "content": text})
        return self.finish()


class LeavesCallsOpen(Agent):
    def send(self, text):
        self.add({"role": "user", "content": text})
        return self.ask(self.load(), tools=TOOLS)["content"] or self.finish()


class AnswersAgain(Agent):
    def resume(self):
        if (messages := self.load()) and messages[-1].get("content", "").startswith("Here is"):
            self.add(self.ask(messages, tools=TOOLS))
        return super().resume()


class NeverResumes(Agent):
    def resume(self):
        return None

    def send(self, text):
        self.add({"role": "user", "content": text})
        return self.finish()


class SharesOneFile(Agent):
    def __init__(self, directory, session_id, model_url, effect):
        super().__init__(directory, "all", model_url, effect)


class DrawsItsKeys(Agent):
    def key(self, call):
        return str(uuid.uuid4())


class PaysBeforeTheApproval(DrawsItsKeys, Approves):
    def run(self, call):
        self.pay(call)
        return super().run(call)


class NumbersItsKeys(Agent):
    payments = 0

    def key(self, call):
        self.payments += 1
        return f"{self.path.name}/{self.payments}"


class StoresWholeTurns(Caches):
    def save(self, messages):
        self.cached = messages
        if messages[-1]["role"] == "assistant" and messages[-1].get("content"):
            super().save(messages)


class StoresWholeTurnsWithNoKey(StoresWholeTurns):
    def key(self, call):
        return None


class StoresResultsLate(StoresWholeTurnsWithNoKey):
    def save(self, messages):
        self.cached = messages
        if messages[-1]["role"] != "tool":
            Agent.save(self, messages)


class TakesNoLock(Agent):
    def locked(self):
        return self.path.with_suffix(".lock").open("a")

    def send(self, text):
        messages = [*self.load(), {"role": "user", "content": text}]
        self.save([*messages, answer := self.ask(messages, tools=TOOLS)])
        return answer["content"] or self.finish()


class NeverStops(Agent):
    def run(self, call):
        while True:
            self.ask(self.load()[:-1], tools=TOOLS)
