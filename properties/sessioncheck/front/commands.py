"""What the subcommands do. Each returns the exit status."""

import contextlib
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import attrs

from sessioncheck import contracts
from sessioncheck.contracts import examine, examine_as_whichever
from sessioncheck.core import agent_properties, defaults, waiver_files
from sessioncheck.core.errors import CannotCheck, harmless
from sessioncheck.core.properties import DEPLOYED, GENERAL, LEVELS, TIMED, UPGRADED, Level
from sessioncheck.core.waivers import Waiver
from sessioncheck.engine.subject import Subject
from sessioncheck.front import differential
from sessioncheck.front.report import data, text
from sessioncheck.front.report.terminal import Terminal, echo
from sessioncheck.plan import checks as all_checks
from sessioncheck.search import pacing, traces
from sessioncheck.search.replay import replay as replay_trace
from sessioncheck.search.replay import with_trace_waivers
from sessioncheck.search.report import Report
from sessioncheck.search.run import Options, run_checks
from sessioncheck.targets.loading import load, served, takes_url
from sessioncheck.targets.target import Target


def check(
    *,
    target: str,
    contract: str | None,
    checks: str | None,
    seed: int | None,
    time: float | None,
    work: int | None,
    jobs: int | None,
    save: Path,
    level: Level | None,
    timeout: float,
    allow: Path | None,
    server: str | None,
    exitfirst: bool,
    report: Path | None,
    **target_options: Any,
) -> int:
    if time is not None and work is not None:
        raise CannotCheck("--work takes the place of --time: give one of them")
    kind = contracts.find(contract) if contract else None
    is_agent = kind is not None and kind.converses
    selected = all_checks.select(checks, of_an_agent=is_agent)
    if report:
        data.check_destination(report)
    if save.exists() and not save.is_dir():
        raise CannotCheck(f"{save}: not a folder, so traces cannot be saved there")
    allowed = waiver_files.load(allow) if allow else ()
    loaded = _load(target, allowed, is_agent=is_agent, **target_options)
    with served(loaded, server) as ready:
        subject = examine(kind, ready, timeout) if kind else examine_as_whichever(ready, timeout)
        if kind is None and subject.contract.name != contracts.DEFAULT:
            echo(f"It has the methods of --contract {subject.contract.name}, so that is used.")
        subject = with_trace_waivers(subject, timeout)
        options = Options(
            seconds=defaults.SECONDS if time is None else time,
            work=work,
            jobs=jobs or pacing.jobs_for(subject.traits, defaults.jobs()),
            timeout=timeout,
            level=level or "must",
            save=save,
        )
        options = options if seed is None else attrs.evolve(options, seed=seed)
        options = options.stopping_at_a_failure() if exitfirst else options
        echo(text.opening_line(subject, options))
        terminal = Terminal(0 if work is not None else options.seconds)
        try:
            result = run_checks(subject, selected, options, terminal)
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
    server: str | None,
    report: Path | None,
    keep: Path | None,
    **target_options: Any,
) -> int:
    if report:
        data.check_destination(report)
    if keep and keep.exists() and not keep.is_dir():
        raise CannotCheck(f"{keep}: not a folder, so nothing can be kept there")
    if contract:
        contracts.find(contract)
    paths = _expanded(files)
    allowed = waiver_files.load(allow) if allow else ()
    is_agent = any(map(_is_of_an_agent, paths))
    stores = [_load(name, allowed, is_agent=is_agent, **target_options) for name in targets]
    are_cases = [differential.holds_cases(path) for path in paths]
    if all(are_cases):
        if stores[0].previous or keep:
            option = "--keep" if keep else "--previous"
            raise CannotCheck(f"{option} is for saved traces: name a trace, or a folder of them")
        with contextlib.ExitStack() as servers:
            compared = differential.replay(
                paths,
                [servers.enter_context(served(store, server)) for store in stores],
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
    loaded = [traces.load(path) for path in paths]
    recorded = next(filter(None, (trace.throwaway_server for trace in loaded)), None)
    with contextlib.ExitStack() as servers:
        stores = [
            servers.enter_context(served(s, server or (recorded if takes_url(s) else None)))
            for s in stores
        ]
        return _replay_traces(loaded, stores, contract, level, timeout, report, keep)


def _replay_traces(
    loaded: Sequence[traces.TraceFile],
    stores: Sequence[Target],
    contract: str | None,
    level: Level | None,
    timeout: float,
    report: Path | None,
    keep: Path | None,
) -> int:
    level = level or max((trace.level for trace in loaded), key=LEVELS.index)
    runs: list[tuple[traces.TraceFile, Subject]] = []
    given = contracts.find(contract) if contract else None
    for target in stores:
        subjects: dict[tuple[object, ...], Subject] = {}
        for trace in loaded:
            try:
                kind = contracts.of_trace(trace.header, given)
            except CannotCheck as error:
                raise CannotCheck(f"{trace.path}: {error}") from None
            held_to = attrs.evolve(
                target,
                promises=target.promises | trace.promises,
                limits=target.limits or trace.limits,
                tools=target.tools or trace.tools,
            )
            key = (kind.name, held_to.promises, held_to.limits, held_to.tools)
            if key not in subjects:
                subjects[key] = with_trace_waivers(examine(kind, held_to, timeout), timeout)
            trace.steps_for(subjects[key].model)  # every file is looked at before any is run
            runs.append((trace, subjects[key]))
    names = ", ".join(dict.fromkeys(subject.contract.name for _, subject in runs))
    result = Report(
        names,
        ", ".join(store.name for store in stores),
        None,
        level,
        waivers=runs[0][1].target.waivers,
        previous=stores[0].previous.name if stores[0].previous else None,
    )
    terminal, width = Terminal(), max(len(str(trace.path)) for trace in loaded)
    for index, (trace, subject) in enumerate(runs):
        if index % len(loaded) == 0:
            if index:
                echo("")
            echo(harmless(f"Replaying on {subject.target.name}") + "\n")
        terminal.finished(tally := replay_trace(trace, subject, result, timeout, keep), width)
        for folder in tally.kept:
            echo(harmless(f"  what it left is kept in {folder}"))
    return _conclude(result, terminal, report)


def list_properties(contract: str) -> int:
    kind = contracts.find(contract)
    shared = agent_properties.SHARED if kind.converses else (*GENERAL, *DEPLOYED, *TIMED, *UPGRADED)
    for listed in (*kind.properties, *shared):
        echo(f"{listed.name}  ({listed.level}; {listed.source})")
        echo(textwrap.fill(listed.sentence, 96, initial_indent="    ", subsequent_indent="    "))
    return 0


def _load(name: str, waivers: tuple[Waiver, ...], **options: Any) -> Target:
    """The `options` are keywords of `load`. The command line has None for a list left out."""
    options |= {option: options[option] or () for option in ("promises", "limits", "tools")}
    return load(name, waivers=waivers, **options)


def _conclude(result: Report, terminal: Terminal, destination: Path | None) -> int:
    terminal.conclude(result)
    if destination:
        data.write(data.as_json(result), destination)
    return result.exit_status


def _is_of_an_agent(path: Path) -> bool:
    """Asked before the target is imported. What is wrong with the file is told afterwards."""
    with contextlib.suppress(CannotCheck):
        return bool(traces.load(path).header["contract"] == contracts.AGENT)
    return False


def _expanded(paths: Sequence[Path]) -> list[Path]:
    files = []
    for path in paths:
        found = sorted(path.rglob("*.jsonl")) if path.is_dir() else [path]
        if not found:
            raise CannotCheck(f"{path}: no traces or cases in this folder")
        files += found
    return files
