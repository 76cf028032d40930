"""Writes docs/findings.md. `runs` maps each store to its results, one for each seed."""

import textwrap

from benchmarks.survey import causes
from benchmarks.survey.checking import findings_of, undecided, verdict
from benchmarks.survey.confirming import is_confirmed
from benchmarks.survey.stores import STORES
from sessioncheck.core.steps import in_sequence
from sessioncheck.front.report.text import counted

_WIDTH = 100
#: By the names of the tables in causes.toml.
_HEADINGS = {
    "leak": "One user's data reaches another",
    "loss": "Data is lost",
    "recovery": "An agent does not recover",
    "damage": "Data is doubled, reordered or altered",
    "query": "A query gives the wrong answer",
    "error": "A call raises",
}


def page(runs):
    bugs, unread, unconfirmed = _sorted_out(runs)
    blocks = ["# Findings in released stores and agents", *_introduction(runs, bugs)]
    blocks += [*_table(runs, bugs), *_bugs(bugs), *_not_met(bugs)]
    for title, found in (("Confirmed, cause not yet read", unread), ("Unconfirmed", unconfirmed)):
        if found:
            items = (_item("- ", f"{_title(store)}. {_case(each)}") for store, each in found)
            blocks += [f"## {title}", "\n".join(items)]
    return "\n\n".join([*blocks, *_warnings(runs), _ENDING]) + "\n"


def _sorted_out(runs):
    """The `must` findings: by bug, those with no known cause, and those with no confirmation."""
    bugs, unread, unconfirmed = {bug: [] for bug in causes.BUGS}, [], []
    for store, results in runs.items():
        for result in results:
            for finding in findings_of(result, "must"):
                if is_confirmed(store, finding, result):
                    group = bugs.get(causes.cause_of(store, finding), unread)
                else:
                    group = unconfirmed
                group.append((store, finding))
    return {bug: found for bug, found in bugs.items() if found}, unread, unconfirmed


def _introduction(runs, bugs):
    results = [result for each in runs.values() for result in each]
    affected = {store for found in bugs.values() for store, _ in found}
    agents = {store for store in runs if store.contract == "agent"}
    seeds = sorted({result["seed"] for result in results})
    options = sorted({" ".join(result["options"]) for result in results})
    yield _filled(
        f"sessioncheck finds {counted(len(bugs), 'confirmed bug')} in what agent frameworks ship: "
        f"in {len(affected - agents)} of {len(runs) - len(agents)} stores, and in "
        f"{len(affected & agents)} of {len(agents)} agents. Each was shown again without the "
        "checker: by the script that it wrote, or else by a few lines in "
        "`benchmarks/survey/confirmations`. The sentences that describe the bugs are model-written."
    )
    yield _filled(
        "This page is generated from runs of `sessioncheck check` on "
        f"{'seeds' if len(seeds) > 1 else 'seed'} {', '.join(map(str, seeds))}, with "
        f"{' or '.join(f'`{each}`' if each else 'the default time' for each in options)}. "
        "A longer search or another seed may find more. PostgreSQL and Redis are throwaway "
        "servers. The agents are as they come, without "
        "[the cures](agents.md#examples-and-known-answers)."
    )
    yield _filled(
        "[Cost](cost.md) is `flat`, or names the calls whose bytes or requests grow with the "
        "history. It is blank where that check does not apply, as to a store in memory."
    )


def _table(runs, bugs):
    rows = ["| Store | On | Release | Verdict | Cost | Bugs |", "|---" * 6 + "|"]
    for store, results in runs.items():
        verdicts = " or ".join(sorted(set(map(verdict, results))))
        if names := sorted({name for result in results for name in undecided(result)}):
            verdicts += f", undecided in {', '.join(names)}"
        numbers = [str(n) for n, found in enumerate(bugs.values(), 1) if store in dict(found)]
        release = f"{store.package} {results[0]['version']}"
        cells = [_name(store), store.on, release, verdicts, _cost(results), ", ".join(numbers)]
        rows.append(f"| {' | '.join(cells)} |")
    yield "\n".join(rows)
    if missing := [_title(store) for store in STORES.values() if store not in runs]:
        yield _filled(f"Not run, and so without a verdict here: {'; '.join(missing)}.")


