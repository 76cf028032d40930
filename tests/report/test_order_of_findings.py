"""Which finding leads a report, and which are shown with it."""

from sessioncheck.core import properties
from sessioncheck.core.compare import Difference
from sessioncheck.core.properties import Violation
from sessioncheck.core.steps import concurrently
from sessioncheck.search.causes import grouped, severity
from sessioncheck.search.findings import Finding
from tests.engine.samples import GET, POP, add


def finding(steps, kind, broken=properties.LINEARIZABLE, repeats=True):
    violation = Violation(broken, steps, Difference("result", 1, 2, kind))
    writes = frozenset({"add_items", "pop_item"})
    return Finding(violation, "concurrency", "mine.py:Store", False, repeats, writes=writes)


def test_one_that_fails_every_time_comes_before_one_that_chance_found():
    by_chance = finding([GET], "lost", repeats=False)
    always = finding([add("a"), GET], "extra")
    warning = finding([GET], "lost", properties.NO_ALIASING)
    assert sorted([warning, by_chance, always], key=severity) == [always, by_chance, warning]


def test_lost_data_comes_first_and_then_the_fewest_calls():
    race = finding([concurrently([("A", [POP, POP]), ("B", [POP])], [])], "extra")
    short = finding([add("a"), GET], "extra")
    loss = finding([add("a"), add("b"), POP, GET], "lost")
    assert sorted([race, short, loss], key=severity) == [loss, short, race]


def test_exceptions_of_two_types_are_apart_though_the_calls_are_alike():
    def raising(kind, line):
        actual = {"error": "raised", "exception": f"{kind}: no (at mine.py:{line}, in add)"}
        found = Difference("", {"ok": None}, actual, kind)
        violation = Violation(properties.NO_UNEXPECTED_ERROR, [add(kind)], found)
        return Finding(
            violation, "sequential", "mine.py:Store", False, writes=frozenset({add("a")["op"]})
        )

    one, other, again = raising("KeyError", 1), raising("OSError", 1), raising("KeyError", 2)
    assert grouped([one, other, again]) == [[one, again], [other]]


def test_those_with_the_same_writes_are_one():
    first = finding([add("a"), add("b"), GET], "lost")
    same_kinds = finding([add("c"), GET], "extra")
    same_steps = finding([add("a"), add("b"), POP], "KeyError", properties.NO_UNEXPECTED_ERROR)
    other = finding([add("b"), POP], "extra")
    assert grouped([first, other, same_kinds, same_steps]) == [
        [first, same_kinds, same_steps],
        [other],
    ]
