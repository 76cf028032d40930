"""Mutation testing of the store, the pod and the service, with the generated checks as the killer.

Mutants are written into a temporary copy of the three packages, never into the checkout.
"""

import argparse
import compileall
import functools
import itertools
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

from mutation_confine import MAX_SECONDS, Escaped, confined
from mutation_mutants import Mutant, mutants_of

ROOT = Path(__file__).resolve().parent.parent
LABELS = ROOT / "benchmarks/mutation_survivors"
EQUIVALENT, OUTSIDE = "equivalent", "outside the specification"
PACKAGES = ("model/sessionspec", "impl/segmentlog", "properties/sessioncheck")
SUBJECTS = {
    "store": "fs/*.py codec/*.py operations.py saving.py state.py",
    "pod": "pod/*.py",
    "service": "service/*.py",
}
#: What checks each subject: a contract, and perhaps a dialect and the checks that it bears on.
SETTINGS = {
    "store": [["fsstore"], ["fsstore", "legacy", "sequential,corruption"], ["segments"]],
    "pod": [["pod"]],
    "service": [["service"]],
}
_SECONDS_IF_LABELLED = 1.0
_RECENT_KILLERS = 8


def main() -> None:
    options = parse_arguments()
    in_memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None  # a real fsync is slow
    with tempfile.TemporaryDirectory(prefix="mutation-", dir=in_memory) as folder:
        package = install_copy(Path(folder).resolve())
        counts = {name: measure(name, package, options) for name in options.subject or SUBJECTS}
    counts["all"] = sum(counts.values(), Counter())
    print("\n| Subject | Mutants | Killed | Equivalent | Outside | Raw |", end=" ")
    print("Without equivalent | Without both |", "|---" * 8 + "|", sep="\n")
    print(*map(row, counts, counts.values()), sep="\n")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--subject", action="append", choices=SUBJECTS, help="default: all three")
    parser.add_argument("--match", default="", help="try only mutants with this in their name")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="try every Nth mutant")
    parser.add_argument(
        "--no-fixed", action="store_true", help="leave out fixed questions with fixed answers"
    )
    parser.add_argument("--checks", metavar="A,B", help="default: all")
    parser.add_argument("--time", type=float, default=MAX_SECONDS, help="seconds for each mutant")
    parser.add_argument(
        "--journal",
        type=Path,
        help="note verdicts in this file, and of those in it retry only unlabelled survivors",
    )
    options = parser.parse_args()
    if not hasattr(sys, "monitoring"):
        parser.error("this needs Python 3.12 or later, to see which lines a case runs")
    return options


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


def measure(subject: str, package: Path, options: argparse.Namespace) -> Counter[str]:
    """Tries one subject's mutants, and counts their verdicts and labels."""
    # Only now, so that they import the copy.
    from mutation_cases import Case, Recording, Setting, is_fixed, record
    from mutation_trial import KILLED, LEFT_OUT, SURVIVED, Verdict, cases_for, trial

    if "segmentlog" in sys.modules:
        raise SystemExit("segmentlog is imported already, so no fork would see a mutant")
    paths = (path for pattern in SUBJECTS[subject].split() for path in package.glob(pattern))
    files = sorted(str(path.relative_to(package)) for path in paths)
    recording = Recording({}, [])
    for setting in (Setting(*fields) for fields in SETTINGS[subject]):
        if options.no_fixed and setting.contract == "fsstore":
            continue
        chosen = setting._replace(checks=options.checks or setting.checks)
        recorder = functools.partial(record, chosen, package, files)
        if not (part := confined(recorder, package.parent, MAX_SECONDS)):
            raise SystemExit(f"cannot record the cases of {setting.contract}")
        cases = [case for case in part.cases if not (options.no_fixed and is_fixed(case))]
        recording = Recording(part.imported, recording.cases + cases)
    killers: list[Case] = []

    def judge(mutant: Mutant, seconds: float) -> Verdict:
        if not (cases := cases_for(mutant, recording, killers)):
            return Verdict(SURVIVED, "never run")
        original = (package / mutant.file).read_text()
        (package / mutant.file).write_text(mutant.source)
        try:
            answer = confined(lambda: trial(cases, seconds), package.parent)
        except Escaped as reason:
            return Verdict(LEFT_OUT, str(reason))
        finally:
            (package / mutant.file).write_text(original)
        verdict, last = answer or (Verdict(SURVIVED, "no verdict within limits"), 0)
        if verdict.status == KILLED:
            others = [case for case in killers if case is not cases[last]]
            killers[:] = [cases[last], *others][:_RECENT_KILLERS]
        return verdict

    labels = labels_of(subject)
    noted = {line["name"]: Verdict(*line["verdict"]) for line in read(options.journal)}
    counts: Counter[str] = Counter()
    mutants = (m for f in files for m in mutants_of(package, f) if options.match in m.name)
    for mutant in itertools.islice(mutants, 0, None, options.every):
        verdict, label = noted.get(mutant.name), labels.pop(mutant.name, None)
        if verdict is None or (verdict.status == SURVIVED and not label):
            verdict = judge(mutant, _SECONDS_IF_LABELLED if label else options.time)
            note(options.journal, {"name": mutant.name, "verdict": verdict})
        status = label if label and verdict.status == SURVIVED else verdict.status
        counts[status] += 1
        wrong = f"wrongly labelled {label}" * (status == KILLED and label is not None)
        print(status, mutant.name, *filter(None, [verdict.detail, wrong]), sep="\t", flush=True)
    for name in labels if not options.match and options.every == 1 else ():
        print("no such mutant", name, sep="\t")
    return counts


def labels_of(subject: str) -> dict[str, str]:
    tables = tomllib.loads((LABELS / f"{subject}.toml").read_text())
    return {name: label for label, names in tables.items() for name in names}


def row(name: str, counts: Counter[str]) -> str:
    tried = counts.total() - counts["left out"]
    killed, equivalent, outside = counts["killed"], counts[EQUIVALENT], counts[OUTSIDE]
    totals = (tried, tried - equivalent, tried - equivalent - outside)
    shares = (f"{killed / total:.1%}" if total else "-" for total in totals)
    cells = (name, tried, killed, equivalent, outside, *shares)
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
