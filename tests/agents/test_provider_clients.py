"""The scripted model, as the providers' own clients see it."""

import anthropic
import openai
import pydantic
import pytest
from google.genai import errors

from sessioncheck.provider import ScriptedModel, Trouble, token, tokens_in, user_text
from tests.agents.provider_clients import OFFERED, Anthropic, Chat, Gemini, Responses

REFUSED = (openai.BadRequestError, anthropic.BadRequestError, errors.ClientError)
PAY = user_text(token(1), [["pay"]])

every_client = pytest.mark.parametrize("kind", [Chat, Responses, Anthropic, Gemini])
either_way = pytest.mark.parametrize("streamed", [False, True], ids=["whole", "streamed"])


@pytest.fixture
def troubles():
    return []


@pytest.fixture
def model(monkeypatch, troubles):
    with ScriptedModel(
        ["pay", "look"], watch=lambda _: troubles.pop() if troubles else None
    ) as model:
        for name, value in model.environment().items():
            monkeypatch.setenv(name, value)
        yield model


@every_client
@either_way
def test_a_conversation_through_the_environment_alone(model, kind, streamed):
    client = kind(streamed=streamed)
    answer, rounds = client.turn(user_text(token(1), [["pay", "pay"], ["real"], ["look"]], 300))
    assert tokens_in(answer) == ["ans1zq"]
    assert rounds == [
        [("pay", {"order_id": "arg1n1zq"}), ("pay", {"order_id": "arg1n2zq"})],
        [("look", {"order_id": "arg1n4zq"})],
    ]
    assert client.turn(user_text(token(2))) == ("Here is answer ans2zq.", [])
    last = model.requests[-1]
    assert (last.dialect, last.system, last.streamed) == (kind.dialect, "Be brief.", streamed)
    assert tuple(tool.name for tool in last.tools) == OFFERED
    roles = "user assistant tool tool assistant tool assistant user"
    assert " ".join(message.role for message in last.messages) == roles
    assert " ".join(tokens_in(last.text)) == "ask1zq arg1n1zq arg1n2zq arg1n4zq ans1zq ask2zq"
    assert [request.own for request in model.requests] == [False] * 4


@every_client
def test_asked_twice_it_makes_the_same_call_under_a_new_id(model, kind):
    calls = []
    for prefix in ("/v1", "/some/gateway/"):
        client = kind(model.url + prefix)
        client.say(PAY)
        calls += client.ask()[1]
    assert calls[0][1:] == calls[1][1:]
    assert calls[0][0] != calls[1][0]


@every_client
@pytest.mark.parametrize("damage", ["no result", "one of two", "no call", "ends in a call"])
def test_calls_and_results_must_pair(model, kind, damage):
    client = kind()
    client.say(user_text(token(1), [["pay", "look"]]))
    _, calls = client.ask()
    if damage == "no result":
        client.say(user_text(token(2)))
    elif damage == "one of two":
        client.give(calls[:1])
    elif damage == "no call":
        del client.history[1:]
        client.give(calls)
    with pytest.raises(REFUSED) as raised:
        client.ask()
    assert model.requests[-1].reply is None
    assert model.requests[-1].refusal in str(raised.value)
    assert "malformed" not in str(raised.value)


@pytest.mark.parametrize("kind", [Chat, Anthropic, Gemini])
def test_a_second_result_is_refused(model, kind):
    client = kind()
    client.say(PAY)
    client.give(client.ask()[1] * 2)
    with pytest.raises(REFUSED):
        client.ask()


@pytest.mark.parametrize("kind", [Chat, Responses, Anthropic, Gemini])
def test_only_responses_allows_a_text_between_a_call_and_its_result(model, kind):
    client = kind()
    client.say(PAY)
    _, calls = client.ask()
    client.say("Hurry.")
    client.give(calls)
    if kind is Responses:
        assert tokens_in(client.ask()[0]) == ["ans1zq"]
    else:
        with pytest.raises(REFUSED):
            client.ask()


