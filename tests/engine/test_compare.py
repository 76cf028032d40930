import pytest

from sessioncheck.core.compare import ABSENT, difference, is_exotic, outcome_difference, plain, same


@pytest.mark.parametrize(
    ("expected", "actual", "found"),
    [
        ([1], [1.0], ("[0]", 1, 1.0, "changed")),
        ([1], [True], ("[0]", 1, True, "changed")),
        ([0.0], [-0.0], ("[0]", 0.0, -0.0, "changed")),
        (["\ud800", 1], ["\ud800", 1.0], ("[1]", 1, 1.0, "changed")),
        ({"a": None}, {}, (".a", None, ABSENT, "changed")),
        ({"a": {"b c": [1]}}, {"a": {"b c": [2]}}, ('.a["b c"][0]', 1, 2, "changed")),
        ([1, 2], [1], ("[1]", 2, ABSENT, "lost")),
        ([1], [1, 1], ("[1]", ABSENT, 1, "extra")),
        ([1, 2], [2, 1], ("[0]", 1, 2, "reordered")),
    ],
)
def test_a_difference_has_a_path_both_sides_and_a_kind(expected, actual, found):
    assert same(expected, expected) and not same(expected, actual)
    assert repr(tuple(difference(expected, actual))[:4]) == repr(found)


def test_key_order_does_not_matter():
    assert same({"a": 1, "b": {"c": 2, "d": 3}}, {"b": {"d": 3, "c": 2}, "a": 1})


def test_an_outcome_is_held_against_the_nearest_of_those_allowed():
    allowed = [{"ok": []}, {"ok": [{"a": 1}]}, {"error": "corrupt", "line": 2}]
    assert outcome_difference(allowed, {"ok": [{"a": 2}]}).path == "result[0].a"
    assert outcome_difference(allowed, {"error": "corrupt", "line": 1}).path == "error.line"
    assert outcome_difference(allowed, {"error": "not_found"}).kind == "not_found"
    assert outcome_difference(allowed[2:], {"ok": []}).kind == "accepted"


@pytest.mark.parametrize("value", [(1,), b"a", {1: 2}, float("nan"), float("inf")])
def test_what_json_cannot_hold_is_shown_and_not_coerced(value):
    assert plain([value]) == [{"$python": repr(value)}]


@pytest.mark.parametrize("value", [2**40, 0.5, "a"])
def test_a_subclass_of_a_scalar_is_the_same_json(value):
    wrapped = type("FromADriver", (type(value),), {})(value)
    assert type(plain(wrapped)) is type(value) and plain(wrapped) == value


def test_only_extreme_values_may_be_refused():
    assert is_exotic(["a\0"]) and is_exotic([2**53 + 1])
    assert not is_exotic({"text": "\u2028\U0001f600", "ts": 1_780_000_000_000, "n": [0.1 + 0.2]})


@pytest.mark.parametrize(
    ("expected", "actual", "name"),
    [
        ({"a": 1}, {}, "field-lost"),
        ({}, {"a": 1}, "field-added"),
        (1e21, 10**21, "float-to-int"),
        (-0.0, 0.0, "sign-of-zero"),
        (0.1, 0.2, "number-changed"),
        ("abc", "ab", "text-cut"),
        ("abc", "abd", "text-changed"),
        (1, True, "value-changed"),
        ([1], [], "lost"),
    ],
)
def test_a_difference_has_a_name_for_waivers(expected, actual, name):
    assert difference(expected, actual).name == name


def test_a_respelled_number_is_shown_only_if_nothing_else_differs():
    allowed = [{"ok": [-0.0, 1e16, "a"]}]
    assert outcome_difference(allowed, {"ok": [0.0, 10**16, "b"]}).path == "result[2]"
    assert outcome_difference(allowed, {"ok": [0.0, 10**16, "a"]}).name == "sign-of-zero"
