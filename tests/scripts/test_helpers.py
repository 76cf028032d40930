"""The helpers that scripts hold a copy of, each in a small script of its own."""

import sys
import textwrap

import pytest

from sessioncheck.calls.helpers import checking, clock, files, process, system
from sessioncheck.calls.source import Definitions
from tests.language.scripts import run_script

HELPERS = (
    *(checking.check_each_point, process.Process, clock.Clock),
    *(files.FileFault, files.FileKill, system.SystemFault),
)


def run(text):
    """The last line of its errors, or else what it has printed."""
    copies = Definitions()
    for helper in HELPERS:
        copies.name_of(helper)
    assert {line.split()[1].partition(".")[0] for line in copies.imports} <= sys.stdlib_module_names
    ran = run_script("\n".join([*copies.imports, *copies.blocks.values(), textwrap.dedent(text)]))
    return ran.stderr.splitlines()[-1] if ran.returncode else ran.stdout.strip()


@pytest.mark.parametrize(
    ("body", "options", "ending"),
    [
        ("None", "seconds=60", ""),
        ("time.sleep(60)", "seconds=0.1", "AssertionError: it hangs"),
        ("os._exit(3)", "seconds=60", "AssertionError: the store has ended its process"),
        ("{}['k']", "seconds=60, bug='KeyError'", "AssertionError: it raised KeyError: 'k'"),
        ("{}['k']", "seconds=60, bug='OSError'", "RuntimeError: the script did not get as far"),
    ],
)
def test_only_what_the_store_did_is_an_assertion(body, options, ending):
    said = run(f"check(lambda directory: {body}, {options})")
    assert said.startswith(ending) if ending else said == ""


ON_LINUX = pytest.mark.skipif(sys.platform != "linux", reason="it needs seccomp")


@pytest.mark.parametrize("kind", ["FileFault", pytest.param("SystemFault", marks=ON_LINUX)])
@pytest.mark.parametrize(
    ("call", "error", "left"),
    [
        ("write", "EIO", ["EIO b''", "EIO b'abcd'"]),
        ("write", "short", ["fine b'abefgh'", "fine b'abcdef'"]),
        ("write", "short+ENOSPC", ["ENOSPC b'ab'", "fine b'abcdef'"]),
        ("fsync", "EIO", ["EIO b'abcdefgh'"]),
        ("rename", "EIO", ["EIO b'abcdefgh'"]),
    ],
)
def test_a_fault_strikes_each_call_in_the_directory_in_turn(kind, call, error, left):
    said = run(f"""
        def main(directory):
            ending = 'fine'
            try:
                with fault, open(directory / 'f', 'wb', 0) as file, open(os.devnull, 'wb', 0) as no:
                    no.write(b'elsewhere'), file.write(b'abcd'), file.write(b'efgh')
                    os.fsync(file.fileno())
                    os.rename(directory / 'f', directory / 'g')
            except OSError as error:
                ending = errno.errorcode[error.errno]
            os.write(1, f"{{ending}} {{next(directory.iterdir()).read_bytes()}}\\n".encode())
        fault = {kind}({call!r}, {error!r})
        check_each_point(main, fault, seconds=60)
    """)
    assert said.splitlines()[:-1] == [*left, "fine b'abcdefgh'"]


def test_a_kill_tears_a_write_and_spares_the_other_processes():
    said = run("""
        def main(directory):
            (directory / 'f').touch()
            child = Process()
            file = child.open(lambda: open(directory / 'f', 'ab', 0))
            with contextlib.suppress(ChildProcessError), fault:
                file.call(lambda file: file.write(b'abcd'))
            print((directory / 'f').read_text() or '-', flush=True)
        fault = FileKill()
        check_each_point(main, fault, seconds=60)
    """)
    assert said.splitlines()[:-1] == ["-", "a", "ab", "abc", "abcd"]


def test_the_clock_stops_and_moves_for_time_and_datetime():
    said = run("""
        clock = Clock()
        clock.stop()
        first = time.time_ns(), datetime.datetime.now(datetime.UTC)
        print(first == (time.time_ns(), datetime.datetime.now(datetime.UTC)))
        clock.move(10 * 86_400)
        print((datetime.datetime.now(datetime.UTC) - first[1]).days)
    """)
    assert said.split() == ["True", "10"]


def test_a_helper_gives_way_to_a_name_of_the_binding():
    copies = Definitions()
    copies.name_of(clock.Clock)
    theirs = ["from datetime import datetime", "from datetime import time", "import gc"]
    assert sorted(copies.make_way_for(theirs, ())) == ["datetime", "time"]
    use = "Clock().move(400 * 86_400 * 365); print(datetime.now().year > 2300, time(1))"
    ran = run_script("\n".join([*copies.imports, *theirs, *copies.blocks.values(), use]))
    assert ran.stdout == "True 01:00:00\n", ran.stderr
