"""How often a finding names a line of the faulty code: python -m benchmarks.places [SEED]

It takes 20 of the broken stores whose bug is a race, a fault or a crash. A store's faulty code is
what its own class or factory, or a class of flaws that it mixes in, has in `tests/broken`.
"""

import inspect
import os
import random
import sys

import attrs

from tests.broken.catalogue import subjects
from tests.hunting import hunt

#: Those that need no framework.
CONTRACTS = ("segments", "claude", "openai", "service", "pod", "disk")
COUNT = 20


def faulty_lines(subject):
    thing = next(iter(subject.target.parts.values()), subject.target.factory)
    own = [each for each in getattr(thing, "__mro__", [thing]) if "tests.broken" in each.__module__]
    for each in own:
        source, first = inspect.getsourcelines(each)
        file = os.path.relpath(inspect.getsourcefile(each))
        yield from ((file, number) for number in range(first, first + len(source)))


def main(seed):
    every = {(each.contract, each.name): each for name in CONTRACTS for each in subjects(name)}
    staged = [each for each in every.values() if each.check in ("concurrency", "faults", "crash")]
    hits = 0
    for subject in random.Random(seed).sample(staged, COUNT):
        if subject.contract == "disk":  # these are sessions, and their tags are their promises
            target = attrs.evolve(subject.target, promises=frozenset(subject.tags))
            subject = attrs.evolve(subject, contract="openai", target=target)
        places = hunt(subject).violation.places
        named = [(line.file, line.number) for place in places for line in place.lines]
        hits += (is_hit := not set(faulty_lines(subject)).isdisjoint(named))
        verdict = "hit " if is_hit else "miss"
        print(verdict, subject.contract, subject, subject.check, named[:3], flush=True)
    print(f"{hits} of {COUNT}, out of {len(staged)} such stores")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 0)
