"""What the checker costs: start-up, the plugin, a second job, memory, processor time and calls."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import metered

SESSIONCHECK = str(Path(sys.executable).with_name("sessioncheck"))
ROUNDS = 15


def best_times(folder: str, *commands: list[str]) -> list[float]:
    """The commands take turns, so a busy moment does not favour one."""
    times: list[list[float]] = [[] for _ in commands]
    for _ in range(ROUNDS):
        for command, taken in zip(commands, times, strict=True):
            started = time.perf_counter()
            subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
            taken.append(time.perf_counter() - started)
    return list(map(min, times))


def start_up(folder: str) -> str:
    ours, bare = best_times(folder, [SESSIONCHECK, "--help"], [sys.executable, "-c", "pass"])
    return f"--help {ours * 1000:.0f} ms, python -c pass {bare * 1000:.0f} ms: {ours / bare:.1f} x"


def plugin(folder: str) -> str:
    Path(folder, "test_nothing.py").write_text("def test_nothing(): pass\n")
    pytest = [sys.executable, "-m", "pytest", "-q"]
    on, off = best_times(folder, pytest, [*pytest, "-p", "no:sessioncheck"])
    return f"pytest with it {on * 1000:.0f} ms, without {off * 1000:.0f} ms: {on / off:.2f} x"


def jobs(folder: str) -> str:
    def steps(count: int) -> int:
        options = f"--checks sequential --time 30 --seed 1 --jobs {count} --report r.json"
        command = [SESSIONCHECK, "check", "memory", *options.split()]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        return json.loads(Path(folder, "r.json").read_text())["checks"][0]["steps"]

    one, two = steps(1), steps(2)
    return f"two jobs {two:,} steps, one {one:,}: {two / one:.2f} x"


def _metered_run(folder: str, options: str) -> tuple[int, float, float]:
    """The store's calls, their processor time, and that of the whole command."""
    command = [SESSIONCHECK, "check", f"{metered.__file__}:Session", "--contract", "openai"]
    before = sum(os.times()[2:4])
    subprocess.run(
        [*command, *options.split()],
        cwd=folder,
        env=os.environ | {metered.FOLDER: folder},
        check=True,
        stdout=subprocess.DEVNULL,
    )
    return *metered.totals(folder), sum(os.times()[2:4]) - before


def processor(folder: str) -> str:
    calls, own, whole = _metered_run(folder, "--checks sequential --work 400000 --seed 1")
    return f"the run {whole:.1f} s, the store's {calls:,} calls {own:.1f} s: {whole / own:.2f} x"


def minimum(folder: str) -> str:
    options = "--checks sequential,exhaustive,concurrency --time 0 --seed 1"
    return f"{_metered_run(folder, options)[0]:,} calls"


def soak(folder: str) -> str:
    """Linux only. The peak of the searching process and its worker, in each quarter of the run."""

    def resident_megabytes(pid: int) -> float:
        try:
            pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
            children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        except OSError:
            return 0
        return pages * 4096 / 1e6 + sum(resident_megabytes(int(child)) for child in children)

    options = "--checks sequential --time 240 --seed 1 --jobs 1"
    command, samples = [SESSIONCHECK, "check", "memory", *options.split()], []
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as run:
        while run.poll() is None:
            samples.append(resident_megabytes(run.pid))
            time.sleep(1)
    size = len(samples) // 4
    peaks = (max(samples[size * n : size * (n + 1)]) for n in range(4))
    return f"peak in each minute: {', '.join(f'{peak:.0f}' for peak in peaks)} MB"


if __name__ == "__main__":
    known = {"start-up": start_up, "plugin": plugin, "jobs": jobs, "soak": soak}
    known |= {"processor": processor, "minimum": minimum}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(known))
    for name in parser.parse_args().names or known:
        with tempfile.TemporaryDirectory() as scratch:
            print(f"{name:9} {known[name](scratch)}", flush=True)
