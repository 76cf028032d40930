"""Runs the checks in this process, in ways that do not depend on the speed of the machine."""

import itertools

import attrs
import pytest

from sessioncheck import contracts
from sessioncheck.calls import script
from sessioncheck.core import defaults
from sessioncheck.core.properties import LEVELS
from sessioncheck.engine.probe import examine
from sessioncheck.engine.worker import Worker
from sessioncheck.plan import checks
from sessioncheck.plan.jobs import END_OF_MINIMUM, Planner
from sessioncheck.search.run import Options, run_checks
from sessioncheck.targets.loading import load

#: Only a search that misses its subject gets this far. It takes a minute or two.
GENEROUS_WORK = 2_000_000
#: For the correct stores that were written to be plain, and so read or write all that they hold.
BUT_COST = [check.name for check in checks.CHECKS if check.name != "cost"]


def bound(target, contract="segments", **held_to):
    """The subject for a factory, a `Target` or the name of one."""
    subject = examine(contracts.find(contract), load(target, **held_to), defaults.TIMEOUT)
    # Many stores here are dictionaries that the handles of one process share.
    traits = subject.traits
    if not (traits.on_disk or traits.processes or traits.driver or subject.target.server):
        return attrs.evolve(subject, traits=attrs.evolve(traits, restarts=False))
    return subject


def hunt(subject, seed=0, **options):
    """The finding that the subject's check makes of its property, unaided. Fails without one."""

    def is_expected(finding):
        return finding.violation.property.name == subject.property

    options.setdefault("work", 0 if "minimum" in subject.tags else GENEROUS_WORK)
    options.setdefault("timeout", subject.timeout)
    report = run_checks(
        bound(subject.target, subject.contract),
        checks.select([subject.check]),
        Options(seed=seed, level=subject.level, stop_at=is_expected, **options),
    )
    found = next(filter(is_expected, report.findings), None)
    assert found, f"seed {seed}: no {subject.property} in {subject}, but {verdicts(report)}"
    assert found.violation.property.level == subject.level
    assert report.exit_status == 1
    return found


def to_hunt(subjects, *, have_traces=False):
    """As parameters. CI hunts the `core` and `minimum` ones that are not `slow`, and some more.

    Those are one for each check and, unless saved traces show each property failing, property.
    """
    one_each = {(s.check, None if have_traces else s.property): s for s in subjects}.values()
    quick = {s.name for s in subjects if s in one_each or {"core", "minimum"} & set(s.tags)}
    quick -= {s.name for s in subjects if "slow" in s.tags}
    return [
        pytest.param(s, id=f"{s.contract}-{s}", marks=() if s.name in quick else pytest.mark.long)
        for s in subjects
    ]


def at_minimums(target, contract="segments", *, only=None, seed=0, volatile=False, **options):
    """The report of a run with no time, in which each check does its stated minimum."""
    fitted = bound(target, contract, volatile=volatile)
    return run_checks(fitted, checks.select(only), Options(seed=seed, seconds=0, **options))


def first_failure(target, contract, check, *, level="must", **held_to):
    """The first finding of that level that the check makes with no time to search."""

    def fails(finding):
        return LEVELS.index(finding.violation.property.level) <= LEVELS.index(level)

    options = Options(seed=0, seconds=0, level=level, stop_at=fails)
    report = run_checks(bound(target, contract, **held_to), checks.select([check]), options)
    assert report.exit_status == 1, verdicts(report)
    return next(filter(fails, report.findings))


def verdicts(report):
    """Each check's status, and the reason if it failed or is undecided."""

    def verdict(tally):
        has_a_reason = tally.status in ("failed", "undecided")
        return f"{tally.status}: {tally.reason}" if has_a_reason else tally.status

    return {tally.name: verdict(tally) for tally in report.checks}


def violated(contract, steps, *, timeout=defaults.TIMEOUT):
    """The names of the properties that one run of the steps breaks."""
    with Worker(contract, timeout) as worker:
        result = worker.run(steps)
    assert not result.undecided, result.undecided
    return [violation.property.name for violation in result.violations]


def result_of(subject, steps):
    with Worker(subject, defaults.TIMEOUT) as worker:
        return worker.run(steps)


def script_of(violation, subject):
    return script.write(violation, subject.cases.words, subject.target)


def planner_for(subject):
    return Planner(subject.cases, subject.sources, "0")


def report_on_jobs(subject, jobs, /, **options):
    """That of a run whose whole plan is these jobs."""
    only = checks.CHECKS[0]._replace(jobs=lambda planner: itertools.chain(jobs, [END_OF_MINIMUM]))
    return run_checks(subject, [only], Options(seed=0, seconds=0, **options))


def report_on(subject, traces, **options):
    """The same, for these traces."""
    return report_on_jobs(subject, planner_for(subject).jobs(traces), **options)
