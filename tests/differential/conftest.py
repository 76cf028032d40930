import json

import pytest

from sessioncheck.front.differential.cases import SHIPPED


@pytest.fixture
def case_file(tmp_path):
    def write(*cases):
        path = tmp_path / "cases.jsonl"
        path.write_text("".join(json.dumps(case) + "\n" for case in cases))
        return path

    return write


@pytest.fixture
def shipped(case_file):
    """A file with some of the shipped cases, each with any further fields."""
    cases = [json.loads(line) for line in SHIPPED.read_bytes().splitlines()]
    return lambda *names, **more: case_file(*(c | more for c in cases if c["case_id"] in names))
