"""Correct stores, and trouble outside a store, give no finding."""

import errno
import fcntl
import os
import shutil
import subprocess
import sys
import threading
import time

import pytest

from sessioncheck import contracts
from sessioncheck.core.errors import CannotCheck
from sessioncheck.core.steps import on, restart
from sessioncheck.engine.worker import Worker
from sessioncheck.plan import checks
from sessioncheck.search.run import Options, run_checks
from sessioncheck.targets.loading import load
from tests.engine.conftest import Command
from tests.engine.samples import GET, POP, add, trace_text
from tests.hunting import bound, report_on, violated
from tests.manual.pages import ROOT
from tests.verdicts import more_stores, stores

RESTARTED = [on("P", add("a")), restart(), on("P", GET), POP]


def test_a_thread_that_starts_at_import_is_there_in_every_process(tmp_path):
    command = Command(tmp_path)
    (command.folder / "t.jsonl").write_text(
        trace_text(RESTARTED, {"sessioncheck": 1, "contract": "openai"})
    )
    (command.folder / "loop.py").write_text(
        f"import sys; sys.path.append({str(ROOT)!r})\nfrom tests.verdicts.background import *"
    )
    assert command("replay t.jsonl --target loop.py:BackgroundLoop").returncode == 0


def test_a_store_that_saves_at_exit_survives_a_restart():
    contract = contracts.examine(contracts.find("openai"), load(more_stores.SavesAtExit), 5)
    assert violated(contract, RESTARTED) == []


def test_a_hang_in_a_fork_that_lacks_a_thread_names_that_cause():
    class Hangs(stores.Sqlite):
        async def pop_item(self):
            time.sleep(600)

    contract, stop = bound(Hangs, "openai"), threading.Event()
    thread = threading.Thread(target=stop.wait, name="my pool")
    thread.start()
    try:
        with pytest.raises(CannotCheck, match="my pool"):
            report_on(contract, [[POP]], timeout=0.2)
    finally:
        stop.set()
        thread.join()


def test_a_stall_that_does_not_recur_is_run_again_and_passes(tmp_path):
    class StallsOnce(stores.Sqlite):
        async def pop_item(self):
            if not (tmp_path / "stalled").exists():
                (tmp_path / "stalled").touch()
                time.sleep(600)
            return await super().pop_item()

    report = report_on(bound(StallsOnce, "openai"), [[POP], [GET]], timeout=1, jobs=2)
    assert (report.findings, report.exit_status, report.checks[0].cases) == ([], 0, 2)


def test_a_full_scratch_disk_is_no_finding(monkeypatch):
    class MeetsAFullDisk(stores.Sqlite):
        async def pop_item(self):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    contract = bound(MeetsAFullDisk, "openai")
    assert violated(contract, [POP]) == ["no-unexpected-error"]
    usage = shutil.disk_usage(ROOT)._replace(free=2**20)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    with pytest.raises(CannotCheck, match=r"scratch disk .* is full"):
        violated(contract, [POP])


def test_a_call_gets_time_for_its_size_at_the_pace_of_the_store():
    batch = {"op": "add_items", "session": "s1", "count": 40}
    assert violated(bound(stores.RoundTripPerItem, "openai"), [batch, GET], timeout=0.2) == []


def test_a_hang_on_the_first_call_says_what_was_allowed_and_has_a_script(tmp_path):
    store = tmp_path / "hangs.py"
    methods = "append read_all read_entry_count exists create_segment truncate append_trace"
    store.write_text(
        "import asyncio\nfrom segmentlog import FsStore\n"
        "async def hang(*arguments, **options): await asyncio.sleep(600)\n"
        f"Store = type('Store', (FsStore,), dict.fromkeys({methods.split()}, hang))"
    )
    contract = contracts.examine(contracts.find("segments"), load(f"{store}:Store"), 0.1)
    options = Options(seed=0, seconds=0, timeout=0.2, stop_at=bool)
    [found] = run_checks(contract, checks.select("exhaustive"), options).findings
    assert "it was allowed 0.2 s" in found.violation.notes[-1]
    hurried = found.script.replace("seconds=30", "seconds=0.1")
    assert (
        b"AssertionError: it hangs"
        in subprocess.run([sys.executable, "-c", hurried], capture_output=True).stderr
    )


def test_an_exception_is_shown_with_its_place_and_its_cause():
    class Wraps(stores.Sqlite):
        async def pop_item(self):
            raise RuntimeError("x" * 5000 + " the end") from KeyError("the cause")

    with Worker(bound(Wraps, "openai"), 5) as worker:
        [found] = worker.run([POP]).violations
    text = found.difference.actual["exception"]
    assert "the end (at test_no_false_alarm.py:" in text
    assert text.endswith("in pop_item); caused by KeyError: 'the cause'")


def test_a_store_for_one_process_at_a_time_only_gets_a_warning():
    class Exclusive(stores.Sqlite):
        def __init__(self, directory, session_id):
            self.claim = (directory / "claim").open("a")
            fcntl.lockf(self.claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
            super().__init__(directory, session_id)

        def close(self):
            self.claim.close()

    assert violated(bound(Exclusive, "openai"), [add("a"), on("P", GET)]) == ["across-processes"]
