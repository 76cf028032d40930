"""`suite`: the checks and the saved traces of one store, as a pytest class."""

import functools
import inspect
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import attrs
import pytest

from sessioncheck import checks as all_checks
from sessioncheck import contracts, defaults, traces, waivers
from sessioncheck.checks import Check
from sessioncheck.contract import Contract
from sessioncheck.errors import CannotCheck
from sessioncheck.properties import LEVELS
from sessioncheck.replay import replay
from sessioncheck.report import data, text
from sessioncheck.run import Options, Report, bind, run_checks
from sessioncheck.target import load


def suite(
    target: str | Callable[..., Any] = "fs",
    *,
    contract: str = "segments",
    checks: str | Sequence[str] | None = None,
    seed: int | None = None,
    time: float = defaults.SECONDS,
    jobs: int = 1,
    level: Literal["must", "should", "implied"] = "must",
    timeout: float = defaults.TIMEOUT,
    allow: str | os.PathLike[str] | Sequence[Mapping[str, str]] = (),
    volatile: bool = False,
    save: str | os.PathLike[str] | None = None,
    report: str | os.PathLike[str] | None = None,
) -> type:
    """A test class with a test for each saved trace and each check. Name it `Test...`.

    The keywords are the options of `sessioncheck check`. `save` defaults to `counterexamples`
    beside the calling file. Each check writes its own report: `r.json` becomes `r-crash.json`.
    `allow` is a file of waivers, or the list that such a file holds.
    """
    __tracebackhide__ = True
    try:
        kind, selected = contracts.find(contract), all_checks.select(checks)
        is_file = isinstance(allow, str | os.PathLike)
        allowed = waivers.load(Path(str(allow))) if is_file else waivers.parse(allow, "allow")
        loaded = load(target, volatile=volatile, waivers=allowed)
        if level not in LEVELS:
            raise CannotCheck(f"unknown level {level!r}: choose from {', '.join(LEVELS)}")
        if jobs < 1 or not time >= 0 or not timeout > 0:
            raise CannotCheck("jobs and timeout must be above 0, and time at least 0")
        if report is not None:
            data.check_destination(Path(report))
    except CannotCheck as error:
        raise ValueError(str(error)) from None
    beside_caller = Path(inspect.stack(0)[1].filename).parent / defaults.SAVE
    folder = Path(beside_caller if save is None else save).absolute()
    saved = [path for path in sorted(folder.glob("*.jsonl")) if _may_be_of(contract, path)]

    @functools.cache
    def bound() -> Contract[Any]:
        return bind(kind, loaded, timeout)

    class Suite:
        if saved:

            @pytest.mark.parametrize("path", saved, ids=[path.stem for path in saved])
            def test_saved(self, path: Path) -> None:
                def run() -> Report:
                    result = Report(contract, loaded.name, None, level)
                    replay(traces.load(path), bound(), result, timeout)
                    return result

                _conclude(run)

        @pytest.mark.sessioncheck_search
        @pytest.mark.parametrize("check", selected, ids=[check.name for check in selected])
        def test_check(self, check: Check, request: pytest.FixtureRequest) -> None:
            def run() -> Report:
                chosen_seed = _given(request, "seed", seed)
                applicable = sum(other.weight for other in selected if not other.obstacle(bound()))
                seconds = _given(request, "time", time) * check.weight / (applicable or 1)
                options = Options(
                    seconds=seconds, jobs=jobs, timeout=timeout, level=level, save=folder
                )
                if chosen_seed is not None:
                    options = attrs.evolve(options, seed=chosen_seed)
                result = run_checks(bound(), [check], options)
                if report is not None:
                    data.write(
                        data.as_json(result),
                        Path(report).with_stem(f"{Path(report).stem}-{check.name}"),
                    )
                return result

            _conclude(run)

    return Suite


def _given(request: pytest.FixtureRequest, option: str, otherwise: Any) -> Any:
    value = request.config.getoption(f"--sessioncheck-{option}", None)
    return otherwise if value is None else value


def _may_be_of(contract: str, path: Path) -> bool:
    try:
        name = traces.load(path).header["contract"]
    except CannotCheck:
        return True  # its test will say what is wrong with it
    return bool(name == contract or name not in contracts.NAMES)


def _conclude(run: Callable[[], Report]) -> None:
    __tracebackhide__ = True
    try:
        report = run()
    except CannotCheck as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None
    if report.interrupted:
        raise KeyboardInterrupt
    [tally] = report.checks
    lines = [text.tally_line(tally), *text.findings_lines(report), *report.warnings]
    message = "\n".join([*lines, "", text.summary(report)])
    if tally.status == "skipped":
        pytest.skip(tally.reason)
    if tally.status != "passed":
        pytest.fail(message, pytrace=False)
    if any(not finding.waiver for finding in report.findings):
        warnings.warn(message, stacklevel=2)
