"""A script's comments give the finding's steps their numbers, and hold nothing that could run."""

import ast
import re

import attrs
import pytest

from sessioncheck.calls.captions import caption, captioned
from sessioncheck.core.compare import Difference
from sessioncheck.core.properties import NO_UNEXPECTED_ERROR, Property, Violation
from sessioncheck.core.steps import reopen
from tests.engine.samples import GET, add
from tests.hunting import bound, result_of, script_of
from tests.scripts.running import captions_in, name_of, script_for, struck
from tests.verdicts import losing

FULL_DISK = [add("a"), struck(add("b"), "write", 1, "ENOSPC"), reopen(), GET]


@pytest.fixture(scope="module")
def subject():
    return bound(name_of(losing.RewritesInPlace), "openai")


def test_each_step_has_its_number_above_its_lines(subject):
    script = script_for(subject, FULL_DISK, "recovers-from-fault")
    assert captions_in(script) == [
        "step 1: add_items",
        "step 2: add_items",
        "step 3: reopen",
        "step 4: get_items",
    ]
    assert re.search(r"# step 4: get_items\n.*a\.get_items\(\)", script)


def test_the_call_of_a_repeated_step_that_went_wrong_keeps_the_number():
    steps = [GET, add("{n}") | {"repeat": 9}]
    found = Violation(NO_UNEXPECTED_ERROR, steps, Difference("", 1, 2, "changed"), repetition=4)
    assert captioned(found, steps) == [
        ("step 1: get_items", GET),
        ("step 2: add_items", add("{n}") | {"repeat": 4}),
        ("step 2: add_items, for n = 4", add("4")),
    ]


def test_the_name_of_an_operation_cannot_end_a_comment():
    assert caption(1, {"op": "a\nb\rc\u2028d"}) == "step 1: a_b_c_d"


@pytest.mark.parametrize("sentence", ['It ends in "this"', 'It has """" in it', "C:\\users\\"])
def test_the_sentence_of_a_property_cannot_end_the_docstring(subject, sentence):
    *_, found = result_of(subject, FULL_DISK).violations
    script = script_of(attrs.evolve(found, property=Property("mine", sentence)), subject)
    assert ast.get_docstring(ast.parse(script)) == f"mine: {sentence}"
