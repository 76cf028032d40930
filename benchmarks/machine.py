"""How many of the broken `segments` stores `sessioncheck.machine` catches with default settings.

python -m benchmarks.machine [--seed N]
"""

import argparse
import functools
from multiprocessing.connection import Connection

import hypothesis
from hypothesis.stateful import run_state_machine_as_test

import sessioncheck
from sessioncheck.world.processes import Child
from tests.broken.catalogue import Subject, subjects

#: A store that hangs gives no verdict, so it is a miss.
SECONDS = 120


def search(subject: Subject, seed: int, pipe: Connection) -> None:
    machine = sessioncheck.machine(subject.target)
    # Shrinking decides nothing here, and the database would hold the last run's answers.
    settings = hypothesis.settings(
        machine.TestCase.settings, database=None, phases=[hypothesis.Phase.generate]
    )
    try:
        run_state_machine_as_test(hypothesis.seed(seed)(lambda: machine()), settings=settings)
    except (AssertionError, ExceptionGroup):
        pipe.send(True)
    else:
        pipe.send(False)


def is_caught(subject: Subject, seed: int) -> bool:
    child = Child(functools.partial(search, subject, seed), own_group=True)
    try:
        return child.pipe.poll(SECONDS) and child.pipe.recv()
    except EOFError:
        return False
    finally:
        child.stop()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=0)
    seed = parser.parse_args().seed
    stores = [s for s in subjects("segments") if s.check in ("sequential", "corruption")]
    missed = [subject.name for subject in stores if not is_caught(subject, seed)]
    print(f"caught {len(stores) - len(missed)} of {len(stores)}; missed {', '.join(missed)}")
