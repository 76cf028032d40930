import json
import os
import re
import subprocess
import sys
from uuid import UUID

import pytest

from segmentlog import Message, ToolCall, ToolResult, inputs
from segmentlog import entries as log
from segmentlog.cli import terminal
from tests.store.samples import (
    CONVERSATION,
    CURRENT_KINDS,
    SEGMENT,
    SESSION,
    header,
    lines,
    said,
    turn,
)

COMMANDS = ["ls", "show", "dump", "verify", "repair"]
HOSTILE = "\x1b[2J\x07\x9b\r\u202e\u2066[red]x[/red]"


def n(number):
    return UUID(int=number)


def child_of(number, how="forked_from"):
    return lines(header(**{how: log.Origin(n(number), 1)}))


def tree(run):
    """With short ids, and without the counts and times."""
    text = re.sub(r"00000000-0000-0000-0000-0+", "#", run("ls").stdout)
    return re.sub(r",? +1 entry, 1970-01-01 00:00 UTC", "", text).splitlines()


@pytest.mark.parametrize("command", COMMANDS)
def test_bad_usage_is_one_line(run, put, tmp_path, command):
    path = put(b"")
    for result in (
        run(command, root=tmp_path / HOSTILE),
        run(command, root=path),
        run(command, "--dialect", "new"),
        run(command, f"--{HOSTILE}"),
    ):
        assert (result.exit_code, result.stdout) == (2, "")
        assert result.stderr.startswith("segmentlog: ") and result.stderr[:-1].isprintable()


@pytest.mark.parametrize("command", COMMANDS)
def test_an_empty_root_is_fine(run, tmp_path, command):
    assert run(command, root=tmp_path).exit_code == 0


def test_a_session_is_not_taken_for_an_empty_root(run, put):
    result = run("verify", root=put(b"bad\n").parent)
    assert result.exit_code == 2 and "one session" in result.stderr


@pytest.mark.parametrize("command", COMMANDS)
def test_stored_text_and_file_names_are_harmless(run, put, store, command):
    items = (ToolCall(HOSTILE, HOSTILE, HOSTILE), ToolResult(HOSTILE + "2", HOSTILE))
    bad = json.dumps({"kind": HOSTILE}, ensure_ascii=False).encode()
    put(lines(header(system_prompt=HOSTILE, history=items)), n(1))
    put(lines(header(history=items), said(HOSTILE), log.RunErrored(1, True, HOSTILE)) + bad)
    root = store.root.rename(store.root.with_name("\x1b[2J\n\u202e\udcff"))
    output = run(command, root=root).output
    assert output.replace("\n", "").isprintable()
    assert command == "ls" or "[red]x[/red]" in output


