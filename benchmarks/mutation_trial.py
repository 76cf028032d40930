"""Runs recorded cases on a mutant, those first that are likeliest to kill it."""

import builtins
import contextlib
import itertools
import pickle
import time
from collections.abc import Sequence
from typing import NamedTuple

from mutation_cases import Case, Recording
from mutation_mutants import Mutant

from sessioncheck.core.compare import HUNG
from sessioncheck.core.errors import describe
from sessioncheck.engine.subject import Subject
from sessioncheck.engine.worker import Worker

KILLED, SURVIVED, LEFT_OUT = "killed", "survived", "left out"
_TIMEOUT, _TIMEOUT_TO_CONFIRM = 1.0, 3.0
_SLOW_SECONDS = 1.0


class Verdict(NamedTuple):
    status: str
    detail: str = ""


def cases_for(mutant: Mutant, recording: Recording, killers: Sequence[Case]) -> list[Case]:
    """Those that run the changed statement: recent killers, new paths, each check in turn."""
    everywhere = not recording.imported[mutant.file].isdisjoint(mutant.lines)

    def reach(cases: Sequence[Case]) -> list[Case]:
        return [c for c in cases if everywhere or not c.lines[mutant.file].isdisjoint(mutant.lines)]

    reaching, novel, seen = reach(recording.cases), [], set()
    for case in sorted(reaching, key=lambda case: case.seconds):
        if not case.lines[mutant.file] <= seen:
            novel.append(case)
            seen |= case.lines[mutant.file]
    by_check = itertools.groupby(reaching, key=lambda case: (case.setting, case.check))
    turns = itertools.zip_longest(*(list(cases) for _, cases in by_check))
    in_turn = filter(None, itertools.chain.from_iterable(turns))
    others = sorted([*novel, *in_turn], key=lambda case: case.seconds > _SLOW_SECONDS)
    return list({id(case): case for case in [*reach(killers), *others]}.values())


def trial(cases: Sequence[Case], seconds: float) -> tuple[Verdict, int]:
    """The verdict on the `segmentlog` that is on the path, and the index of the last case run."""
    # What cosmic-ray puts in an `except` clause, so that it catches nothing.
    builtins.CosmicRayTestingException = type("Never", (Exception,), {})
    try:
        cases[0].setting.parts()
    except Exception as error:
        return Verdict(LEFT_OUT, f"does not import: {describe(error)}"), 0
    deadline, workers = time.monotonic() + seconds, {}
    with contextlib.ExitStack() as cleanup:
        for index, case in enumerate(cases):
            if case.setting not in workers:
                contract, target = case.setting.parts()
                worker = Worker(Subject(contract, target, case.traits), _TIMEOUT)
                workers[case.setting] = cleanup.enter_context(worker)
            if finding := _finding(workers[case.setting], case):
                return Verdict(KILLED, f"{finding} in {case.setting.contract} {case.check}"), index
            if time.monotonic() > deadline:
                break
    return Verdict(SURVIVED, f"{index + 1} of {len(cases)} cases"), index


def _finding(worker: Worker, case: Case) -> str | None:
    try:
        for violation in worker.run(pickle.loads(case.steps)).violations:
            # A busy machine can stall a call once. A real hang comes back under a longer limit.
            stalled = violation.difference.kind == HUNG
            if not stalled or worker.run(violation.steps, _TIMEOUT_TO_CONFIRM).violations:
                return violation.property.name
    except Exception as error:  # the command would end with status 2
        return f"cannot check: {describe(error).splitlines()[-1]}"
    return None
