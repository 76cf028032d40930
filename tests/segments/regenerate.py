"""Saves the shrunk trace of each broken subject in `tests/counterexamples/segments/`.

python -m tests.segments.regenerate [NAME...]
"""

import sys
import tempfile
from pathlib import Path

from sessioncheck.search import traces
from tests.broken.catalogue import subjects
from tests.hunting import hunt

FOLDER = Path(__file__).parents[1] / "counterexamples" / "segments"


def trace_path(subject):
    return FOLDER / f"{subject.name}.jsonl"


def regenerate(subject):
    with tempfile.TemporaryDirectory() as scratch:
        saved = traces.save(Path(scratch), hunt(subject), subject.contract, seed=0)
        trace_path(subject).write_bytes(saved.read_bytes())


if __name__ == "__main__":
    known = {subject.name: subject for subject in subjects("segments")}
    for name in sys.argv[1:] or known:
        regenerate(known[name])
        print(trace_path(known[name]))
