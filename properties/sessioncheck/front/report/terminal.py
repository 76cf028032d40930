"""Shows a run as it goes: a line for each check, and on a terminal a bar."""

import re
import sys
from typing import TYPE_CHECKING

import click

from sessioncheck.checks.run import Observer, Report
from sessioncheck.checks.tally import Tally
from sessioncheck.core.errors import harmless
from sessioncheck.front.report import text

if TYPE_CHECKING:
    from rich.progress import Progress

_COLOURS = {"passed": "green", "failed": "red", "skipped": "cyan", "undecided": "yellow"}
_VERDICT = re.compile(r"^(?:  )?(FAILED|WARNING) \S+")


class Terminal(Observer):
    def __init__(self) -> None:
        self._bar: Progress | None = None

    def progress(self, cases: int, found: int, fraction: float) -> None:
        if not sys.stderr.isatty():
            return
        if self._bar is None:
            self._bar = _start_bar("searching")
        # Drawn from here, not by a thread of rich's own, because this process forks.
        task = self._bar.tasks[0]
        if fraction - task.completed > 0.02 or found != task.fields["found"]:
            self._bar.update(task.id, completed=min(fraction, 0.99), cases=cases, found=found)
            self._bar.refresh()

    def finished(self, tally: Tally, width: int = 11) -> None:
        self.clear()
        status = f"  {tally.status}"
        coloured = click.style(status, fg=_COLOURS[tally.status])
        echo(text.tally_line(tally, width).replace(status, coloured, 1))

    def clear(self) -> None:
        if self._bar is not None:
            self._bar.stop()
            self._bar = None

    def conclude(self, report: Report) -> None:
        for line in text.findings_lines(report):
            echo(_VERDICT.sub(_highlight, line))
        for warning in report.warnings:
            echo(f"warning: {harmless(warning)}", err=True)
        echo("\n" + text.summary(report))


def echo(line: str, *, err: bool = False) -> None:
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    click.echo(line.encode(encoding, "backslashreplace").decode(encoding), err=err)


def _highlight(match: re.Match[str]) -> str:
    return click.style(match[0], fg="red" if match[1] == "FAILED" else "yellow", bold=True)


def _start_bar(name: str) -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress

    bar = Progress(
        "{task.description:11} ",
        BarColumn(bar_width=30),
        "{task.fields[cases]:,} cases, {task.fields[found]} found",
        console=Console(stderr=True),
        transient=True,
        auto_refresh=False,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    bar.add_task(name, total=1.0, cases=0, found=0)
    bar.start()
    return bar
