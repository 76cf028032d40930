"""Printing: stored text made harmless, and progress on standard error."""

import re
import sys
import time
from typing import TYPE_CHECKING, Self

import click

if TYPE_CHECKING:
    import rich.progress

# Controls, line breaks, the marks that reorder or hide text, and undecodable bytes of file names.
_HARMFUL = re.compile(
    "[\x00-\x08\n-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u206f\ufeff"
    "\ufff9-\ufffb\ud800-\udfff\U000e0000-\U000e007f]"
)
QUIET_SECONDS = 1.0
_SECONDS_BETWEEN_LINES = 5.0


def harmless(text: str) -> str:
    """One line, with an escape such as `\\x1b` for each character that a terminal would obey."""
    return _HARMFUL.sub(lambda match: ascii(match[0])[1:-1], text)


def say(line: str, colour: str | None = None, *, err: bool = False) -> None:
    line = harmless(line)
    click.echo(click.style(line, fg=colour) if colour else line, err=err)


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


class Progress:
    """Silent for quick work. Then a bar on a terminal, or a line now and then in a log."""

    def __init__(self, verb: str, total_bytes: int) -> None:
        self._verb = verb
        self._total = total_bytes
        self._done = 0
        self._due = time.monotonic() + QUIET_SECONDS
        self._bar: rich.progress.Progress | None = None

    def advance(self, size: int) -> None:
        self._done += size
        self._total = max(self._total, self._done)
        if self._bar is not None:
            self._bar.update(self._bar.task_ids[0], completed=self._done, total=self._total)
        elif time.monotonic() < self._due:
            return
        elif sys.stderr.isatty():
            self._show_bar()
        else:
            say(f"{self._verb}: {self._done / 1e6:,.0f} of {self._total / 1e6:,.0f} MB", err=True)
            self._due = time.monotonic() + _SECONDS_BETWEEN_LINES

    def expect(self, size: int) -> None:
        self._total += size

    def clear(self) -> None:
        """Make way for other output. The bar returns once that has been quiet for a while."""
        if self._bar is not None:
            self._bar.stop()
            self._bar = None
        if sys.stderr.isatty() and sys.stdout.isatty():
            self._due = time.monotonic() + QUIET_SECONDS

    def say(self, line: str, colour: str | None = None) -> None:
        if sys.stdout.isatty():
            self.clear()
        say(line, colour)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.clear()

    def _show_bar(self) -> None:
        # Importing rich takes longer than most commands do.
        from rich.console import Console
        from rich.progress import Progress as Bar

        self._bar = Bar(console=Console(stderr=True), transient=True, redirect_stdout=False)
        self._bar.add_task(self._verb, total=self._total, completed=self._done)
        self._bar.start()
