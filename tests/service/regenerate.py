"""`python -m tests.service.regenerate [NAME...]` saves each broken service's trace again."""

import sys
from pathlib import Path

from sessioncheck.search import traces
from tests.broken.catalogue import subjects
from tests.hunting import hunt

COUNTEREXAMPLES = Path(__file__).parents[1] / "counterexamples"


def saved(contract, name):
    return COUNTEREXAMPLES / contract / f"{name}.jsonl"


def save(finding, contract, name):
    finding.script = None
    path = saved(contract, name)
    traces.save(path.parent, finding, contract, seed=0).replace(path)


if __name__ == "__main__":
    for subject in subjects("service"):
        if subject.name in sys.argv[1:] or not sys.argv[1:]:
            save(hunt(subject), "service", subject.name)
