"""Mutation testing of the store, the pod and the service, with the generated checks as the killer.

Mutants are written into a temporary copy of the three packages, never into the checkout.
"""

import argparse
import compileall
import functools
import json
import os
import py_compile
import shutil
import sys
import tempfile
import tomllib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from mutation_mutants import Mutant, mutants_of

ROOT = Path(__file__).resolve().parent.parent
LABELS = ROOT / "benchmarks/mutation_survivors.toml"
EQUIVALENT, OUTSIDE = "equivalent", "outside the specification"
PACKAGES = ("model/sessionspec", "impl/segmentlog", "properties/sessioncheck")
#: Those that kill the most in a second come first.
CHECKS = ("sequential", "corruption", "crash", "faults", "exhaustive", "concurrency")


class Subject(NamedTuple):
    contract: str
    patterns: str
    sample: int


SUBJECTS = {
    "store": Subject("segments", "fs/*.py codec/*.py operations.py saving.py state.py", 150),
    "pod": Subject("pod", "pod/*.py", 90),
    "service": Subject("service", "service/*.py", 60),
}


def main() -> None:
    options = parse_arguments()
    labels = {
        name: label for label, names in tomllib.loads(LABELS.read_text()).items() for name in names
    }
    in_memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None  # a real fsync is slow
    with tempfile.TemporaryDirectory(prefix="mutation-", dir=in_memory) as folder:
        package = install_copy(Path(folder).resolve())
        rows = [measure(name, package, labels, options) for name in options.subject or SUBJECTS]
    print("\n| Subject | Mutants | Tried | Killed | Equivalent | Outside | Raw |", end=" ")
    print("Without equivalent | Without both |", "|---" * 9 + "|", *rows, sep="\n")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--subject", action="append", choices=SUBJECTS, help="default: all three")
    parser.add_argument("--seed", type=int, default=0, help="chooses the sample")
    parser.add_argument("--all", action="store_true", help="try every mutant, not a sample")
    parser.add_argument("--match", default="", help="try only mutants with this in their name")
    parser.add_argument(
        "--journal",
        type=Path,
        help="note verdicts in this file, and of those in it retry only unlabelled survivors",
    )
    return parser.parse_args()


def install_copy(folder: Path) -> Path:
    """Copies the packages and puts them first on the path. Returns the one to mutate."""
    for package in map(Path, PACKAGES):
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / package, folder / package.name, ignore=ignore)
    # By hash, since a mutant may have the size and the time of the file that it replaces.
    by_hash = py_compile.PycInvalidationMode.CHECKED_HASH
    compileall.compile_dir(folder, quiet=1, invalidation_mode=by_hash)
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(folder))
    return folder / "segmentlog"


def measure(name: str, package: Path, labels: dict[str, str], options: argparse.Namespace) -> str:
    """Tries one subject's sample, and returns its row of the table."""
    import mutation_trial as trials  # only now, so that it imports the copy

    subject = SUBJECTS[name]
    files = sorted(
        str(path.relative_to(package))
        for pattern in subject.patterns.split()
        for path in package.glob(pattern)
    )
    mutants = [mutant for file in files for mutant in mutants_of(package, file)]
    sample = sorted(mutants, key=lambda mutant: mutant.rank(options.seed))
    sample = sample if options.all else sample[: subject.sample]
    reached = functools.cache(functools.partial(trials.lines_reached, package, files))

    def judge(mutant: Mutant) -> trials.Verdict:
        lines = {(mutant.file, line) for line in mutant.lines}
        stages = [trials.Stage(subject.contract, check) for check in CHECKS]
        stages = [stage for stage in stages if lines & reached(stage)]
        if not stages:
            return trials.Verdict(trials.SURVIVED, "never run")
        original = (package / mutant.file).read_text()
        (package / mutant.file).write_text(mutant.source)
        try:
            return trials.confined(lambda: trials.trial(stages), package.parent)
        finally:
            (package / mutant.file).write_text(original)

    noted = {line["name"]: trials.Verdict(*line["verdict"]) for line in read(options.journal)}
    counts: Counter[str] = Counter()
    for mutant in (mutant for mutant in sample if options.match in mutant.name):
        verdict, label = noted.get(mutant.name), labels.get(mutant.name)
        if verdict is None or (verdict.status == trials.SURVIVED and not label):
            verdict = judge(mutant)
            note(options.journal, {"name": mutant.name, "verdict": verdict})
        status = label if label and verdict.status == trials.SURVIVED else verdict.status
        counts[status] += 1
        wrong = f"wrongly labelled {label}" * (status == trials.KILLED and label is not None)
        print(status, mutant.name, *filter(None, [verdict.detail, wrong]), sep="\t", flush=True)
    tried = counts.total() - counts[trials.LEFT_OUT]
    return row(name, len(mutants), tried, counts[trials.KILLED], counts)


def row(name: str, mutants: int, tried: int, killed: int, counts: Counter[str]) -> str:
    equivalent, outside = counts[EQUIVALENT], counts[OUTSIDE]
    totals = (tried, tried - equivalent, tried - equivalent - outside)
    shares = (f"{killed / total:.1%}" if total else "-" for total in totals)
    cells = (name, mutants, tried, killed, equivalent, outside, *shares)
    return f"| {' | '.join(map(str, cells))} |"


def read(journal: Path | None) -> Iterator[dict]:
    if journal and journal.exists():
        yield from map(json.loads, journal.read_text().splitlines())


def note(journal: Path | None, line: dict) -> None:
    if journal:
        with journal.open("a") as file:
            print(json.dumps(line), file=file)


if __name__ == "__main__":
    main()
