import re
from pathlib import Path

MANUAL = Path(__file__).parents[2] / "docs" / "store.md"


def test_the_example_prints_what_it_says(tmp_path, monkeypatch, capsys, run):
    [example] = re.findall(r"```python\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.S)
    monkeypatch.chdir(tmp_path)
    exec(example, {})
    assert capsys.readouterr().out == example.rpartition("# ")[2]
    assert run("verify", root="sessions").exit_code == 0
