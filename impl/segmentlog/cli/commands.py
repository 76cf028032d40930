"""Arguments, output and exit status."""

import codecs
import contextlib
import io
import os
import sys
import warnings
from collections import Counter
from collections.abc import Callable
from typing import Any, NoReturn

import click

from segmentlog.cli import conversation, lineage, service_logs
from segmentlog.cli.catalog import Catalog, Log, why
from segmentlog.cli.dump import dump
from segmentlog.cli.repair import WIDE_NAMES, Plan, Refused, plan_repair, repair
from segmentlog.cli.terminal import Progress, counted, say
from segmentlog.cli.verify import Finding, verify
from segmentlog.errors import DialectWarning, NotFound, StoreError
from segmentlog.fs.store import FsStore, segment_named

FINE, DAMAGE, UNABLE = 0, 1, 2
_MISNAMED = "the store cannot open it: spell the id in lower case with hyphens, and one suffix"
_ASCII_TREE = str.maketrans("└├─│", "`|-|")


class _Group(click.Group):
    """Ends every failure with one harmless line."""

    def main(self, *arguments: Any, **options: Any) -> NoReturn:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("default", DialectWarning)
                warnings.showwarning = lambda message, *_: say(f"warning: {message}", err=True)
                sys.exit(super().main(*arguments, **{**options, "standalone_mode": False}))
        except click.exceptions.NoArgsIsHelpError as error:
            error.show()
        except click.ClickException as error:
            say(f"segmentlog: {error.format_message()}", err=True)
        except click.Abort:
            say("segmentlog: interrupted", err=True)
        except MemoryError:
            say("segmentlog: out of memory; a line needs several times its size", err=True)
        except (OSError, StoreError) as error:
            place = getattr(error, "filename", None)
            say(f"segmentlog: {f'{place}: ' if place else ''}{why(error)}", err=True)
            _drop_unwritable_output()
        sys.exit(UNABLE)

    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except BrokenPipeError:  # click would exit with the status that means damage
            _drop_unwritable_output()
            return UNABLE


def _drop_unwritable_output() -> None:
    """Or Python would try again as it exits, and complain."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"]})
def main() -> None:
    """Look into, check and repair the session logs under a ROOT directory.

    Exit status: 0 fine, 1 damage, 2 could not do it. Only `repair --write` changes anything.
    """


def _command(name: str) -> Callable[[Callable[..., int]], click.Command]:
    dialect = click.option(
        "--dialect",
        type=click.Choice(["current", "legacy"]),
        default="current",
        show_default=True,
        help="Which kinds of entry exist, and how they replay.",
    )
    return lambda function: main.command(name)(click.argument("root")(dialect(function)))


def _open(root: str, dialect: str) -> Catalog:
    names = os.listdir(root)
    catalog = Catalog(FsStore(root, dialect=dialect))
    if not catalog.sessions and any(map(segment_named, names)):
        raise click.UsageError(f"{root} is one session: give the directory that holds it")
    return catalog


def _warn_of_skipped(catalog: Catalog) -> None:
    for path, reason in (dict.fromkeys(catalog.misnamed, _MISNAMED) | catalog.unreadable).items():
        say(f"warning: {path}: {reason}", err=True)


@_command("ls")
def _ls(root: str, dialect: str) -> int:
    """List sessions, newest first, with their forks and compactions."""
    catalog = _open(root, dialect)
    _warn_of_skipped(catalog)
    unicode = "utf" in (sys.stdout.encoding or "").lower()
    with Progress("counting", catalog.size) as progress:
        for session, logs in catalog.sessions.items():
            nodes = [lineage.describe(log, progress.advance) for log in logs]
            progress.say(f"session {session}  {counted(len(logs), 'segment')}", "cyan")
            for line in lineage.tree(nodes, catalog.session_of):
                progress.say(line if unicode else line.translate(_ASCII_TREE))
    if not catalog.sessions:
        say("no sessions")
    return UNABLE if catalog.unreadable else FINE


@_command("show")
@click.argument("prefix", metavar="[ID]", required=False)
def _show(root: str, dialect: str, prefix: str | None) -> int:
    """Print a conversation: the newest, or that of a segment or session ID.

    The start of an ID is enough if it is unique.
    """
    catalog = _open(root, dialect)
    _warn_of_skipped(catalog)
    if not prefix and not catalog.logs:
        say("no segments")
        return UNABLE if catalog.unreadable else FINE
    log = _choose(catalog, prefix) if prefix else max(catalog.logs, key=lambda log: log.segment)
    say(f"segment {log.segment} of session {log.session}")
    status = FINE
    for passage in conversation.transcript(log):
        if passage.colour == conversation.WARNING:
            say(f"warning: {passage.heading}", err=True)
            continue
        say(passage.heading, passage.colour)
        for line in passage.body_lines():
            say(line)
        if passage.colour == conversation.DAMAGE:
            status = DAMAGE
    return status


def _choose(catalog: Catalog, prefix: str) -> Log:
    found = catalog.matching(prefix)
    if not found:
        raise click.UsageError(f"no segment matches {prefix}; `segmentlog ls` lists them")
    if len(found) > 1:
        examples = " and ".join(str(log.segment) for log in found[:2])
        raise click.UsageError(f"{prefix} matches {len(found)} segments, such as {examples}")
    return found[0]


@_command("dump")
def _dump(root: str, dialect: str) -> int:
    """Print every listing, count and restored state as one JSON object."""
    os.listdir(root)  # a store takes a missing root for an empty one
    with FsStore(root, dialect=dialect) as store:
        catalog = Catalog(store)
        with Progress("restoring", catalog.size) as progress:
            for line in dump(store, catalog, progress.advance):
                progress.say(line)
    return FINE


@_command("verify")
def _verify(root: str, dialect: str) -> int:
    """Report all damage, and a digest of each segment's entries."""
    catalog = _open(root, dialect)
    levels: Counter[str] = Counter()
    with Progress("verifying", catalog.size) as progress:

        def report(path: str, finding: Finding) -> None:
            levels[finding.level] += 1
            place = f"{_shown(root, path)}{f':{finding.line}' if finding.line else ''}"
            colour = "yellow" if finding.level in ("note", "warning") else "red"
            progress.say(f"{place}: {finding.level}: {finding.text}", colour)

        for path in catalog.misnamed:
            report(path, Finding("damage", None, _MISNAMED))
        for path, reason in catalog.unreadable.items():
            report(path, Finding("unreadable", None, reason))
        for log in catalog.logs:
            for result in verify(log, catalog.session_of, progress.advance):
                if isinstance(result, Finding):
                    report(log.path, result)
                else:
                    entries = counted(result.entries, "entry", "entries")
                    progress.say(f"{_shown(root, log.path)}: {entries}, digest {result.digest}")
        if suspected := service_logs.findings(catalog):
            # What a writer has changed between two of the logs is right the second time.
            confirmed = set(service_logs.findings(_open(root, dialect)))
            for path, finding in filter(confirmed.__contains__, suspected):
                report(path, finding)
    problems = levels["damage"] + levels["unreadable"]
    say(f"{counted(len(catalog.logs), 'segment')}, {counted(problems, 'problem')}")
    return DAMAGE if levels["damage"] else UNABLE if problems else FINE


