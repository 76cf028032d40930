"""The report as one page, which runs no script and loads nothing."""

from collections import Counter
from collections.abc import Sequence
from importlib import resources

from sessioncheck.core.compare import Json
from sessioncheck.core.waivers import Waiver
from sessioncheck.front.report.differences import grouped
from sessioncheck.front.report.html.costs import costs
from sessioncheck.front.report.html.differences import cases
from sessioncheck.front.report.html.markup import Content, Markup, badge, section, table, tag
from sessioncheck.front.report.html.violations import verdict_of, violation
from sessioncheck.front.report.text import counted

__all__ = ["page"]

_META = Markup(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    '<meta http-equiv="Content-Security-Policy"'
    " content=\"default-src 'none'; style-src 'unsafe-inline'\">"
)


def page(data: Json) -> str:
    """The page for the data of a JSON report."""
    status, headline = _headline(data)
    facts = [f"{data['target']} against {data['contract']}", f"level {data['level']}"]
    if data.get("previous"):
        facts.append(f"previous version {data['previous']}")
    if data["seed"] is not None:
        facts.append(f"seed {data['seed']}")
    style = resources.files(__name__).joinpath("style.css").read_text(encoding="utf-8")
    head = [_META, tag("title", f"{headline}: {facts[0]}"), tag("style", Markup(style))]
    body = tag(
        "main",
        tag(
            f"header.{status}",
            tag("p.quiet", "sessioncheck"),
            tag("h1", headline),
            tag("p", " · ".join(facts)),
        ),
        _replay(data) if "differences" in data else _search(data),
        section("Cost", costs(data["checks"])),
        section("Remarks", (tag("p", remark) for remark in _remarks(data))),
        section("Situations reached", _situations(data["checks"])),
    )
    return f"<!doctype html>\n{tag('html', tag('head', head), tag('body', body), lang='en')}\n"


def _search(data: Json) -> Content:
    findings = (violation(first, data["level"], rest) for first, *rest in _by_cause(data))
    checks = _checks(data["checks"], "Check", "Cases")
    return [section("Checks", checks), section("Findings", findings)]


def _by_cause(data: Json) -> list[list[Json]]:
    groups: dict[object, list[Json]] = {}
    for found in data["violations"]:
        groups.setdefault(found.get("cause", id(found)), []).append(found)
    return list(groups.values())


def _replay(data: Json) -> Content:
    """The violations of a replay are among its differences, so they get no section."""
    checks = _checks(data["checks"], "Case", "Targets")
    return [section("Cases", checks), section("Differences", cases(data))]


def _headline(data: Json) -> tuple[str, str]:
    noun = "difference" if "differences" in data else "violation"
    if noun == "difference":
        verdicts = [group.first["status"] for group in grouped(data["differences"])]
    else:
        verdicts = [verdict_of(found, data["level"]) for found, *_ in _by_cause(data)]
    if failing := verdicts.count("failed"):
        return "failed", counted(failing, noun)
    statuses = {check["status"] for check in data["checks"]}
    if "undecided" in statuses:
        return "undecided", "No verdict"
    if "passed" not in statuses:
        return "undecided", "Nothing was checked"
    return "passed", f"No {noun}"


def _checks(checks: Sequence[Json], kind: str, runs: str) -> Markup:
    def row(check: Json) -> list[Markup]:
        figures = f"{check['cases']:,}", f"{check['steps']:,}", f"{check['seconds']:.1f} s"
        return [
            tag("td", check["name"]),
            tag("td", badge(check["status"])),
            *(tag("td", figure if check["cases"] else "") for figure in figures),
            tag("td.quiet", check["reason"]),
        ]

    return table("checks", (kind, "Verdict", runs, "Steps", "Time", "Detail"), map(row, checks))


def _remarks(data: Json) -> list[str]:
    unused = (Waiver(**waiver) for waiver in data.get("unused_waivers", ()))
    return [
        *(f"Warning: {warning}" for warning in data.get("warnings", ())),
        *(f"Skipped {part['name']}: {part['reason']}" for part in data.get("skipped", ())),
        *(f"The store refused {what}." for what in data.get("refused", ())),
        *dict.fromkeys(f"The waiver for {waiver} matched nothing." for waiver in unused),
    ]


def _situations(checks: Sequence[Json]) -> Content:
    reached: Counter[str] = Counter()
    for check in checks:
        reached.update(check["situations"])
    items = [
        tag("li", tag("span", name), tag("span.quiet", f"{count:,}"))
        for name, count in sorted(reached.items())
    ]
    return tag("ul.situations", items) if items else None
