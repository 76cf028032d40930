"""What the minimum costs, and how many of the broken stores in `tests/` it catches by itself.

python -m benchmarks.minimum [CONTRACT...] [--seed N] [--own-check]
"""

import argparse

from sessioncheck.plan import checks
from sessioncheck.search.run import Options, run_checks
from tests.broken.catalogue import Subject, subjects
from tests.hunting import bound

CONTRACTS = (
    *("openai", "claude", "segments", "fsstore", "pod", "service"),
    *("langgraph", "langgraph-store", "langchain", "llamaindex", "strands"),
)


def catches(broken: Subject, seed: int, own_check: bool) -> bool:
    """Whether the minimum names the property that the store is known to break."""

    def is_expected(finding):
        return finding.violation.property.name == broken.property

    options = Options(
        seed=seed, seconds=0, level=broken.level, timeout=broken.timeout, stop_at=is_expected
    )
    selected = checks.select([broken.check] if own_check else None)
    report = run_checks(bound(broken.target, broken.contract), selected, options)
    is_caught = any(map(is_expected, report.findings))
    if not is_caught:
        others = [finding.violation.property.name for finding in report.findings]
        print(
            f"    {broken} ({broken.check}, {broken.property}): MISSED, found {others}", flush=True
        )
    return is_caught


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("contracts", nargs="*", metavar="CONTRACT", default=CONTRACTS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--own-check", action="store_true", help="only the check that must catch it"
    )
    arguments = parser.parse_args()
    for name in arguments.contracts:
        caught = [catches(each, arguments.seed, arguments.own_check) for each in subjects(name)]
        print(
            f"{name:16} {sum(caught):3}/{len(caught):<3} {sum(caught) / len(caught):4.0%}",
            flush=True,
        )