@every_client
def test_two_user_texts_in_a_row_and_a_last_answer_are_accepted(model, kind):
    client = kind()
    client.say(PAY)
    assert client.turn(user_text(token(2))) == ("Here is answer ans2zq.", [])
    assert client.ask() == ("Here is answer ans2zq.", [])


@every_client
@either_way
@pytest.mark.parametrize("status", [429, 500])
def test_an_error_status(model, troubles, kind, streamed, status):
    client = kind(streamed=streamed)
    client.say(PAY)
    troubles.append(Trouble(status))
    with pytest.raises(
        (openai.APIStatusError, anthropic.APIStatusError, errors.APIError)
    ) as raised:
        client.ask()
    assert getattr(raised.value, "status_code", raised.value.__dict__.get("code")) == status
    assert client.ask()[1]


@every_client
@either_way
def test_a_cut_is_a_broken_connection(model, troubles, kind, streamed):
    client = kind(streamed=streamed)
    client.say(user_text(token(1)))
    troubles.append(Trouble(cut=True))
    with pytest.raises(Exception, match=r"Connection error|peer closed"):
        client.ask()
    assert tokens_in(client.ask()[0]) == ["ans1zq"]


class Title(pydantic.BaseModel):
    short_title: str
    stars: int = pydantic.Field(ge=2, le=5)


@every_client
def test_a_structured_answer_keeps_the_tokens_and_calls_nothing(model, kind):
    assert tokens_in(kind().structured(PAY, Title).short_title) == ["ask1zq"]
    assert tokens_in(kind().forced(PAY)["order_id"]) == ["ask1zq"]
    assert [(r.own, r.structured) for r in model.requests] == [(True, True)] * 2


@pytest.mark.parametrize("kind", [Responses, Anthropic, Gemini])
def test_tokens_are_counted(model, kind):
    client = kind()
    assert 1000 <= client.count("word " * 800) < 1100
    assert model.requests == []


def test_responses_go_on_from_a_stored_one(model):
    responses = Responses().client.responses
    options = {"model": "any", "tools": Responses.tools}
    first = responses.create(input=PAY, instructions="Only once.", **options)
    [call] = first.output
    result = {"type": "function_call_output", "call_id": call.call_id, "output": "done"}
    by_id = responses.create(input=[result], previous_response_id=first.id, **options)
    items = [{"role": "user", "content": PAY}, {"type": "item_reference", "id": call.id}, result]
    by_item = responses.create(input=items, **options)
    assert by_id.output_text == by_item.output_text == "Here is answer ans1zq."
    assert model.requests[1] == model.requests[2]
    with pytest.raises(openai.BadRequestError, match="has no result"):
        responses.create(input="Next.", previous_response_id=first.id, **options)
    with pytest.raises(openai.BadRequestError, match="is there 2 times"):
        responses.create(input=[call, result], previous_response_id=first.id, **options)


def test_a_response_that_is_not_stored_cannot_be_referred_to(model):
    responses = Responses().client.responses
    first = responses.create(model="any", input="Hello.", store=False)
    with pytest.raises(openai.BadRequestError, match="No response"):
        responses.create(model="any", input="Next.", previous_response_id=first.id)
    with pytest.raises(openai.BadRequestError, match="No item"):
        responses.create(model="any", input=[{"id": first.output[0].id}])


def test_geminis_client_runs_a_python_function(model):
    paid = []

    def pay(order_id: str, cents: int, tags: list[str]) -> str:
        paid.append((order_id, cents, tags))
        return "paid"

    client = Gemini().client
    chat = client.chats.create(model="any", config={"tools": [pay]})
    assert tokens_in(chat.send_message(PAY).text) == ["ans1zq"]
    assert paid == [("arg1n1zq", 101, ["arg1n1zq"])]


def test_azures_client_comes_here_too(model):
    messages = [{"role": "user", "content": "Hello."}]
    azure = openai.AzureOpenAI(api_version="2024-10-21")
    assert str(azure.base_url).startswith(model.url)
    azure.chat.completions.create(model="any", messages=messages)
    assert len(model.requests) == 1
