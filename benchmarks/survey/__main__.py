"""Check the frameworks' own stores and agents, and confirm each `must` without the checker."""

import json
import sys
from fnmatch import fnmatchcase
from pathlib import Path

import click

from benchmarks.survey import causes, checking, confirming
from benchmarks.survey.page import page
from benchmarks.survey.stores import STORES

PAGE = checking.ROOT / "docs" / "findings.md"


def _seeds(context, parameter, text):
    return [click.INT.convert(seed, parameter, context) for seed in text.split(",")]


@click.command(help=f"{__doc__}\n\nNAMES may hold `*`. The stores are: {', '.join(STORES)}.")
@click.argument("names", nargs=-1)
@click.option("--seeds", default="1", callback=_seeds, metavar="A,B", help="Run and compare these.")
@click.option("--time", "seconds", type=click.IntRange(0), help="Passed to `sessioncheck check`.")
@click.option("--deadline", type=click.IntRange(1), help="Passed to `sessioncheck check`.")
@click.option(
    "--results",
    "folder",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    default=checking.ROOT / ".survey",
    help="Where results are kept.  [default: .survey]",
)
@click.option(
    "--kept", is_flag=True, help="Check nothing: use the kept results, whatever their options."
)
@click.option("--page", "write_page", is_flag=True, help="Write docs/findings.md.")
def main(names, seeds, seconds, deadline, folder, kept, write_page):
    options = [] if seconds is None else ["--time", str(seconds)]
    options += [] if deadline is None else ["--deadline", str(deadline)]
    runs, complaints = {}, []
    for store in _chosen(names):
        results = [_result(store, seed, options, folder, kept) for seed in seeds]
        if results := list(filter(None, results)):
            runs[store] = results
            complaints += [f"{store.name}: {text}" for text in _complaints(store, results)]
    if not runs:
        raise click.UsageError(f"{folder} has no result with these seeds")
    if write_page:
        PAGE.write_text(page(runs), encoding="utf-8")
    for complaint in complaints:
        click.echo(complaint, err=True)
    sys.exit(1 if complaints else 0)


def _chosen(names):
    for name in names:
        if not any(fnmatchcase(known, name) for known in STORES):
            raise click.UsageError(f"no store is named {name}: --help lists them")
    return [s for s in STORES.values() if any(fnmatchcase(s.name, n) for n in names or ["*"])]


def _result(store, seed, options, folder, kept):
    file = checking.folder_of(folder, store, seed) / "result.json"
    result = json.loads(file.read_bytes()) if file.exists() else None
    if kept and not result:
        return None
    if not kept and (not result or result["options"] != options):
        result = checking.check(store, seed, options, file.parent)
        file.write_text(json.dumps(result), encoding="utf-8")
    confirming.run_what_is_missing(store, result)
    file.write_text(json.dumps(result), encoding="utf-8")
    click.echo(
        f"{store.name:32} seed {seed}  {checking.verdict(result):10} {result['seconds']:5.0f} s"
    )
    return result


def _complaints(store, results):
    if len(set(map(checking.verdict, results))) > 1:
        yield "its verdict depends on the seed"
    for result in results:
        if checking.verdict(result) == "no verdict":
            yield f"no verdict on seed {result['seed']}: see output.txt among its results"
        for name in checking.undecided(result):
            yield f"{name} is undecided on seed {result['seed']}"
        for finding in checking.findings_of(result, "must"):
            if not confirming.is_confirmed(store, finding, result):
                yield f"unconfirmed on seed {result['seed']}: {causes.signature(finding)}"


if __name__ == "__main__":
    main()
