"""Processes that append to one log while others are killed. As a script, it is one of them."""

import itertools
import json
import os
import signal
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple
from uuid import UUID

from segmentlog import FsStore
from segmentlog.entries import Extension

SESSION, SEGMENT = UUID(int=1), UUID(int=2)
_ACKNOWLEDGED_BEFORE_KILL = 20


class Outcome(NamedTuple):
    acknowledged: int
    killed: int
    torn_writes: int
    #: Writers whose stored entries are not the acknowledged ones, once each and in order.
    wronged: list[str]


def run(root: Path, writers: int, appends: int) -> Outcome:
    steady = {f"steady-{n}": _start(root, f"steady-{n}", appends) for n in range(writers)}
    acknowledged = dict.fromkeys(steady, appends)
    try:
        for victim in itertools.count():
            name = f"{'torn' if victim % 2 == 0 else 'shot'}-{victim}"
            acknowledged[name] = _run_victim(root, name)
            if victim and all(process.poll() is not None for process in steady.values()):
                break
    finally:
        for process in steady.values():
            process.kill()
            process.communicate()
    with FsStore(root, sync=False) as store:
        store.append(SESSION, SEGMENT, _entry("last", 0))  # mends the last victim's tail
        stored = defaultdict(list)
        for entry in store.read_all(SESSION, SEGMENT):
            if isinstance(entry, Extension):
                stored[entry.domain].append(entry.payload["n"])
    wronged = [
        name
        for name, count in acknowledged.items()
        # A victim may have stored one more entry than it lived to report.
        if stored[name] not in (list(range(count)), list(range(count + (name not in steady))))
    ]
    side_file = root / str(SESSION) / f"{SEGMENT}.jsonl.torn"
    torn = side_file.read_bytes().count(b"\n") if side_file.exists() else 0
    return Outcome(sum(acknowledged.values()), len(acknowledged) - writers, torn, wronged)


def _start(root: Path, name: str, appends: int) -> subprocess.Popen[bytes]:
    command = [sys.executable, __file__, json.dumps([str(root), name, appends])]
    return subprocess.Popen(command, stdout=subprocess.PIPE)


def _run_victim(root: Path, name: str) -> int:
    """How many appends it acknowledged. A torn one kills itself halfway through a write."""
    with _start(root, name, sys.maxsize) as process:
        assert process.stdout is not None
        reports = process.stdout.read(_ACKNOWLEDGED_BEFORE_KILL)
        if name.startswith("shot"):
            process.kill()
        reports += process.stdout.read()
    if process.returncode != -signal.SIGKILL:
        raise RuntimeError(f"{name} ended with status {process.returncode}")
    return len(reports)


def _entry(name: str, number: int) -> Extension:
    return Extension(1, name, {"n": number, "text": "x" * 220})


def _write(root: str, name: str, appends: int) -> None:
    store, write = FsStore(root, sync=False), os.write

    def write_half_and_die(fd: int, data: bytes) -> int:
        if name.encode() not in data:  # it is moving another's fragment aside
            return write(fd, data)
        write(fd, data[: len(data) // 2])
        os.kill(os.getpid(), signal.SIGKILL)
        return 0

    for number in range(appends):
        if name.startswith("torn") and number == _ACKNOWLEDGED_BEFORE_KILL:
            os.write = write_half_and_die  # type: ignore[assignment]
        store.append(SESSION, SEGMENT, _entry(name, number))
        if not name.startswith("steady"):
            write(1, b".")


if __name__ == "__main__":
    _write(*json.loads(sys.argv[1]))
