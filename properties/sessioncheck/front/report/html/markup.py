"""Builds elements. Whatever is not already an element is escaped, so text stays text."""

import html
from collections.abc import Iterable
from typing import TypeAlias

from sessioncheck.core.errors import harmless

Content: TypeAlias = "str | Iterable[Content] | None"


class Markup(str):
    """Text that is HTML already."""


def tag(element: str, *children: Content, **attributes: str) -> Markup:
    """`element` is a name, with any classes after dots: `span.badge.failed`."""
    name, *classes = element.split(".")
    attributes |= {"class": " ".join(classes)} if classes else {}
    spelled = "".join(f' {key}="{html.escape(value)}"' for key, value in attributes.items())
    return Markup(f"<{name}{spelled}>{_render(children)}</{name}>")


def table(kind: str, headings: Iterable[Content], rows: Iterable[Iterable[Markup]]) -> Markup:
    head = tag("thead", tag("tr", (tag("th", heading) for heading in headings)))
    body = tag("tbody", (tag("tr", cells) for cells in rows))
    return tag("div.scroll", tag(f"table.{kind}", head, body))


def badge(verdict: str) -> Markup:
    return tag(f"span.badge.{verdict}", verdict)


def section(heading: str, content: Content, level: int = 2) -> Markup | None:
    """Nothing, if there is no content."""
    inner = Markup(_render(content))
    return tag("section", tag(f"h{level}", heading), inner) if inner else None


def _render(content: Content) -> str:
    if isinstance(content, Markup):
        return content
    if isinstance(content, str):
        return html.escape("\n".join(map(harmless, content.split("\n"))))
    return "".join(map(_render, content or ()))
