"""The manual's examples run, and print what it says."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from sessioncheck.core import waiver_files
from sessioncheck.search import traces
from tests.correct.openai import MemorySession
from tests.hunting import bound, violated
from tests.manual import regenerate
from tests.manual.pages import ROOT, assert_runs_as_shown, blocks


@pytest.mark.parametrize("page", ["docs/races.md", "docs/failures.md"])
def test_the_terminal_output_is_as_shown(page, tmp_path):
    [session] = blocks(page, "console")
    assert_runs_as_shown(session, tmp_path)
    for script in (tmp_path / "counterexamples").glob("append-read-*.py"):
        ran = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True)
        assert b"AssertionError" in ran.stderr


def test_the_waivers_and_the_trace_are_valid(tmp_path):
    allowed, trace = blocks("docs/failures.md", "json")
    assert len(waiver_files.parse(json.loads(allowed), "the manual")) == 4
    (tmp_path / "trace.jsonl").write_text(trace)
    contract = bound(MemorySession, "openai")
    assert violated(contract, traces.load(tmp_path / "trace.jsonl").steps_for(contract.model)) == []


def test_the_table_of_properties_is_current():
    assert regenerate.PAGE.read_text(encoding="utf-8") == regenerate.page()


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = Path(page.parent, target) if target else page
        headings = re.findall(r"(?m)^#+ (.*)", path.read_text("utf-8"))
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings
        ]
