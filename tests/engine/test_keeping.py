"""`replay --keep`."""

from tests.engine.samples import APPEND, WHERE, trace_text
from tests.language.scripts import ROOT


def logs_in(folder):
    return [file.read_bytes() for file in folder.rglob("*.jsonl")]


def test_it_keeps_what_a_trace_left_and_overwrites_nothing(command):
    (command.folder / "t.jsonl").write_text(trace_text())
    result = command("replay t.jsonl --target my.py:KeepsOneMore --target fs --keep left")
    assert result.returncode == 1
    assert "is kept in left/t\n" in result.stdout and "is kept in left/t-2\n" in result.stdout
    [broken], [correct] = (logs_in(command.folder / "left" / name) for name in ("t", "t-2"))
    assert (b"run_errored" in broken, correct) == (True, b"")


def test_of_a_simulated_crash_it_keeps_the_disk_that_failed(command, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=":")
    steps = [APPEND, {"op": "truncate", **WHERE, "count": 1, "crash": "kill"}]
    (command.folder / "t.jsonl").write_text(trace_text(steps))
    target = "tests.broken.segments.disk:TruncatesByRewriting"
    assert command(f"replay t.jsonl --target {target} --keep left").returncode == 1
    assert logs_in(command.folder / "left" / "t") == [b""]  # the whole step keeps its one entry


def test_it_keeps_what_a_store_that_hangs_has_left(command):
    (command.folder / "t.jsonl").write_text(trace_text())
    command("replay t.jsonl --target my.py:Announcing --keep left --timeout 1")
    assert b"run_errored" in logs_in(command.folder / "left" / "t")[0]


def test_a_file_is_no_place_for_it(command):
    (command.folder / "t.jsonl").write_text(trace_text())
    result = command("replay t.jsonl --keep my.py")
    assert result.returncode == 2 and "my.py: not a folder" in result.stderr