@pytest.mark.parametrize("command", COMMANDS)
def test_a_closed_pipe_is_quiet(store, put, command):
    put(lines(*CONVERSATION))
    reader, writer = os.pipe()
    os.close(reader)
    arguments = [sys.executable, "-m", "segmentlog", command, store.root]
    result = subprocess.run(arguments, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (2, b"")


@pytest.mark.parametrize("command", ["ls", "dump", "verify", "repair"])
def test_progress_goes_to_stderr(run, put, monkeypatch, command):
    put(lines(*CONVERSATION))
    output = run(command).stdout
    monkeypatch.setattr(terminal, "QUIET_SECONDS", 0)
    result = run(command)
    assert result.stdout == output and " MB" in result.stderr


def test_progress_is_a_bar_on_a_terminal(monkeypatch, capsys):
    monkeypatch.setattr(terminal, "QUIET_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    with terminal.Progress("verifying", 10) as progress:
        progress.advance(2)
        progress.advance(3)
    assert "50%" in capsys.readouterr().err


def test_ls_draws_any_lineage(run, put):
    put(lines(header()), n(1))
    put(child_of(1), n(2))
    put(child_of(2, "compacted_from"), n(3))
    put(child_of(1), n(4))
    put(child_of(6), n(5))
    put(child_of(5), n(6))
    put(child_of(7), n(7))
    put(child_of(15), n(8))
    put(b"bad\n", n(9))
    put(child_of(9), n(10))
    put(b"\xff\n", n(11))
    put(child_of(1), n(12), session=n(1))
    assert tree(run) == [
        f"session {SESSION}  11 segments",
        "├─ #1",
        "│  ├─ #2  forked at turn 1",
        "│  │  └─ #3  compacted at turn 1",
        "│  └─ #4  forked at turn 1",
        "├─ #5  forked from #6 at turn 1 (a cycle)",
        "│  └─ #6  forked at turn 1",
        "├─ #7  forked from #7 at turn 1 (a cycle)",
        "├─ #8  forked from #f (missing) at turn 1",
        "├─ #9  1 entry, damaged header",
        "│  └─ #a  forked at turn 1",
        "└─ #b  damaged header, damaged at line 1",
        "session #1  1 segment",
        f"└─ #c  forked from #1 (in session {SESSION}) at turn 1",
    ]


def test_ls_stops_indenting_a_long_chain(run, put):
    for number in range(1, 2001):
        put(child_of(number - 1, "compacted_from"), n(number))
    drawn = tree(run)
    assert len(drawn) == 2001
    assert drawn[-1] == " " * 30 + "└─ #7d0  compacted from #7cf at turn 1"


def test_show(run, put):
    put(lines(header(ts=2**64 - 1)), n(1))
    put(lines(*CONVERSATION))
    assert run("show").stdout.splitlines() == [
        f"segment {SEGMENT} of session {SESSION}",
        "-- started 1970-01-01 00:00 UTC",
        *("system prompt", "    Be brief."),
        *("user", "    Grüße, café"),
        *("tool call Read (c1)", '    {"path": "a"}'),
        *("tool result (c1)", "    ok", "    two", "    lines"),
        *("assistant", "    Voilà."),
        "-- end of turn 1",
    ]
    assert f"time {2**64 - 1}" in run("show", "0000").stdout


def test_show_takes_an_id_or_a_unique_prefix(run, put):
    put(lines(*CURRENT_KINDS))
    put(b"", n(1), session=n(2))
    put(b"", n(3), session=n(4))
    for given in (str(SEGMENT).upper(), SESSION.hex, "01900000-0001", "019"):
        assert run("show", given).stdout.startswith(f"segment {SEGMENT}")
    assert "matches 2 segments" in run("show", "000").stderr
    assert run("show", "f").exit_code == 2


def test_show_goes_on_after_damage(run, put):
    put(b"bad\n" + lines(said("still here")) + b'{"ki')
    result = run("show")
    assert result.exit_code == 1
    assert re.search("line 1 is damaged.*still here.*torn tail", result.stdout, re.S)


def test_verify_reports_every_kind_of_damage(run, put):
    call, result = ToolCall("a", "n", ""), ToolResult("a", "")
    answer = log.ToolResultEntry(1, result)
    path = put(
        lines(header(history=(call, result), forked_from=log.Origin(n(9), 1)), answer)
        + b"\nbad\n\xff\n"
        + lines(header(forked_from=log.Origin(n(1), 1)), answer)
        + b'{"kind":"tu'
    )
    put(b"", n(1), session=n(2))
    verified = run("verify")
    assert verified.exit_code == 1
    assert re.findall(rf"{re.escape(str(path))}:(\d+): damage: (\w+ [\w-]+)", verified.stdout) == [
        ("1", "origin points"),
        ("4", "not JSON"),
        ("5", "invalid UTF-8"),
        ("7", "tool result"),
        ("8", "torn tail"),
    ]


def test_logs_that_the_store_cannot_open(run, put):
    folder = put(b"").parent
    (folder / f"{n(1)}.jsonl").mkdir()
    os.mkfifo(folder / f"{n(2)}.jsonl")
    assert (run("verify").exit_code, run("repair").exit_code) == (2, 2)
    assert run("ls").stdout.count("cannot be read") == 2
    (folder / f"{n(3).hex}.jsonl").touch()
    assert run("verify").exit_code == 1
    answers = [segment["restore"] for segment in json.loads(run("dump").stdout)["segments"]]
    assert [answer["error"]["kind"] for answer in answers[1:]] == ["not_found", "io", "io"]


def test_any_change_gives_another_digest(run, put):
    logs = [
        [],
        [turn(1)],
        [turn(1), turn(1)],
        [turn(1), turn(2)],
        [turn(2), turn(1)],
        [log.TurnEnd(9, 1)],
        [header(history=(Message.of("user", ""),))],
        *([log.Extension(1, "d", payload)] for payload in (1, 1.0, True, "1", 0.0, -0.0)),
    ]
    for number, entries in enumerate(logs):
        put(lines(*entries), n(number))
    assert len(set(re.findall(r"digest (\w{64})", run("verify").stdout))) == len(logs)


@pytest.mark.parametrize("command", ["show", "verify"])
def test_an_input_part_of_an_unknown_kind_gets_a_warning(put, run, command):
    known = log.UserInput(1, (inputs.Text("hello"), inputs.Unknown()))
    start = header(history=(Message.of("user", "hello"),), user_segments=(known.segments,))
    put(lines(known) + lines(known, start).replace(b'"text","content"', b'"Text","content"'))
    result = run(command)
    assert result.exit_code == 0
    assert re.findall(r"(\d): (?:warning: )?an input .* kind 'Text'", result.output) == ["2", "3"]
    assert result.output.count("warning") == 2


SHORT_OF_MEMORY = """
import os, resource, sys
from segmentlog.cli import main
used = int(open("/proc/self/statm").read().split()[0]) * os.sysconf("SC_PAGE_SIZE")
for room in range(2**21, 2**26, 2**21):
    if os.fork() == 0:
        resource.setrlimit(resource.RLIMIT_AS, (used + room,) * 2)
        sys.stdout = open(os.devnull, "w")
        main(sys.argv[1:])
    status = os.waitstatus_to_exitcode(os.wait()[1])
    print(status, flush=True)
    if status != 2:
        break
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits a process's memory")
@pytest.mark.parametrize("command", ["verify", "repair"])
def test_running_out_of_memory_is_one_line_and_status_2(store, put, command):
    put(lines(said("x" * 2**22)))
    words = [sys.executable, "-c", SHORT_OF_MEMORY, command, store.root]
    ran = subprocess.run(words, capture_output=True, text=True)
    *short, enough = ran.stdout.split()
    assert (set(short), enough) == ({"2"}, "0")
    complaints = [line for line in ran.stderr.splitlines() if not line.endswith(" MB")]  # progress
    assert [line.partition(";")[0] for line in complaints] == ["segmentlog: out of memory"] * len(
        short
    )