def _code_page(context: click.Context, option: click.Parameter, name: str | None) -> str | None:
    with contextlib.suppress(LookupError, ValueError):
        if name is None or codecs.lookup(name).name in WIDE_NAMES:
            return name
        if b'{"a":1}\n'.decode(name) == '{"a":1}\n':
            return name
    raise click.BadParameter(f"{name} is not a code page that Python knows")


@_command("repair")
@click.option("--write", is_flag=True, help="Carry out the plan, keeping each original beside it.")
@click.option(
    "--encoding",
    metavar="NAME",
    callback=_code_page,
    help="Of the lines that are not UTF-8, such as cp1252 or utf-16. utf-8 drops them.",
)
def _repair(root: str, dialect: str, write: bool, encoding: str | None) -> int:
    """Show how every whole entry can be salvaged from damaged logs."""
    catalog = _open(root, dialect)
    _warn_of_skipped(catalog)
    mended = refused = 0
    failed = len(catalog.unreadable)
    with Progress("repairing" if write else "planning", catalog.size) as progress:
        for log in catalog.logs:
            path = _shown(root, log.path)
            try:
                # Sound logs are read without keeping their writers waiting.
                plan = plan_repair(log, encoding, progress.advance)
                if write and plan.needed:
                    progress.expect(2 * log.size)
                    plan = repair(log, encoding, progress.advance)
            except Refused as refusal:
                refused += 1
                progress.say(f"{path}: left as it is: {refusal}", "red")
            except (OSError, NotFound) as error:
                failed += 1
                progress.say(f"{path}: could not be repaired: {why(error)}", "red")
            else:
                mended += plan.needed
                for line in _plan_lines(path, plan) if plan.needed else ():
                    progress.say(line)
    verdict = f"{counted(mended, 'segment')} {'repaired' if write else 'to repair'}"
    if refused or failed:
        verdict += f", {refused + failed:,} left"
    if mended and not write:
        verdict += "; nothing is changed without --write"
    say(verdict)
    return UNABLE if failed else DAMAGE if refused or (mended and not write) else FINE


def _plan_lines(path: str, plan: Plan) -> list[str]:
    lines = [f"{path}: convert from {plan.converted_from} to UTF-8"] if plan.converted_from else []
    for step in plan.steps:
        salvage = counted(step.salvaged, "entry", "entries")
        drop = counted(step.dropped_bytes, "byte")
        lines.append(f"{path}:{step.line}: {step.cause}: salvage {salvage}, drop {drop}")
    if unlisted := plan.damaged - len(plan.steps):
        lines.append(f"{path}: and {counted(unlisted, 'more damaged line')}")
    total = (
        f"{path}: keep {counted(plan.kept, 'entry', 'entries')}, salvage {plan.salvaged:,}, "
        f"drop {counted(plan.dropped_bytes, 'byte')}"
    )
    if plan.backup:
        total += f"; the original is {os.path.basename(plan.backup)}"
    return [*lines, total]


def _shown(root: str, path: str) -> str:
    """The path as the user would type it."""
    return os.path.join(root, os.path.relpath(path, root))
