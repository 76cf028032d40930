"""The `sessioncheck` command. Imports wait for a subcommand, so that `--help` is quick."""

import functools
import math
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from sessioncheck.core import defaults
from sessioncheck.core.errors import CannotCheck, harmless, without_passwords


class _Seconds(click.FloatRange):
    name = "seconds"

    def convert(self, value: Any, param: Any, ctx: Any) -> float:
        seconds: float = super().convert(value, param, ctx)
        if not math.isfinite(seconds):
            self.fail(f"{value} is not a number of seconds", param, ctx)
        return seconds


class _Jobs(click.IntRange):
    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        return None if value == "auto" else super().convert(value, param, ctx)


_option = functools.partial(click.option, show_default=True)
_PATH = click.Path(path_type=Path)


def _shared_options(command: Callable[..., int]) -> Callable[..., int]:
    options = [
        _option(
            "--level",
            type=click.Choice(["must", "should", "implied"]),
            help="The weakest kind of property that fails the run. Weaker ones warn.  "
            "[default: must, or that of a saved trace]",
        ),
        _option(
            "--timeout",
            type=_Seconds(0, defaults.MAX_TIMEOUT, min_open=True),
            default=defaults.TIMEOUT,
            help="How long one call may take before the store counts as hung.",
        ),
        _option("--allow", type=_PATH, metavar="FILE", help="Waivers, as JSON, with reasons."),
        _option("--volatile", is_flag=True, help="The store's data lives in one handle only."),
        _option(
            "--server",
            metavar="URL|env:NAME|redis|postgres",
            help="The store's server, or a throwaway one. The factory then takes `url`.",
        ),
        _option(
            "--promises",
            metavar="A,B",
            help="Hold the store to more: processes, faults, kill, power-cut.",
        ),
        _option(
            "--limits",
            metavar="'A B'",
            help="What the store is not meant to take: no:offset, no:prefix=[], uuid:session.",
        ),
        _option(
            "--tools", metavar="A,B", help="Those of an agent's tools that its model may call."
        ),
        _option(
            "--previous",
            metavar="TARGET",
            help="The store's earlier version, whose data it must take over.",
        ),
        _option(
            "--cleanup",
            metavar="MODULE:FUNCTION",
            help="Called after each case with its directory, and any server's `url`.",
        ),
        _option("--report", type=_PATH, metavar="FILE", help="Also write FILE.json or FILE.html."),
    ]
    return functools.reduce(lambda decorated, option: option(decorated), reversed(options), command)


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="sessioncheck")
def group() -> None:
    """Find the bugs that lose an AI agent's conversation.

    Exits with 0 if everything held, 1 on a violation, and 2 if it could not check.
    """


@group.command()
@click.argument("target", default="fs")
@_option(
    "--contract",
    metavar="NAME",
    help="What the store promises: a built-in name, or file.py:NAME.  "
    "[default: the one that TARGET fits]",
)
@_option("--checks", metavar="A,B", help="Run only these.  [default: all]")
@_option("--seed", type=int, help="Repeat an earlier search.  [default: random]")
@_option(
    "--time",
    type=_Seconds(0),
    help=f"Search this long, or until the minimum has run.  [default: {defaults.SECONDS:g}]",
)
@_option(
    "--work",
    type=click.IntRange(0),
    metavar="N",
    help="In place of --time: run the plan up to this place. A run's last line gives it.",
)
@_option("--deadline", type=_Seconds(0, min_open=True), help="A hard stop for the whole run.")
@_option(
    "--jobs",
    type=_Jobs(1, 256),
    metavar="N",
    help="Run N cases at once.  [default: auto, which is 2, or many for a store that mostly waits]",
)
@_option("-x", "--exitfirst", is_flag=True, help="Stop at the first failure.")
@_option("--save", type=_PATH, default=defaults.SAVE, metavar="DIR", help="Where traces go.")
@_shared_options
def check(**options: Any) -> int:
    """Search for a sequence of operations that breaks TARGET.

    TARGET is fs, memory, sqlite, redis://..., package.module:factory, path/file.py:factory,
    path/file.ts:factory or exec:COMMAND. A factory takes a directory and returns a store.
    """
    from sessioncheck.engine import deadline

    with deadline.after(options.pop("deadline")):
        from sessioncheck.front import commands

        return commands.check(**options)


@group.command()
@click.argument("files", nargs=-1, type=_PATH, metavar="[FILE]...")
@_option("--target", "targets", multiple=True, default=["fs"], help="The store; may be repeated.")
@_option(
    "--contract",
    metavar="NAME",
    help="For cases, service, trpc or adk. For traces of your own contract, file.py:NAME.",
)
@_option(
    "--keep", type=_PATH, metavar="DIR", help="Keep what each trace leaves, in a folder there."
)
@_shared_options
def replay(**options: Any) -> int:
    """Run saved traces again, or compare backends on cases.

    A folder stands for the files in it. With no FILE, the shipped cases are run.
    """
    from sessioncheck.front import commands

    return commands.replay(**options)


@group.command()
@_option("--contract", default="segments", metavar="NAME", help="Whose properties to list.")
def properties(contract: str) -> int:
    """List what is checked: each property with its level and source."""
    from sessioncheck.front import commands

    return commands.list_properties(contract)


@group.command()
@click.argument("target")
@_option(
    "--contract",
    metavar="FILE.py:NAME",
    help="As a --previous version: its own binding.  [default: the contract of the run]",
)
def serve(target: str, contract: str | None) -> int:
    """Offer TARGET on standard input and output, as a driver for exec:COMMAND."""
    from sessioncheck.front.serve import serve

    return serve(target, contract)


def main() -> None:
    # So that a cancelled CI job, like Ctrl-C, still cleans up and reports.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under `nohup`
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    try:
        sys.exit(group.main(prog_name="sessioncheck", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
    except (click.ClickException, CannotCheck) as error:
        message = error.format_message() if isinstance(error, click.ClickException) else str(error)
        click.echo(f"sessioncheck: {harmless(without_passwords(message))}", err=True)
    except click.Abort:
        click.echo("sessioncheck: interrupted", err=True)
    except Exception:  # Python's own status would be 1, which says that the store has a bug
        import traceback

        cause = without_passwords(traceback.format_exc())
        click.echo(f"sessioncheck: internal error, please report it: {cause}", err=True)
    sys.exit(2)
