"""Saves the shrunk trace of each broken subject in `tests/counterexamples/pod/`.

python -m tests.pod.regenerate [NAME...]
"""

import sys
from pathlib import Path

from sessioncheck.search import traces
from tests.broken.catalogue import subjects
from tests.hunting import hunt

FOLDER = Path(__file__).parents[1] / "counterexamples" / "pod"

if __name__ == "__main__":
    for subject in subjects("pod"):
        if subject.name in (sys.argv[1:] or [subject.name]):
            saved = traces.save(FOLDER, hunt(subject), "pod", seed=0)
            print(saved.replace(FOLDER / f"{subject.name}.jsonl"))
