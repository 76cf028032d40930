"""Shows a run as it goes: a line for each check, and on a terminal a bar."""

import re
import sys
import time
from typing import TYPE_CHECKING

import click

from sessioncheck.core.errors import harmless
from sessioncheck.front.report import text
from sessioncheck.search.report import Report
from sessioncheck.search.run import Observer
from sessioncheck.search.tally import Tally

if TYPE_CHECKING:
    from rich.progress import Progress

_COLOURS = {"passed": "green", "failed": "red", "skipped": "cyan", "undecided": "yellow"}
_VERDICT = re.compile(r"^(?:  )?(FAILED|WARNING) \S+")
#: Where there is no bar, a long minimum gets a line this often.
_SECONDS_BETWEEN_LINES = 30
_SECONDS_BETWEEN_FRAMES = 0.2


class Terminal(Observer):
    def __init__(self, seconds: float = 0) -> None:
        """`seconds` is how long the user expects the run to take."""
        self._seconds = seconds
        self._bar: Progress | None = None
        self._last_line = self._last_drawn = time.monotonic()

    def started(self, seconds_of_minimum: float) -> None:
        if seconds_of_minimum > max(self._seconds, _SECONDS_BETWEEN_LINES / 3):
            echo(
                f"The minimum always runs whole: expect about {seconds_of_minimum:,.0f} s. "
                "More --jobs may shorten that, and --deadline stops it with no verdict."
            )
        echo("")

    def progress(self, cases: int, found: int, fraction: float, is_in_minimum: bool) -> None:
        now = time.monotonic()
        if not sys.stderr.isatty():
            if is_in_minimum and now > self._last_line + _SECONDS_BETWEEN_LINES:
                self._last_line = now
                echo(f"{fraction:.0%} of the minimum: {cases:,} cases, {found} found", err=True)
        elif now > self._last_drawn + _SECONDS_BETWEEN_FRAMES:
            # Drawn from here, not by a thread of rich's own, because this process forks.
            self._bar, self._last_drawn = self._bar or _start_bar(), now
            self._bar.update(
                self._bar.tasks[0].id,
                description="minimum" if is_in_minimum else "searching",
                completed=min(fraction, 0.99),
                cases=cases,
                found=found,
            )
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


def _start_bar() -> "Progress":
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
    bar.add_task("", total=1.0, cases=0, found=0)
    bar.start()
    return bar
