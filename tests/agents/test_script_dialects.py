"""The providers' own clients can read what a script's tiny model replies."""

import json

import anthropic
import openai
import pytest

from sessioncheck.calls.helpers import dialects
from sessioncheck.calls.helpers.model import Model

CALLS = {"ask1zq": [{"arg1n1zq": ["pay", {"order": "arg1n1zq"}]}]}


def chat(url, messages):
    client = openai.OpenAI(base_url=url, api_key="none")
    message = client.chat.completions.create(model="any", messages=messages).choices[0].message
    return message.content or json.loads(message.tool_calls[0].function.arguments)


def chat_stream(url, messages):
    client = openai.OpenAI(base_url=url, api_key="none")
    with client.chat.completions.stream(model="any", messages=messages) as stream:
        message = stream.get_final_completion().choices[0].message
    return message.content or json.loads(message.tool_calls[0].function.arguments)


def responses(url, messages):
    reply = openai.OpenAI(base_url=url, api_key="none").responses.create(
        model="any", input=messages
    )
    return reply.output_text or json.loads(reply.output[0].arguments)


def messages(url, messages):
    client = anthropic.Anthropic(base_url=url, api_key="none")
    [block] = client.messages.create(model="any", max_tokens=9, messages=messages).content
    return block.text if block.type == "text" else block.input


@pytest.mark.parametrize(
    ("spell", "ask"),
    [
        (dialects.chat, chat),
        (dialects.chat_stream, chat_stream),
        (dialects.responses, responses),
        (dialects.anthropic, messages),
    ],
)
def test_a_call_and_an_answer(spell, ask):
    with Model(spell, CALLS) as model:
        model.start()
        try:
            replies = [
                ask(model.url, [{"role": "user", "content": f"ask{n}zq: please"}]) for n in (1, 2)
            ]
        finally:
            model.shutdown()
    assert replies == [{"order": "arg1n1zq"}, "Here is answer ans2zq."]
