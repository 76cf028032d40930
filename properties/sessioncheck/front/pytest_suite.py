"""`suite`: the checks and the saved traces of one store, as a pytest class."""

import contextlib
import inspect
import math
import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import attrs
import pytest

from sessioncheck import contracts
from sessioncheck.core import defaults, waiver_files
from sessioncheck.core.errors import CannotCheck, harmless
from sessioncheck.core.properties import LEVELS
from sessioncheck.engine.deadline import after, seconds_left
from sessioncheck.front import plugin, shard_reports
from sessioncheck.front.pytest_store import SuiteStore
from sessioncheck.front.report import data, text
from sessioncheck.plan import checks as all_checks
from sessioncheck.plan.checks import Check
from sessioncheck.plan.order import Plan
from sessioncheck.search import pacing, traces
from sessioncheck.search.replay import replay
from sessioncheck.search.report import Report
from sessioncheck.search.run import SHARE_OF_A_DEADLINE, Options, Shard, run_checks
from sessioncheck.spec import Contract
from sessioncheck.targets.loading import load


def suite(
    target: str | Callable[..., Any] = "fs",
    *,
    contract: str | Contract = "segments",
    checks: str | Sequence[str] | None = None,
    seed: int | None = None,
    time: float = defaults.SECONDS,
    work: int | None = None,
    jobs: int | Literal["auto"] = "auto",
    level: Literal["must", "should", "implied"] = "must",
    timeout: float = defaults.TIMEOUT,
    allow: str | os.PathLike[str] | Sequence[Mapping[str, str]] = (),
    volatile: bool = False,
    save: str | os.PathLike[str] | None = None,
    report: str | os.PathLike[str] | None = None,
    server: str | Callable[..., Any] | None = None,
    promises: str | Sequence[str] = (),
    limits: str | Sequence[str] = (),
    tools: str | Sequence[str] = (),
    previous: str | Callable[..., Any] | None = None,
    cleanup: str | Callable[..., Any] | None = None,
    deadline: float | None = None,
    exitfirst: bool = False,
) -> type:
    """A test class with a test for each saved trace and each check. Name it `Test...`.

    The keywords are the options of `sessioncheck check`. `save` defaults to `counterexamples`
    beside the calling file. `allow` is a file of waivers, or the list that such a file holds.
    `server` may also be a fixture that gives the URL, or its name. The factory's further
    parameters are fixtures too.
    """
    __tracebackhide__ = True
    caller = Path(inspect.stack(0)[1].filename).absolute()
    try:
        kind = contracts.find(contract)
        selected = all_checks.select(checks, of_an_agent=kind.converses)
        is_file = isinstance(allow, str | os.PathLike)
        allowed = (
            waiver_files.load(Path(str(allow)))
            if is_file
            else waiver_files.parse(allow, "allow", caller.parent)
        )
        loaded = load(
            target,
            volatile=volatile,
            waivers=allowed,
            promises=promises,
            limits=limits,
            cleanup=cleanup,
            tools=tools,
            previous=previous,
            is_agent=kind.converses,
        )
        if level not in LEVELS:
            raise CannotCheck(f"unknown level {level!r}: choose from {', '.join(LEVELS)}")
        if (
            (jobs != "auto" and not (isinstance(jobs, int) and jobs > 0))
            or not time >= 0
            or not 0 < timeout <= defaults.MAX_TIMEOUT
        ):
            raise CannotCheck("jobs must be above 0, time at least 0, and timeout up to an hour")
        if work is not None and not (type(work) is int and work >= 0):
            raise CannotCheck("work must be a whole number, of at least 0")
        if deadline is not None and not deadline > 0:
            raise CannotCheck("deadline must be above 0")
        if report is not None:
            data.check_destination(Path(report))
    except CannotCheck as error:
        raise ValueError(str(error)) from None
    folder = Path(save or caller.parent / defaults.SAVE).absolute()
    saved = [path for path in sorted(folder.glob("*.jsonl")) if _may_be_of(kind.name, path)]

    store = SuiteStore(kind, loaded, server, timeout)
    budget = _TimeBudget(deadline)

    def search(check: Check, shard: Shard, request: pytest.FixtureRequest) -> Report:
        config, subject = request.config, store.subject(request)
        skipped = Plan(subject.cases, subject.sources, selected, 0).skipped
        applicable = sum(other.weight for other in selected if other.name not in skipped)
        if not applicable:
            raise CannotCheck(f"nothing was checked: {check.name}: {skipped[check.name]}")
        seconds = min(_given(request, "time", time), SHARE_OF_A_DEADLINE * (deadline or math.inf))
        options = Options(
            seed=_given(
                request, "seed", config.stash.get(plugin.SEED, 0) if seed is None else seed
            ),
            seconds=seconds * check.weight / applicable,
            work=_given(request, "work", work if _given(request, "time", None) is None else None),
            # The cores are pytest's to share out, so only a store that waits gets more.
            jobs=max(pacing.jobs_for(subject.traits, 1) // shard.total, 1)
            if jobs == "auto"
            else jobs,
            shard=shard,
            timeout=timeout,
            level=level,
            save=None if _is_worker(request) else Path(os.path.relpath(folder)),
        )
        result = run_checks(
            subject, [check], options.stopping_at_a_failure() if exitfirst else options
        )
        name = request.node.nodeid.rpartition("::test_check[")[0]
        given = (None if path is None else os.fspath(path) for path in (save, report))
        packed = shard_reports.ShardReport(
            name, result, os.path.relpath(caller, config.rootpath), len(selected), *given
        ).packed()
        if plugin.COLLECTOR in config.stash:
            config.stash[plugin.COLLECTOR].shards.append(packed)
        elif _is_worker(request) and not result.interrupted:
            request.node.stash[plugin.SHARD_REPORT] = packed
        else:  # nobody is there to take it
            shard_reports.deliver([packed], config.rootpath)
        return result

    class Suite:
        def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
            """Under pytest-xdist, each check is split into a shard for each worker."""
            if "check" in metafunc.fixturenames:
                total = getattr(metafunc.config, "workerinput", {}).get("sessioncheck_shards", 1)
                # In this order, because xdist gives each worker a run of consecutive tests.
                parts = [(check, Shard(n, total)) for n in range(total) for check in selected]
                ids = [f"{c.name}-{shard.number}" if total > 1 else c.name for c, shard in parts]
                metafunc.parametrize(("check", "shard"), parts, ids=ids)

        if saved:

            @pytest.mark.parametrize("path", saved, ids=[path.stem for path in saved])
            def test_saved(self, path: Path, request: pytest.FixtureRequest) -> None:
                def run() -> Report:
                    subject = store.subject(request)
                    own = [w for w in subject.target.waivers if w.trace and path.samefile(w.trace)]
                    result = Report(kind.name, loaded.name, None, level, waivers=own)
                    replay(traces.load(Path(os.path.relpath(path))), subject, result, timeout)
                    if result.stale_waivers() and result.checks[0].status == "passed":
                        raise CannotCheck(f"{path.name} passes now: take out its strict waiver")
                    return result

                with budget.used():
                    _conclude(run, in_full=True)

        @pytest.mark.sessioncheck_search
        def test_check(self, check: Check, shard: Shard, request: pytest.FixtureRequest) -> None:
            # The controller shows each finding of its workers once, when all are done.
            with budget.used():
                _conclude(lambda: search(check, shard, request), in_full=not _is_worker(request))

    return pytest.mark.usefixtures(*store.fixtures)(Suite) if store.fixtures else Suite


class _TimeBudget:
    """What is left of a suite's deadline. The time of other tests does not count."""

    def __init__(self, seconds: float | None) -> None:
        self._seconds = math.inf if seconds is None else seconds

    @contextlib.contextmanager
    def used(self) -> Iterator[None]:
        with after(self._seconds):
            try:
                yield
            finally:
                self._seconds = seconds_left()


def _is_worker(request: pytest.FixtureRequest) -> bool:
    return hasattr(request.config, "workerinput") and plugin.SEED in request.config.stash


def _given(request: pytest.FixtureRequest, option: str, otherwise: Any) -> Any:
    value = request.config.getoption(f"--sessioncheck-{option}", None)
    return otherwise if value is None else value


def _may_be_of(contract: str, path: Path) -> bool:
    try:
        name = traces.load(path).header["contract"]
    except CannotCheck:
        return True  # its test will say what is wrong with it
    return bool(name == contract)


def _conclude(run: Callable[[], Report], *, in_full: bool) -> None:
    __tracebackhide__ = True
    try:
        report = run()
    except CannotCheck as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None
    if report.interrupted:
        raise KeyboardInterrupt
    # One check cannot tell that a waiver is unused, so these wait for the plugin's summary.
    report = attrs.evolve(report, waivers=(), skipped={})
    [tally] = report.checks
    lines, summary = [text.tally_line(tally)], text.summary(report, under_pytest=True)
    if in_full:
        lines += [*text.findings_lines(report), *report.warnings, "", summary]
    elif report.findings:
        lines += ["The steps are in the sessioncheck section below.", summary]
    message = "\n".join(lines)
    if tally.status == "skipped":
        pytest.skip(tally.reason)
    if tally.status != "passed":
        pytest.fail(message, pytrace=False)
    if any(not finding.waiver for finding in report.findings):
        warnings.warn(message, stacklevel=2)
    if known := [f"{f.waiver}: {f.waiver.reason}" for f in report.findings if f.waiver]:
        pytest.xfail(harmless("; ".join(dict.fromkeys(known))))
