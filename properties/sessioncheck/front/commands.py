"""What the subcommands do. Each returns the exit status."""

import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import attrs

from sessioncheck import checks as all_checks
from sessioncheck import contracts
from sessioncheck.checks.replay import replay as replay_trace
from sessioncheck.checks.run import Options, Report, run_checks
from sessioncheck.contracts import fit
from sessioncheck.core import defaults, waivers
from sessioncheck.core.errors import CannotCheck, harmless
from sessioncheck.core.properties import GENERAL, LEVELS, Level
from sessioncheck.engine import traces
from sessioncheck.engine.contract import FittedContract
from sessioncheck.front import differential
from sessioncheck.front.report import data
from sessioncheck.front.report.terminal import Terminal, echo
from sessioncheck.targets.loading import load
from sessioncheck.targets.target import Target


def check(
    *,
    target: str,
    contract: str,
    checks: str | None,
    seed: int | None,
    time: float,
    jobs: int | None,
    save: Path,
    level: Level | None,
    timeout: float,
    allow: Path | None,
    volatile: bool,
    report: Path | None,
) -> int:
    kind, selected = contracts.find(contract), all_checks.select(checks)
    if report:
        data.check_destination(report)
    if save.exists() and not save.is_dir():
        raise CannotCheck(f"{save}: not a folder, so traces cannot be saved there")
    allowed = waivers.load(allow) if allow else ()
    bound = fit(kind, load(target, volatile=volatile, waivers=allowed), timeout)
    options = Options(
        seconds=time,
        jobs=jobs or defaults.jobs(),
        timeout=timeout,
        level=level or "must",
        save=save,
    )
    options = options if seed is None else attrs.evolve(options, seed=seed)
    name = bound.target.name
    echo(harmless(f"Checking {name} against {contract}: seed {options.seed}, {time:g} s") + "\n")
    terminal = Terminal()
    try:
        result = run_checks(bound, selected, options, terminal)
    finally:
        terminal.clear()
    return _conclude(result, terminal, report)


def replay(
    *,
    files: Sequence[Path],
    targets: Sequence[str],
    contract: str | None,
    level: Level | None,
    timeout: float,
    allow: Path | None,
    volatile: bool,
    report: Path | None,
) -> int:
    if report:
        data.check_destination(report)
    if contract:
        contracts.find(contract)
    paths = _expanded(files)
    allowed = waivers.load(allow) if allow else ()
    stores = [load(name, volatile=volatile, waivers=allowed) for name in targets]
    are_cases = [differential.holds_cases(path) for path in paths]
    if all(are_cases):
        compared = differential.replay(
            paths,
            stores,
            contract=contract,
            waivers=allowed,
            level=level or "must",
            timeout=timeout,
            observer=differential.Printer(),
        )
        if report:
            data.write(compared.as_json(), report)
        return compared.report.exit_status
    if any(are_cases):
        cases, trace = (paths[are_cases.index(kind)] for kind in (True, False))
        raise CannotCheck(f"{cases} holds cases and {trace} does not; replay them separately")
    return _replay_traces(paths, stores, contract, level, timeout, report)


def _replay_traces(
    paths: Sequence[Path],
    stores: Sequence[Target],
    contract: str | None,
    level: Level | None,
    timeout: float,
    report: Path | None,
) -> int:
    loaded = [traces.load(path) for path in paths]
    level = level or max((trace.level for trace in loaded), key=LEVELS.index)
    runs: list[tuple[traces.TraceFile, FittedContract[Any]]] = []
    for target in stores:
        bound: dict[str, FittedContract[Any]] = {}
        for trace in loaded:
            name = trace.header["contract"]
            if name not in ([contract] if contract else contracts.NAMES):
                raise CannotCheck(f"{trace.path}: the trace is of the contract {name!r}")
            bound[name] = bound.get(name) or fit(contracts.find(name), target, timeout)
            trace.steps_for(bound[name])  # every file is looked at before any is run
            runs.append((trace, bound[name]))
    names = ", ".join(dict.fromkeys(bound.name for _, bound in runs))
    result = Report(
        names, ", ".join(store.name for store in stores), None, level, waivers=stores[0].waivers
    )
    terminal, width = Terminal(), max(len(str(trace.path)) for trace in loaded)
    for index, (trace, fitted) in enumerate(runs):
        if index % len(loaded) == 0:
            echo("\n" * bool(index) + harmless(f"Replaying on {fitted.target.name}") + "\n")
        terminal.finished(replay_trace(trace, fitted, result, timeout), width)
    return _conclude(result, terminal, report)


def list_properties(contract: str) -> int:
    for listed in (*contracts.find(contract).properties, *GENERAL):
        echo(f"{listed.name}  ({listed.level}; {listed.source})")
        echo(textwrap.fill(listed.sentence, 96, initial_indent="    ", subsequent_indent="    "))
    return 0


def _conclude(result: Report, terminal: Terminal, destination: Path | None) -> int:
    terminal.conclude(result)
    if destination:
        data.write(data.as_json(result), destination)
    return result.exit_status


def _expanded(paths: Sequence[Path]) -> list[Path]:
    files = []
    for path in paths:
        found = sorted(path.rglob("*.jsonl")) if path.is_dir() else [path]
        if not found:
            raise CannotCheck(f"{path}: no traces or cases in this folder")
        files += found
    return files
