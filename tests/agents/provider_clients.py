"""The providers' own clients behind one face, each with a history in its own format."""

import json

import anthropic
import openai
from google import genai
from google.genai import types

SCHEMA = {
    "type": "object",
    "properties": {"order_id": {"type": "string"}},
    "required": ["order_id"],
}
OFFERED = ("pay", "look", "real")


class Client:
    """`ask` gives the text and the calls, as (id, name, arguments), and keeps the answer."""

    def __init__(self, url=None, streamed=False):
        self.client = self.connect(url)
        self.streamed = streamed
        self.history = []

    def say(self, text):
        self.history.append({"role": "user", "content": text})

    def turn(self, text):
        self.say(text)
        rounds = []
        for _ in range(9):
            answer, calls = self.ask()
            if not calls:
                return answer, rounds
            rounds.append([(name, arguments) for _, name, arguments in calls])
            self.give(calls)
        raise AssertionError("the model does not stop calling")


class Chat(Client):
    dialect = "chat"

    def connect(self, url):
        return openai.OpenAI(base_url=url, max_retries=0, _strict_response_validation=True)

    def ask(self):
        tools = [
            {"type": "function", "function": {"name": n, "parameters": SCHEMA}} for n in OFFERED
        ]
        messages = [{"role": "system", "content": "Be brief."}, *self.history]
        options = {"model": "any", "messages": messages, "tools": tools}
        if self.streamed:
            usage = {"include_usage": True}
            with self.client.chat.completions.stream(**options, stream_options=usage) as stream:
                whole = stream.get_final_completion()
        else:
            whole = self.client.chat.completions.create(**options)
        assert whole.usage.total_tokens > 0
        message = whole.choices[0].message
        self.history.append(message.model_dump(exclude_none=True))
        calls = message.tool_calls or ()
        return message.content, [
            (c.id, c.function.name, json.loads(c.function.arguments)) for c in calls
        ]

    def give(self, calls):
        self.history += [{"role": "tool", "tool_call_id": c[0], "content": "done"} for c in calls]

    def structured(self, text, form):
        messages = [{"role": "user", "content": text}]
        whole = self.client.chat.completions.parse(
            model="any", messages=messages, response_format=form
        )
        return whole.choices[0].message.parsed

    def forced(self, text):
        function = {"name": "real", "parameters": SCHEMA}
        whole = self.client.chat.completions.create(
            model="any",
            messages=[{"role": "user", "content": text}],
            tools=[{"type": "function", "function": function}],
            tool_choice={"type": "function", "function": {"name": "real"}},
        )
        return json.loads(whole.choices[0].message.tool_calls[0].function.arguments)


class Responses(Chat):
    dialect = "responses"
    tools = tuple({"type": "function", "name": n, "parameters": SCHEMA} for n in OFFERED)

    def ask(self):
        options = {"model": "any", "instructions": "Be brief.", "tools": self.tools}
        if self.streamed:
            with self.client.responses.stream(input=self.history, **options) as stream:
                whole = stream.get_final_response()
        else:
            whole = self.client.responses.create(input=self.history, **options)
        self.history += [item.model_dump(exclude_none=True) for item in whole.output]
        calls = [item for item in whole.output if item.type == "function_call"]
        return whole.output_text, [(c.call_id, c.name, json.loads(c.arguments)) for c in calls]

    def give(self, calls):
        for call in calls:
            self.history.append(
                {"type": "function_call_output", "call_id": call[0], "output": "done"}
            )

    def structured(self, text, form):
        return self.client.responses.parse(model="any", input=text, text_format=form).output_parsed

    def forced(self, text):
        choice = {"type": "function", "name": "real"}
        whole = self.client.responses.create(
            model="any", input=text, tools=self.tools[-1:], tool_choice=choice
        )
        return json.loads(whole.output[0].arguments)

    def count(self, text):
        return self.client.responses.input_tokens.count(model="any", input=text).input_tokens


class Anthropic(Client):
    dialect = "anthropic"
    tools = tuple({"name": name, "input_schema": SCHEMA} for name in OFFERED)

    def connect(self, url):
        return anthropic.Anthropic(base_url=url, max_retries=0, _strict_response_validation=True)

    def ask(self):
        options = {"model": "any", "max_tokens": 99, "system": "Be brief.", "tools": self.tools}
        if self.streamed:
            with self.client.messages.stream(messages=self.history, **options) as stream:
                whole = stream.get_final_message()
        else:
            whole = self.client.messages.create(messages=self.history, **options)
        self.history.append({"role": "assistant", "content": whole.content})
        text = "".join(block.text for block in whole.content if block.type == "text")
        return text, [(b.id, b.name, b.input) for b in whole.content if b.type == "tool_use"]

    def give(self, calls):
        results = [{"type": "tool_result", "tool_use_id": c[0], "content": "done"} for c in calls]
        self.history.append({"role": "user", "content": results})

    def structured(self, text, form):
        messages = [{"role": "user", "content": text}]
        return self.client.messages.parse(
            model="any", max_tokens=99, messages=messages, output_format=form
        ).parsed_output

    def forced(self, text):
        whole = self.client.messages.create(
            model="any",
            max_tokens=99,
            messages=[{"role": "user", "content": text}],
            tools=self.tools[-1:],
            tool_choice={"type": "tool", "name": "real"},
        )
        return whole.content[0].input

    def count(self, text):
        messages = [{"role": "user", "content": text}]
        return self.client.messages.count_tokens(model="any", messages=messages).input_tokens


class Gemini(Client):
    dialect = "gemini"
    tools = (
        types.Tool(function_declarations=[{"name": n, "parameters": SCHEMA} for n in OFFERED]),
    )

    def connect(self, url):
        return genai.Client(http_options={"base_url": url} if url else None)

    def say(self, text):
        self.history.append({"role": "user", "parts": [{"text": text}]})

    def ask(self):
        config = {"system_instruction": "Be brief.", "tools": list(self.tools)}
        options = {"model": "any", "contents": self.history, "config": config}
        if self.streamed:
            chunks = list(self.client.models.generate_content_stream(**options))
        else:
            chunks = [self.client.models.generate_content(**options)]
        parts = [part for chunk in chunks for part in chunk.candidates[0].content.parts]
        self.history.append(types.Content(role="model", parts=parts))
        calls = [part.function_call for part in parts if part.function_call]
        return "".join(part.text or "" for part in parts), [(c.id, c.name, c.args) for c in calls]

    def give(self, calls):
        # Without ids, as the client's own helper makes them.
        parts = [
            types.Part.from_function_response(name=c[1], response={"is": "done"}) for c in calls
        ]
        self.history.append(types.Content(role="user", parts=parts))

    def structured(self, text, form):
        config = {"response_mime_type": "application/json", "response_schema": form}
        return self.client.models.generate_content(model="any", contents=text, config=config).parsed

    def forced(self, text):
        choice = {"function_calling_config": {"mode": "ANY", "allowed_function_names": ["real"]}}
        tool = {"function_declarations": [{"name": "real", "parameters": SCHEMA}]}
        config = {"tools": [tool], "tool_config": choice}
        whole = self.client.models.generate_content(model="any", contents=text, config=config)
        return whole.function_calls[0].args

    def count(self, text):
        return self.client.models.count_tokens(model="any", contents=text).total_tokens
