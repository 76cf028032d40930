"""What calls cost as the history grows: a small plot for each operation and measure."""

from collections.abc import Sequence

from sessioncheck.core.compare import Json
from sessioncheck.core.costs import Usage, in_words
from sessioncheck.front.report.html.markup import Content, Markup, tag

_WIDTH, _HEIGHT = 300, 130
#: The edges of the plotted area. Around it is room for the labels.
_LEFT, _RIGHT, _TOP, _BOTTOM = 34, 266, 22, 108


def costs(checks: Sequence[Json]) -> Content:
    return [
        tag(
            "article",
            tag("h3", tag("code", cost["operation"])),
            tag("p.quiet", "The median call, against the number of items in the history"),
            tag("div.sides", (_plot(cost, measure) for measure in Usage._fields)),
        )
        for check in checks
        for cost in check.get("costs", ())
    ]


def _plot(cost: Json, measure: str) -> Markup:
    """Both axes start at zero, so that a flat cost looks flat."""
    sizes, counts, grows = cost["items"], cost[measure], measure in cost["growing"]
    points = [
        (
            round(_LEFT + (_RIGHT - _LEFT) * size / max(sizes)),
            round(_BOTTOM - (_BOTTOM - _TOP) * count / (max(counts) or 1)),
        )
        for size, count in zip(sizes, counts, strict=True)
    ]
    marks = [
        [
            tag("circle", cx=str(x), cy=str(y), r="3"),
            tag("text", f"{count:,}", x=str(x), y=str(y - 8)),
            tag("text.axis", f"{size:,}", x=str(x), y=str(_HEIGHT - 6)),
        ]
        for (x, y), size, count in zip(points, sizes, counts, strict=True)
    ]
    caption = f"{in_words(measure)}: {'grows' if grows else 'flat'}"
    drawing = tag(
        "svg.plot",
        tag("path.axis", d=f"M{_LEFT} {_TOP}V{_BOTTOM}H{_RIGHT}"),
        tag("polyline", points=" ".join(f"{x},{y}" for x, y in points)),
        marks,
        viewBox=f"0 0 {_WIDTH} {_HEIGHT}",
        role="img",
        **{"aria-label": caption},
    )
    return tag(f"figure.{'warning' if grows else 'good'}", tag("figcaption", caption), drawing)
