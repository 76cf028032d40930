"""The report as one page, which runs no script and loads nothing."""

from collections import Counter
from collections.abc import Sequence
from importlib import resources

from sessioncheck.compare import Json
from sessioncheck.report.html.markup import Content, Markup, badge, section, table, tag
from sessioncheck.report.html.violations import verdict_of, violation

__all__ = ["page"]

_META = Markup(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    '<meta http-equiv="Content-Security-Policy"'
    " content=\"default-src 'none'; style-src 'unsafe-inline'\">"
)


def page(data: Json) -> str:
    """The page for the data of a JSON report."""
    level = data["level"]
    status, headline = _headline(data)
    facts = [f"{data['target']} against {data['contract']}", f"level {level}"]
    facts += [f"seed {data['seed']}"] * (data["seed"] is not None)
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
        (tag("p.note", warning) for warning in data.get("warnings", ())),
        section("Checks", _checks(data["checks"])),
        section("Findings", (violation(found, level) for found in data["violations"])),
        section("Situations reached", _situations(data["checks"])),
    )
    return f"<!doctype html>\n{tag('html', tag('head', head), tag('body', body), lang='en')}\n"


def _headline(data: Json) -> tuple[str, str]:
    failing = {
        noun: sum(
            verdict_of(found, data["level"]) == "failed" for found in data.get(f"{noun}s", ())
        )
        for noun in ("violation", "difference")
    }
    if parts := [f"{n} {noun}{'s' * (n != 1)}" for noun, n in failing.items() if n]:
        return "failed", " and ".join(parts)
    statuses = {check["status"] for check in data["checks"]}
    if "undecided" in statuses:
        return "undecided", "No verdict"
    if "passed" not in statuses:
        return "undecided", "Nothing was checked"
    return "passed", "No difference" if "differences" in data else "No violation"


def _checks(checks: Sequence[Json]) -> Markup:
    def row(check: Json) -> list[Markup]:
        figures = f"{check['cases']:,}", f"{check['steps']:,}", f"{check['seconds']:.1f} s"
        return [
            tag("td", check["name"]),
            tag("td", badge(check["status"])),
            *(tag("td", figure if check["cases"] else "") for figure in figures),
            tag("td.quiet", check["reason"]),
        ]

    return table(
        "checks", ("Check", "Verdict", "Cases", "Steps", "Time", "Detail"), map(row, checks)
    )


def _situations(checks: Sequence[Json]) -> Content:
    reached: Counter[str] = Counter()
    for check in checks:
        reached.update(check["situations"])
    items = [
        tag("li", tag("span", name), tag("span.quiet", f"{count:,}"))
        for name, count in sorted(reached.items())
    ]
    return tag("ul.situations", items) if items else None
