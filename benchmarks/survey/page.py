"""Writes docs/findings.md. `runs` maps each store to its results, one for each seed."""

import textwrap

from benchmarks.survey import causes
from benchmarks.survey.checking import findings_of, verdict
from benchmarks.survey.confirming import is_confirmed
from benchmarks.survey.stores import STORES
from sessioncheck.front.report.text import counted, side_by_side, step_lines

_WIDTH = 100
_WIDEST_STEP = 150


def page(runs):
    bugs, unread, unconfirmed = _sorted_out(runs)
    blocks = ["# Findings in released stores", *_introduction(runs, bugs), *_table(runs, bugs)]
    blocks += [
        "## Bugs",
        "The worst come first. The steps are the shortest that the checker found.",
    ]
    for number, (bug, found) in enumerate(bugs.items(), 1):
        blocks += _entry(f"### Bug {number}", bug.says, found)
    for title, groups in (("Confirmed, cause not yet read", unread), ("Unconfirmed", unconfirmed)):
        blocks += [f"## {title}"] if groups else []
        for name, found in groups.items():
            blocks += _entry(
                f"### `{name}`", f"This does not hold: {found[0][1]['sentence']}", found
            )
    return "\n\n".join([*blocks, *_warnings(runs), _RUNNING]) + "\n"


def _sorted_out(runs):
    """The `must` findings: by bug, and by property those with no known cause or no confirmation."""
    bugs, unread, unconfirmed = {bug: [] for bug in causes.BUGS}, {}, {}
    for store, results in runs.items():
        for result in results:
            for finding in findings_of(result, "must"):
                cause = causes.cause_of(store, finding)
                if not is_confirmed(store, finding, result):
                    group = unconfirmed.setdefault(finding["property"], [])
                else:
                    group = bugs[cause] if cause else unread.setdefault(finding["property"], [])
                group.append((store, finding))
    return {bug: found for bug, found in bugs.items() if found}, unread, unconfirmed


def _introduction(runs, bugs):
    results = [result for each in runs.values() for result in each]
    affected = {store for found in bugs.values() for store, _ in found}
    seeds = sorted({result["seed"] for result in results})
    yield _filled(
        f"sessioncheck finds {counted(len(bugs), 'confirmed bug')} in {len(affected)} of "
        f"{len(runs)} stores that agent frameworks ship. Each bug was shown again with the store "
        "alone: by the script that the checker wrote for it, or else by a few lines in "
        "`benchmarks/survey/confirmations`. The sentences that describe them are model-written."
    )
    yield _filled(
        "This page is generated from runs of `sessioncheck check` with the table's options, on "
        f"{'seeds' if len(seeds) > 1 else 'seed'} {', '.join(map(str, seeds))}. PostgreSQL and "
        "Redis are throwaway servers. The seconds are the wall time of a store's slowest run, "
        "shrinking included, with a load average of up to "
        f"{max(result['load'] for result in results):.0f} on {results[0]['cores']} cores. "
        "A check that `--deadline` cut short is undecided, and may have missed a bug."
    )


def _table(runs, bugs):
    rows = ["| Store | Version | Verdict | Bugs | Checks that ran | Options | Seconds |"]
    rows.append("|---" * 7 + "|")
    for store, results in runs.items():
        numbers = [
            f"[{number}](#bug-{number})"
            for number, found in enumerate(bugs.values(), 1)
            if store in dict(found)
        ]
        checks = {
            check["name"] + (" (undecided)" if check["status"] == "undecided" else "")
            for result in results
            if result["report"]
            for check in result["report"]["checks"]
            if check["cases"] and check["status"] != "skipped"
        }
        cells = [
            _title(store),
            f"{store.package} {results[0]['version']}",
            " or ".join(sorted(set(map(verdict, results)))),
            ", ".join(numbers),
            ", ".join(sorted(checks)),
            " or ".join(sorted(set(map(_options, results)))),
            f"{max(result['seconds'] for result in results):.0f}",
        ]
        rows.append(f"| {' | '.join(cells)} |")
    yield "\n".join(rows)
    if missing := [_full_title(store) for store in STORES.values() if store not in runs]:
        yield _filled(f"In the survey, but not in these runs: {'; '.join(missing)}.")


def _options(result):
    return f"`{' '.join(result['options'])}`" if result["options"] else "default"


def _entry(heading, sentence, found):
    stores = "; ".join(dict.fromkeys(_full_title(store) for store, _ in found))
    broken = ", ".join(sorted({f"`{finding['property']}`" for _, finding in found}))
    shortest = min((finding for _, finding in found), key=lambda each: len(repr(each["steps"])))
    expected, actual = side_by_side(shortest["expected"], shortest["actual"])
    lines = [
        *step_lines(shortest["steps"]),
        "",
        f"  at        {shortest['path'] or 'the last step'}",
        f"  expected  {expected}",
        f"  actual    {actual.splitlines()[0]}",
    ]
    cut = [line if len(line) <= _WIDEST_STEP else line[:_WIDEST_STEP] + "..." for line in lines]
    return [
        heading,
        _filled(sentence),
        _filled(f"In {stores}. It breaks {broken}."),
        "\n".join(["```text", *cut, "```"]),
    ]


def _warnings(runs):
    rows = ["| Store | Warns of |", "|---|---|"]
    for store, results in runs.items():
        weaker = [f for result in results for f in findings_of(result, "should", "implied")]
        if names := sorted({f"`{finding['property']}`" for finding in weaker}):
            rows.append(f"| {_full_title(store)} | {', '.join(names)} |")
    yield "## Warnings"
    yield "These [properties](properties.md) fail no run by default, and are not confirmed."
    yield "\n".join(rows)


def _title(store):
    return f"`{store.title}` ({store.on})"


def _full_title(store):
    return f"{store.contract.removesuffix('-store')} {_title(store)}"


def _filled(text, indent=""):
    return textwrap.fill(
        text, _WIDTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )


_RUNNING = """\
## Run the survey

It needs PostgreSQL and Redis installed.

    tox -e survey -- --seeds 1,2,3 --page    # every store, and then this page
    tox -e survey -- 'adk:*' openai:redis    # some stores

It fails on an unconfirmed `must` finding, on a run with no verdict, and on seeds whose verdicts
differ. Results stay in `.survey/`, and a run goes on from those that have its options. Remove that
folder to start afresh."""
