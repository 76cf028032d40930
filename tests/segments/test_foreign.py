"""A store is held to `segmentlog`'s own choices only if it says that it makes them."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from segmentlog import Corrupt, from_json, to_json
from sessioncheck.contracts.segments.contract import append, read_all, restore
from sessioncheck.contracts.segments.damage import add_bom, end_with, find_fragment, insert_line
from sessioncheck.contracts.segments.examples import TEAR
from sessioncheck.contracts.segments.values import turn_end
from sessioncheck.derive.fitting import as_offered
from sessionspec.replay import DEFAULT_CONFIG, message
from tests.correct.plain import PlainStore
from tests.hunting import at_minimums, bound, verdicts, violated


class ChoosesOtherwise(PlainStore):
    """As the Rust store does."""

    def encode(self, entry):
        data = to_json(entry)
        data.pop("user_segments", None)
        return json.dumps(data, sort_keys=True).encode() + b"\n"

    def parse(self, path, number, text):
        try:
            data = json.loads(text)
            if isinstance(data, dict):
                data.pop("user_segments", None)
            return from_json(data)
        except ValueError as error:
            raise Corrupt(path, number, str(error)) from None

    def split(self, path):
        mark, lines, fragment = super().split(path)
        return b"", [mark + line for line in lines[:1]] + lines[1:], fragment

    def set_aside(self, path, fragment):
        pass

    def texts(self, path):
        return list(super().texts(path))  # so bad UTF-8 is met before any other bad line


class ClaimsTooMuch(ChoosesOtherwise):
    like_segmentlog = True


HEADER = {"kind": "segment_start", "ts": 1, "session_id": "s01", "system_prompt": None}
HEADER |= {"config": DEFAULT_CONFIG, "history": [message("user", "a")]}
HEADER |= {"user_segments": [[{"kind": "text", "content": "a"}]]}
ONE = append(entry=turn_end(1))
CHOICES = {
    "typed input": [append(entry=HEADER), read_all()],
    "typed input, restored": [append(entry=HEADER), restore()],
    "a BOM": [ONE, add_bom(), read_all()],
    "a side file": [ONE, TEAR, ONE, find_fragment(bytes=TEAR["bytes"])],
    "two errors": [
        ONE,
        end_with(is_="bad", bytes="{}"),
        insert_line(at=2, is_="not UTF-8", bytes="%FF"),
        read_all(),
    ],
}


@pytest.mark.parametrize("over_stdio", [False, pytest.param(True, marks=pytest.mark.long)])
@pytest.mark.parametrize("store", [ChoosesOtherwise, ClaimsTooMuch])
def test_each_choice_counts_only_if_it_is_claimed(store, over_stdio):
    served = f"exec:{sys.executable} -m sessioncheck serve {__name__}:{store.__name__}"
    contract = bound(served if over_stdio else store)
    failed = {
        name
        for name, steps in CHOICES.items()
        if violated(contract, as_offered(steps, contract.model))
    }
    assert failed == (set(CHOICES) if store is ClaimsTooMuch else set())


@pytest.mark.parametrize(
    "check", ["corruption", pytest.param("sequential", marks=pytest.mark.long)]
)
def test_other_choices_pass(check):
    report = at_minimums(ChoosesOtherwise, only=[check], level="implied")
    assert verdicts(report) == {check: "passed"}


def test_the_manuals_exchange_is_what_a_driver_answers(tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "stdio.md").read_text(encoding="utf-8")
    exchange = re.findall(r"```json\n(.*?)```", manual, re.S)[-1].replace("\n ", " ").splitlines()
    hello = {"method": "hello", "params": {"protocol": 1, "contract": "segments"}}
    opening = {"method": "open", "params": {"directory": str(tmp_path)}}
    requests = "\n".join([json.dumps(hello), json.dumps(opening), *exchange[::2], ""])
    command = [sys.executable, "-m", "sessioncheck", "serve", "fs"]
    ran = subprocess.run(command, input=requests, capture_output=True, text=True, check=True)
    handshake, _, *answers = map(json.loads, ran.stdout.splitlines())
    assert handshake["result"]["like_segmentlog"] is True
    assert answers == list(map(json.loads, exchange[1::2]))
