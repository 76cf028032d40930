"""How many of the disks that a crash can leave are tried in a second, on SQLite and on files."""

import sys
import time

from sessioncheck import contracts
from sessioncheck.core import defaults
from sessioncheck.engine.worker import Worker
from sessioncheck.targets.loading import load

SCENARIOS = 12
TARGET_PER_SECOND = 50


def disks_per_second(target: str) -> float:
    subject = contracts.examine(contracts.find("segments"), load(target), defaults.TIMEOUT)
    writes = [s for s in subject.cases.short_scenarios if not subject.is_read(s[-1])][:SCENARIOS]
    started, disks = time.perf_counter(), 0
    with Worker(subject, defaults.TIMEOUT) as worker:
        for *setup, last in writes:
            for crash in subject.model.survives:
                disks += worker.run([*setup, last | {"crash": crash}]).crash_states
    return disks / (time.perf_counter() - started)


def main() -> int:
    on_sqlite, on_files = disks_per_second("sqlite"), disks_per_second("fs")
    print(f"sqlite {on_sqlite:.0f} disks a second, {on_sqlite / on_files:.2f} of fs's rate")
    print(f"target at least {TARGET_PER_SECOND}")
    return int(on_sqlite < TARGET_PER_SECOND)


if __name__ == "__main__":
    sys.exit(main())
