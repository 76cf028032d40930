"""The differences of a replay, case by case."""

from collections.abc import Iterator

from sessioncheck.core.compare import Json
from sessioncheck.front.report.differences import Group, grouped
from sessioncheck.front.report.html.markup import Markup, badge, tag
from sessioncheck.front.report.html.values import side_by_side
from sessioncheck.front.report.html.violations import allowance, step_list


def cases(data: Json) -> Iterator[Markup]:
    groups = grouped(data["differences"])
    for check in data["checks"]:
        if own := [group for group in groups if group.first["check"] == check["name"]]:
            yield tag(
                f"article.{check['status']}",
                tag("h3", check["name"]),
                tag("p.quiet", check["description"]),
                tag("details", tag("summary", "Operations"), step_list(check["operations"])),
                map(_difference, own),
            )


def _difference(group: Group) -> Markup:
    found = group.first
    tones = "good bad" if found["wrong"] else "neutral neutral"
    return tag(
        "div.difference",
        tag("p", badge(found["status"]), " ", tag("b", group.verdict), f" · {found['property']}"),
        tag("p.quiet", group.where, ", at " if group.where else "at ", tag("code", found["path"])),
        allowance(found),
        side_by_side(group.sides, *found["values"], tones=tones),
    )
