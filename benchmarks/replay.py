"""Times `sessioncheck replay` on three backends, from the start of the process to its end."""

import argparse
import statistics
import subprocess
import sys
import time

ROUNDS = 5
TARGET_SECONDS = 5


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", help="case files; by default the shipped cases")
    parser.add_argument("--redis", metavar="URL", help="use this server in place of fs")
    options = parser.parse_args()
    targets = ["memory", "sqlite", options.redis or "fs"]
    command = [sys.executable, "-m", "sessioncheck", "replay", *options.files]
    command += [f"--target={target}" for target in targets]
    seconds = []
    for _ in range(ROUNDS):
        started = time.perf_counter()
        ran = subprocess.run(command, capture_output=True, text=True)
        seconds.append(time.perf_counter() - started)
        if ran.returncode:
            print(ran.stdout + ran.stderr, end="", file=sys.stderr)
            return ran.returncode
    median = statistics.median(seconds)
    print(ran.stdout.splitlines()[0])
    print(f"median {median:.2f} s, worst {max(seconds):.2f} s; target under {TARGET_SECONDS} s")
    return int(median >= TARGET_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
