"""A trace's script, run on the store that the trace breaks and on one that is mended."""

import re

from sessioncheck.search.findings import Finding
from tests.hunting import result_of
from tests.language.scripts import run_script


def script_for(subject, steps, name):
    [*_, violation] = (v for v in result_of(subject, steps).violations if v.property.name == name)
    return Finding.of(violation, "a test", subject).script


def name_of(factory):
    return f"{factory.__module__}:{factory.__name__}"


def captions_in(script):
    """The comments that name its steps, in Python or JavaScript."""
    return re.findall(r"(?m)(?:#|//) ((?:step \d+|after the kill): .*)$", script)


def captions_for(steps):
    return [f"step {number}: {step['op']}" for number, step in enumerate(steps, 1)]


def with_instead(script, broken, correct):
    name = broken.__name__
    line = f"from {broken.__module__} import {name}\n"
    assert line in script
    return script.replace(line, f"from {correct.__module__} import {correct.__name__} as {name}\n")


def assert_tells_apart(script, broken, correct, *arguments):
    """Gives the assertion's message."""
    assert "sessioncheck" not in script
    # Each bug here shows before a pause holds a lock, so the other task may take its time.
    failed = run_script(script.replace("(seconds=0.5)", "(seconds=60)"), *arguments)
    assert failed.stderr.splitlines()[-1].startswith("AssertionError"), failed.stderr
    hurried = with_instead(script, broken, correct).replace("(seconds=0.5)", "(seconds=0.01)")
    passed = run_script(hurried, *arguments)
    assert passed.returncode == 0, passed.stderr
    return failed.stderr.splitlines()[-1]


def struck(step, call, nth, error):
    return step | {"fault": {"call": call, "nth": nth, "error": error}}
