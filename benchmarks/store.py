"""Measures the file store against plain Python, as ratios within one run."""

import argparse
import gc
import itertools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import store_writers
from store_workload import entries
from store_writers import SEGMENT, SESSION

from segmentlog import FsStore, RedisStore, SqliteStore, Store, restore, to_json
from segmentlog.service import Event, SessionService

ROUNDS = 7
SERVICE_ROUNDS = 64
TIMED_APPENDS = 16
# On Linux a child starts with its parent's peak, so a small process in between does the asking.
PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Row(NamedTuple):
    work: str
    figure: str
    target: str
    met: bool
    detail: str


def best_times(*jobs: Callable[[], object], rounds: int = ROUNDS) -> list[float]:
    """Each job's best time. They take turns, so a busy moment does not favour one."""
    best = [float("inf")] * len(jobs)
    for _ in range(rounds):
        for index, job in enumerate(jobs):
            gc.collect()
            start = time.perf_counter()
            result = job()
            best[index] = min(best[index], time.perf_counter() - start)
            del result  # after the clock has stopped
    return best


def make_log(root: Path, kind: str, count: int) -> tuple[FsStore, Path]:
    """A log of `count` entries, which repeat after 10,000."""
    store, distinct = FsStore(root, sync=False), min(count, 10_000)
    store.create_segment(SESSION, SEGMENT, entries(kind, distinct))
    path = root / str(SESSION) / f"{SEGMENT}.jsonl"
    content = path.read_bytes()
    with path.open("ab") as file:
        for _ in range(count // distinct - 1):
            file.write(content)
    return store, path


def restore_speed(root: Path) -> Iterator[Row]:
    for kind in ("mix", "non-ASCII", "user_input", "tool_result", "system_item", "extension"):
        yield _restore_row(root, kind)


def _restore_row(root: Path, kind: str) -> Row:
    store, path = make_log(root, kind, 100_000)

    def keep() -> object:
        with path.open(encoding="utf-8") as file:
            return [json.loads(line) for line in file]

    def discard() -> None:
        with path.open(encoding="utf-8") as file:
            for line in file:
                json.loads(line)

    ours, kept, discarded = best_times(lambda: restore(store, SESSION, SEGMENT), keep, discard)
    detail = (
        f"{ours * 1e3:.0f} ms against {kept * 1e3:.0f} ms; {path.stat().st_size / 1e5:.0f} B each; "
        f"{ours / discarded:.2f} x a loop that keeps nothing"
    )
    ratio = ours / kept
    target, met = ("<= 0.35", ratio <= 0.35) if kind == "mix" else ("", True)
    return Row(f"restore 100,000: {kind}", f"{ratio:.2f} x time", target, met, detail)


def restore_scaling(root: Path) -> Iterator[Row]:
    small, _ = make_log(root / "small", "mix", 100_000)
    large, _ = make_log(root / "large", "mix", 1_000_000)
    short, long = best_times(
        lambda: restore(small, SESSION, SEGMENT), lambda: restore(large, SESSION, SEGMENT)
    )
    ratio, detail = long / short, f"{long * 1e3:.0f} ms against {short * 1e3:.0f} ms"
    yield Row(
        "restore 1,000,000 against 100,000", f"{ratio:.1f} x time", "<= 12", ratio <= 12, detail
    )


def append_speed(root: Path) -> Iterator[Row]:
    store, batch = FsStore(root, sync=False), entries("mix", 100)
    objects = [to_json(entry) for entry in batch]

    def ours() -> None:
        for entry in batch:
            store.append(SESSION, SEGMENT, entry)

    def plain() -> None:
        for data in objects:
            with open(path, "ab") as file:
                file.write(json.dumps(data).encode() + b"\n")

    path = f"{root}/{SESSION}/plain"
    yield _rate_row("append, sync=False", len(batch), best_times(ours, plain, rounds=500), 1.0)


def synced_append_speed(root: Path) -> Iterator[Row]:
    store, batch = FsStore(root), entries("mix", 200)
    lines = [json.dumps(to_json(entry)).encode() + b"\n" for entry in batch]

    def ours() -> None:
        for entry in batch:
            store.append(SESSION, SEGMENT, entry)

    def plain() -> None:
        with open(root / "plain", "ab", buffering=0) as file:
            for line in lines:
                file.write(line)
                os.fsync(file.fileno())

    yield _rate_row("append, sync=True", len(batch), best_times(ours, plain, rounds=15), 0.6)


def _rate_row(work: str, count: int, times: list[float], target: float) -> Row:
    ours, plain = (count / seconds for seconds in times)
    ratio, detail = ours / plain, f"{ours:,.0f}/s against {plain:,.0f}/s"
    return Row(work, f"{ratio:.2f} x rate", f">= {target}", ratio >= target, detail)


def counted_append_speed(root: Path) -> Iterator[Row]:
    batch = entries("mix", 100)

    def appender(count: int) -> Callable[[], None]:
        store, _ = make_log(root / str(count), "mix", count)

        def append() -> None:
            nonlocal count
            for entry in batch:
                store.append(SESSION, SEGMENT, entry, expected_count=count)
                count += 1

        append()  # the first call counts the file
        return append

    small, large = best_times(appender(1_000), appender(1_000_000))
    ratio = large / small
    detail = f"{large / len(batch) * 1e6:.1f} us against {small / len(batch) * 1e6:.1f} us"
    work = "expected_count at 1,000,000 against 1,000"
    yield Row(work, f"{ratio:.2f} x time", "<= 2", ratio <= 2, detail)


def service_scaling(root: Path) -> Iterator[Row]:
    def caller(count: int) -> Callable[[], None]:
        folder = root / str(count)
        handles = [SessionService(FsStore(folder, sync=False)) for _ in range(2)]
        for number in range(count):  # half of them are one user's
            handles[0].create_session("app", str(number % 2 * number))
        turns = itertools.cycle(handles)

        def call() -> None:
            for number in range(SERVICE_ROUNDS):
                key = next(turns).create_session("app", "0").key
                next(turns).append_event(key, Event("user", ("hi",), state={"user:n": number}))
                next(turns).get_session(key)
                next(turns).delete_session(key)

        call()  # a handle's first call reads the app's whole log
        return call

    small, large = (t / (4 * SERVICE_ROUNDS) for t in best_times(caller(1_000), caller(100_000)))
    ratio, detail = large / small, f"{large * 1e6:.0f} us against {small * 1e6:.0f} us"
    work = "service at 100,000 sessions against 1,000"
    yield Row(work, f"{ratio:.2f} x time", "<= 2", ratio <= 2, detail)


def long_session(root: Path) -> Iterator[Row]:
    stores = {
        "fs": lambda name: FsStore(root / name, sync=False),
        "sqlite": lambda name: SqliteStore(root / f"{name}.db", sync=False),
    }
    if url := os.environ.get("REDIS_URL"):
        stores["redis"] = lambda name: RedisStore(url, prefix=f"{root.name}-{name}")
    for kind, new_store in stores.items():
        yield _long_session_row(kind, new_store, {})
        yield _long_session_row(f"{kind}, shared", new_store, {"user:seen": True})


def _long_session_row(kind: str, new_store: Callable[[str], Store], state: dict) -> Row:
    def appender(count: int) -> Callable[[], None]:
        handles = [SessionService(new_store(f"{count}-{len(state)}")) for _ in range(2)]
        key, turns = handles[0].create_session("app", "ann").key, itertools.cycle(handles)

        def append(events: int = TIMED_APPENDS) -> None:
            for _ in range(events):
                next(turns).append_event(key, Event("user", ("word " * 40,), state=state))

        append(count)
        return append

    small, large = (t / TIMED_APPENDS for t in best_times(appender(500), appender(5_000)))
    ratio, detail = large / small, f"{large * 1e6:.0f} us against {small * 1e6:.0f} us"
    work = f"5,000 events against 500: {kind}"
    return Row(work, f"{ratio:.2f} x time", "<= 1.5", ratio <= 1.5, detail)


def verify_memory(root: Path) -> Iterator[Row]:
    _, path = make_log(root, "mix", 2_000_000)
    command = [sys.executable, "-m", "segmentlog", "verify", str(root)]
    start = time.perf_counter()
    peak = int(subprocess.check_output([sys.executable, "-c", PEAK_MEMORY, *command]))
    megabytes = peak * (1 if sys.platform == "darwin" else 1024) / 1e6
    detail = f"{path.stat().st_size / 1e6:.0f} MB in {time.perf_counter() - start:.1f} s"
    yield Row("verify: peak memory", f"{megabytes:.0f} MB", "< 150", megabytes < 150, detail)


def killed_writers(root: Path) -> Iterator[Row]:
    outcome = store_writers.run(root, writers=4, appends=10_000)
    detail = (
        f"{outcome.acknowledged:,} acknowledged, {outcome.killed} writers killed, "
        f"{outcome.torn_writes} torn writes"
    )
    work = "writers with a lost or doubled entry"
    yield Row(work, str(len(outcome.wronged)), "0", not outcome.wronged, detail)


BENCHMARKS = {
    "restore": restore_speed,
    "scaling": restore_scaling,
    "append": append_speed,
    "sync": synced_append_speed,
    "count": counted_append_speed,
    "service": service_scaling,
    "session": long_session,
    "verify": verify_memory,
    "kill": killed_writers,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(BENCHMARKS)}; default all")
    parser.add_argument("--dir", help="where to write up to 900 MB; choose a real disk")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(BENCHMARKS):
        parser.error(f"no benchmark named {min(unknown)}")
    all_met = True
    for name in arguments.names or BENCHMARKS:
        root = Path(tempfile.mkdtemp(prefix="segmentlog-", dir=arguments.dir))
        try:
            for row in BENCHMARKS[name](root):
                verdict = "MISSED" if not row.met else "ok" if row.target else ""
                print(f"{row.work:42} {row.figure:12} {row.target:8} {verdict:6} {row.detail}")
                all_met &= row.met
        finally:
            shutil.rmtree(root)
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
