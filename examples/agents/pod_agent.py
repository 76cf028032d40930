"""The pod, on files or on Redis, with a client for OpenAI's chat.

sessioncheck check examples/agents/pod_agent.py:on_files --contract agent --tools pay
sessioncheck check examples/agents/pod_agent.py:on_redis --contract agent --tools pay --server redis
"""

import json
import urllib.request
import uuid

import segmentlog as sl
from segmentlog.pod import Pod

PAY = {"name": "pay", "parameters": {"properties": {"order": {"type": "string"}}}}


def on_files(directory, session_id, model_url, effect):
    return App(sl.FsStore(directory), session_id, model_url, effect)


def on_redis(directory, session_id, model_url, effect, url):
    return App(sl.RedisStore(url, prefix=directory.name), session_id, model_url, effect)


class App:
    def __init__(self, store, session_id, model_url, effect):
        def pay(arguments):
            effect(arguments["order"], key=arguments["order"])  # in place of the payment service
            return f"paid {arguments['order']}"

        # A pod for each turn, since another worker may have taken the last one.
        model, session = chat_model(model_url), uuid.UUID(session_id)
        self.pod = lambda: Pod(store, model, session=session, tools={"pay": pay})
        self.close = store.close

    def send(self, text):
        return reply(pod := self.pod(), pod.submit(text))

    def resume(self):
        # The pod would ask the model again, even if only the end of the run is missing in its log.
        history = (pod := self.pod()).state.history
        is_over = not history or getattr(history[-1], "role", None) == "assistant"
        return None if is_over else reply(pod, pod.resume())


def reply(pod, outcome):
    if outcome.error:
        raise outcome.error
    return pod.state.history[-1].text


def chat_model(base_url):
    def model(request):
        body = {"model": "any", "messages": messages(request.history)}
        body["tools"] = [{"type": "function", "function": PAY}]
        with urllib.request.urlopen(f"{base_url}/chat/completions", json.dumps(body).encode()) as r:
            answer = json.load(r)["choices"][0]["message"]
        for call in answer.get("tool_calls") or ():
            yield sl.ToolCall(call["id"], call["function"]["name"], call["function"]["arguments"])
        if answer["content"]:
            yield sl.Message.of("assistant", answer["content"])

    return model


def messages(history):
    sent = []
    for item in history:
        if isinstance(item, sl.ToolCall):
            if "tool_calls" not in sent[-1]:
                sent.append({"role": "assistant", "tool_calls": []})
            function = {"name": item.name, "arguments": item.arguments}
            sent[-1]["tool_calls"] += [
                {"id": item.call_id, "type": "function", "function": function}
            ]
        elif isinstance(item, sl.ToolResult):
            sent.append({"role": "tool", "tool_call_id": item.call_id, "content": item.summary})
        else:
            sent.append({"role": item.role, "content": item.text})
    return sent
