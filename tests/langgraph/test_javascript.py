"""The example driver, on LangGraph.js's own saver."""

import shutil
import subprocess

import pytest

from tests.hunting import at_minimums
from tests.language.scripts import ROOT


@pytest.mark.long
@pytest.mark.skipif(not shutil.which("npm"), reason="it needs Node.js")
def test_its_memory_saver_gets_one_warning(tmp_path):
    folder = shutil.copytree(ROOT / "examples" / "langgraph_js", tmp_path / "driver")
    subprocess.run(["npm", "install", "--no-audit", "--no-fund"], cwd=folder, check=True)
    report = at_minimums(f"exec:node {folder}/driver.mjs", "langgraph", volatile=True)
    assert report.exit_status == 0
    assert {finding.violation.property.name for finding in report.findings} == {"updated-channels"}
