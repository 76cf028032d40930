import itertools
import math
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sessioncheck.core.linearizability import Call, check

EVENT = re.compile(r'\{:process (\d+), :type :(\w+), :f :(\w+), :key "(.*)", :value "?(.*?)"?\}')


def step(value, call):
    """A key-value store in which each key starts as the empty string."""
    action, _, argument = call.op
    if action == "get":
        return [value] if call.outcome == value else []
    return [argument if action == "put" else value + argument]


def verdict(history, max_nodes=math.inf, initial=("",)):
    return check(history, initial, step, key=lambda op: op[1], max_nodes=max_nodes)


def put(value, start, end, key="k", action="put"):
    return Call((action, key, value), None, start, end)


def get(value, start, end, key="k"):
    return Call(("get", key, None), value, start, end)


def recorded(path):
    started = {}
    for moment, line in enumerate(path.read_text().splitlines()):
        process, kind, action, key, value = EVENT.fullmatch(line).groups()
        if kind == "invoke":
            started[process] = moment
        else:
            yield Call((action, key, value), value, started.pop(process), moment)
    assert not started


@pytest.mark.parametrize("clients", ["c01", "c10", "c50"])
@pytest.mark.parametrize(("name", "status"), [("ok", "linearizable"), ("bad", "not linearizable")])
def test_recorded_histories_get_their_known_verdicts(shared_data, clients, name, status):
    assert verdict(recorded(shared_data / "histories" / f"{clients}-{name}.txt")).status == status


def test_a_stale_read_is_named_unless_it_overlaps_the_write():
    stale = get("", 3, 4)
    assert verdict([put("a", 1, 2), stale]).stuck == (stale, "a")
    assert verdict([put("a", 1, 3), stale]).status == "linearizable"


def test_any_of_several_first_states_may_explain_a_history():
    assert verdict([get("b", 1, 2)], initial=["a", "b"]).status == "linearizable"


TANGLE = [*(put(letter, 1, 2, action="append") for letter in "abcdefghijklmnop"), get("?", 3, 4)]


def test_running_out_of_nodes_is_neither_verdict():
    assert verdict(TANGLE, max_nodes=0).status == "undecided"


def test_a_tangled_key_does_not_hide_one_that_fails():
    wrong = get("?", 1, 2, key="other")
    assert verdict([*TANGLE, wrong]).stuck == (wrong, "")


def explains(order):
    value = ""
    for index, call in enumerate(order):
        if any(later.end < call.start for later in order[index:]) or not step(value, call):
            return False
        [value] = step(value, call)
    return True


calls = st.builds(
    lambda action, value, start, length: Call((action, "k", value), value, start, start + length),
    st.sampled_from(["get", "put", "append"]),
    st.sampled_from(["", "a", "b", "ab"]),
    st.integers(0, 6),
    st.integers(0, 3),
)


@settings(max_examples=200, derandomize=True, database=None, deadline=None)
@given(st.lists(calls, max_size=5))
def test_it_agrees_with_trying_every_order(history):
    possible = any(map(explains, itertools.permutations(history)))
    assert (verdict(history).status == "linearizable") == possible