def _cost(results):
    checks = [check for each in results if each["report"] for check in each["report"]["checks"]]
    costs = [cost for check in checks for cost in check.get("costs", [])]
    if growing := sorted({f"`{cost['operation']}`" for cost in costs if cost["growing"]}):
        return f"grows: {', '.join(growing)}"
    return "flat" if costs else ""


def _bugs(bugs):
    yield "## Bugs"
    yield _filled(
        "The worst come first. Below each is its shortest finding: the "
        "[property](properties.md) that it breaks, the calls of its steps, and its headline."
    )
    sections = {}
    for number, (bug, found) in enumerate(bugs.items(), 1):
        stores = "; ".join(dict.fromkeys(_title(store) for store, _ in found))
        shortest = min((finding for _, finding in found), key=lambda each: len(repr(each["steps"])))
        mark = f"{number}. "
        sections.setdefault(bug.kind, []).extend(
            [
                _item(mark, f"{bug.says} In {stores}."),
                _item(" " * len(mark) + "- ", _case(shortest)),
            ]
        )
    for kind, items in sections.items():
        yield f"### {_HEADINGS[kind]}"
        yield "\n".join(items)


def _not_met(bugs):
    items = []
    for bug in causes.BUGS:
        if bug not in bugs:
            stores = "; ".join(_title(store) for store in STORES.values() if bug.may_be_in(store))
            items.append(_item("- ", f"{bug.says} In {stores}."))
    if items:
        yield "## Not met in these runs"
        yield _filled(
            "Other runs found these, with an earlier version of the checker. They are not counted "
            "above: the store was not run here, or the bug takes a longer search."
        )
        yield "\n".join(items)


def _case(finding):
    steps = (" with ".join(op["op"] for op in in_sequence([step])) for step in finding["steps"])
    headline = finding["headline"].replace("*", r"\*")
    return f"`{finding['property']}`, by {', '.join(steps)}: {headline}"


def _warnings(runs):
    stores = {}
    for store, results in runs.items():
        for result in results:
            for finding in findings_of(result, "should", "implied"):
                stores.setdefault(store, set()).add(finding["property"])
    rows = ["| Store | Warns of |", "|---|---|"]
    for store, names in stores.items():
        if names := sorted(names - {"flat-cost"}):
            rows.append(f"| {_title(store)} | {', '.join(f'`{name}`' for name in names)} |")
    yield "## Warnings"
    yield "These [properties](properties.md) fail no run by default, and are not confirmed."
    yield "\n".join(rows)
    yield _filled(_ON_WARNINGS)


def _name(store):
    return f"{store.framework} `{store.title}`"


def _title(store):
    return f"{_name(store)} ({store.on})"


def _item(mark, text):
    return _filled(text, initial_indent=mark, subsequent_indent=" " * len(mark))


def _filled(text, **indents):
    return textwrap.fill(text, _WIDTH, break_long_words=False, break_on_hyphens=False, **indents)


_ON_WARNINGS = (
    "Some of LangGraph's have a known cause. On PostgreSQL, JSONB has no `-0.0`. "
    "`InMemorySaver` keeps the writes before one that cannot be serialised. `InMemoryStore.get` "
    "gives the stored dictionary itself, and makes the namespace that it looks in. "
    "`tests/langgraph/` shows these, and a bug that langgraph-checkpoint-sqlite mended after "
    "3.1.1: pending writes came back by task id, and not by task path."
)
_ENDING = """\
## Run the survey

It needs PostgreSQL, Redis and Node, and `npm install` in the clone.

    tox -e survey -- --time 0 --page         # every store, and then this page
    tox -e survey -- 'adk:*' openai:redis    # some stores

It fails on an unconfirmed `must` finding, on an undecided check, on a run with no verdict, and on
`--seeds` whose verdicts differ. Each store's report, traces and scripts stay in `.survey/`, and a
run goes on from those that have its options. Remove that folder to start afresh."""
