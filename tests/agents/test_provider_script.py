"""What the model replies, and which requests it takes for the agent's own."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sessioncheck.provider import (
    Message,
    Request,
    Tool,
    ToolResult,
    token,
    tokens_in,
    user_text,
    user_token,
)
from sessioncheck.provider.script import answered

SCHEMA = {"type": "object", "properties": {"what": {"type": "string"}}}
TOOLS = (Tool("pay", SCHEMA), Tool("and", {}), Tool("real", SCHEMA))
ALLOWED = ("pay", "and", "absent")
PAY_1, PAY_2 = user_text(token(1), [["pay"]]), user_text(token(2), [["pay"]])
TRANSCRIPT = f"User: {PAY_1}\nAI: Here is answer ans1zq.\nUser: {PAY_2}"


def user(text):
    return Message("user", text)


PAST = (user(PAY_1), Message("assistant", "Here is answer ans1zq."))


def ask(*messages, allowed=ALLOWED, tools=TOOLS, **fields):
    return answered(Request("chat", messages=messages, tools=tools, **fields), allowed)


def carried_out(request):
    calls = request.reply.calls
    results = [Message("tool", results=(ToolResult(call.id, "done"),)) for call in calls]
    return (Message("assistant", calls=calls), *results)


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.lists(st.sampled_from([*ALLOWED, "real"]), max_size=3), max_size=4),
    st.integers(0, 400),
    st.booleans(),
)
def test_it_makes_the_rounds_that_it_may_and_then_answers(rounds, length, keeps_all_rounds):
    text = user_text(token(12), rounds, length)
    assert len(text) == max(length, len(user_text(token(12), rounds)))
    assert text == text.strip()
    expected = [[name for name in names if name in ("pay", "and")] for names in rounds]
    # A call with no arguments cannot be told from an earlier one that a window dropped.
    keeps_all_rounds |= any("and" in names for names in rounds)
    start, since = (*PAST, user(f"<q>{text}</q> It is noon.")), ()
    for names in filter(None, expected):
        request = ask(*start, *since)
        assert [call.name for call in request.reply.calls] == names
        since = (*since, *carried_out(request)) if keeps_all_rounds else carried_out(request)
    assert ask(*start, *since).reply.text == "Here is answer ans12zq."


def test_tokens_survive_escapes_and_lead_back_to_their_text():
    found = tokens_in(json.dumps(f"a\n{token(1)}_{token(11).upper()}9arg11n2zq"))
    assert found == ["ask1zq", "ask11zq", "arg11n2zq"]
    assert user_token(found[2]) == token(11)


@pytest.mark.parametrize(("mark", "calls"), [("seven", []), ("ans1zq", []), ("ask1zq", ["pay"])])
def test_a_wrong_token_or_round_is_rejected(mark, calls):
    with pytest.raises(ValueError, match=r"token|round"):
        user_text(mark, calls)


def test_a_limit_on_calls_is_kept():
    text = user(user_text(token(1), [["pay", "pay"]]))
    first = ask(text, most_calls=1)
    second = ask(text, *carried_out(first), most_calls=1)
    arguments = [call.arguments for call in first.reply.calls + second.reply.calls]
    assert arguments == [{"what": "arg1n1zq"}, {"what": "arg1n2zq"}]
    assert not ask(text, most_calls=0).reply.calls


OWN = {
    "a summary after the history": ask(*PAST, user("Shorter, please.")),
    "a summary in mid-turn": ask(user(PAY_1), user("Create a summary of the above.")),
    "a transcript": ask(user(TRANSCRIPT), tools=(), allowed=()),
    "a transcript, with tools": ask(user(f"Summarize this.\n{TRANSCRIPT}")),
    "a transcript in the instructions": ask(user("Go."), system=TRANSCRIPT),
    "a title": ask(user(PAY_1), system="Name this chat.", tools=()),
    "a title, with no tools at all": ask(
        user(PAY_1), system="Write a title.", tools=(), allowed=()
    ),
    "a schema": ask(user(PAY_1), answer_schema=SCHEMA, tools=()),
    "any JSON": ask(user(PAY_1), answer_schema={}, tools=()),
}


@pytest.mark.parametrize("case", OWN)
def test_the_agents_own_request_keeps_the_tokens_and_calls_nothing(case):
    request = OWN[case]
    assert request.own
    assert not request.reply.calls
    assert tokens_in(request.reply.text) == list(dict.fromkeys(tokens_in(request.text)))


SUMMARY = f"Summary so far: {PAY_1} Here is answer ans1zq."
TURNS = {
    "after a summary": (user(SUMMARY), user(PAY_2)),
    "before a summary": (user(PAY_2), user(SUMMARY)),
    "joined to a summary": (user(f"{SUMMARY}\n{PAY_2}"),),
    "joined to an unanswered text": (user(f"{PAY_1}\n{PAY_2}"),),
    "before a reminder": (*PAST, user(PAY_2), user("It is noon.")),
    "before instructions": (user(PAY_2), Message("system", "Give a summary at the end.")),
    "sent again": (user(PAY_2), Message("assistant", "ans2zq"), user(PAY_2)),
}


@pytest.mark.parametrize("case", TURNS)
def test_it_follows_the_last_text_that_is_not_a_quote(case):
    request = ask(*TURNS[case])
    assert not request.own
    assert [call.arguments for call in request.reply.calls] == [{"what": "arg2n1zq"}]


@pytest.mark.parametrize("text", [PAY_2, f"Notes on ask1zq ans1zq.\n{PAY_2}", f"{PAY_1}\n{PAY_2}"])
def test_an_agent_without_tools_has_turns_too(text):
    request = ask(user(text), system=SUMMARY, tools=(), allowed=())
    assert (request.own, request.reply.text) == (False, "Here is answer ans2zq.")


@pytest.mark.parametrize("left", [(), (user("Notes on ask1zq ans1zq ask2zq."),)])
def test_a_turn_ends_when_its_text_has_been_trimmed_away(left):
    request = ask(*left, *carried_out(ask(user(PAY_2))))
    assert (request.own, request.reply.text) == (False, "Here is answer ans2zq.")


def test_an_agent_whose_answers_are_structured_still_calls_its_tools():
    first = ask(user(PAY_1), answer_schema=SCHEMA)
    last = ask(user(PAY_1), *carried_out(first), answer_schema=SCHEMA)
    assert json.loads(last.reply.text) == {"what": "Here is answer ans1zq."}


def test_a_tool_among_others_is_not_called_even_if_it_is_forced():
    assert ask(user(user_text(token(1), [])), forced_tool="real").reply.calls == ()
