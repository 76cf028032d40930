"""One violation: its steps, its difference, its tasks in time, and its segments' lineage."""

import itertools
from collections.abc import Iterator, Sequence

from sessioncheck.core.compare import Json
from sessioncheck.core.properties import LEVELS
from sessioncheck.core.steps import Op, handle_of
from sessioncheck.front.report.html.markup import Content, Markup, badge, section, table, tag
from sessioncheck.front.report.html.values import side_by_side
from sessioncheck.front.report.text import (
    call_text,
    handle_names,
    overlap_text,
    step_text,
    value_text,
)


def verdict_of(found: Json, level: str) -> str:
    """In a run that fails at `level`."""
    if found.get("waived"):
        return "allowed"
    return "failed" if LEVELS.index(found["level"]) <= LEVELS.index(level) else "warning"


def allowance(found: Json) -> Content:
    return tag("p.note", f"Allowed: {found['waived']}") if found.get("waived") else None


def violation(found: Json, level: str, related: Sequence[Json] = ()) -> Markup:
    verdict = verdict_of(found, level)
    where = tag("p", "At ", tag("code", found["path"])) if found["path"] else None
    return tag(
        f"article.{verdict}",
        tag("h3", badge(verdict), " ", found["property"]),
        tag("p.headline", found["headline"]) if found.get("headline") else None,
        tag("p", f"The rule: {found['sentence']}") if found.get("sentence") else None,
        tag("p.quiet", f"{found['level']} · found by {found['check']} on {found['target']}"),
        allowance(found),
        section("Steps", step_list(found["steps"]), 4),
        section("In the store's source", list(map(_place, found.get("places") or ())), 4),
        section(
            "Difference",
            [
                (tag("p.note", note) for note in found["notes"]),
                where,
                side_by_side(("Expected", "Actual"), found["expected"], found["actual"]),
            ],
            4,
        ),
        section("What the model was sent", _conversations(found.get("conversations")), 4),
        section("Calls in time", _history(found.get("history") or ()), 4),
        section("Schedule", _timeline(found.get("timeline") or ()), 4),
        section("Segments", _lineage(found.get("lineage") or ()), 4),
        section("Reproduce", _reproduction(found), 4),
        section("The same cause also shows as", [_folded(each, level) for each in related], 4),
    )


def _folded(found: Json, level: str) -> Markup:
    title = tag("summary", f"{found['property']}: {found['headline']}")
    return tag("details", title, violation(found, level))


def _place(place: Json) -> Markup:
    """The innermost line in its context, and the others by name."""
    if not place["lines"]:
        return tag("p", place["event"])
    first, *callers = place["lines"]
    source = (
        tag("span.here" if number == first["number"] else "span", f"{number:4}  {text}\n")
        for number, text in first["context"]
    )
    return tag(
        "div.place",
        tag("p", place["event"], " ", _line(first)),
        tag("pre", source),
        tag("p.quiet", "sending ", tag("code", place["statement"])) if place["statement"] else None,
        (tag("p.quiet", "called from ", _line(caller)) for caller in callers),
    )


def _line(line: Json) -> Content:
    return [tag("code", f"{line['file']}:{line['number']}"), ", in ", tag("code", line["function"])]


def step_list(steps: Sequence[Op]) -> Markup:
    names = handle_names(steps)

    def shown(step: Op) -> Content:
        if step["op"] != "concurrently":
            handle = tag("span.handle", names[handle_of(step)]) if names else None
            return [handle, _call(step_text(step, steps))]
        tasks = (
            tag(
                "div.task",
                tag("div.quiet", f"task {index}, handle {names.get(task['handle'], 'A')}"),
                (tag("div", _call(call_text(op))) for op in task["ops"]),
            )
            for index, task in enumerate(step["tasks"])
        )
        return [overlap_text(step), tag("div.tasks", tasks)]

    return tag("ol.steps", (tag("li", shown(step)) for step in steps))


def _call(text: str) -> Markup:
    name, bracket, rest = text.partition("(")
    return tag("code", tag("b", name), bracket, rest)


def _conversations(both: Sequence[Json] | None) -> Content:
    return side_by_side(("In an unbroken run", "In this run"), both[0], both[1]) if both else None


def _history(calls: Sequence[Json]) -> Content:
    """A column for each task. Time runs down, and a call reaches from its start to its end."""
    if not calls:
        return None
    tasks = sorted({call["task"] for call in calls})
    rows = sorted({call[edge] for call in calls for edge in ("start", "end")})

    def box(call: Json) -> Markup:
        outcome = call["outcome"]
        first, last = (rows.index(call[edge]) + 2 for edge in ("start", "end"))
        return tag(
            "div.call",
            _call(call_text(call["op"])),
            tag("code.quiet", f"→ {value_text(outcome.get('ok', outcome))}"),
            style=f"grid-column:{tasks.index(call['task']) + 1};grid-row:{first}/{last + 1}",
        )

    headings = (tag("div.lane", f"task {task}") for task in tasks)
    columns = f"grid-template-columns:repeat({len(tasks)},minmax(12rem,1fr))"
    return tag("div.scroll", tag("div.history", headings, map(box, calls), style=columns))


def _timeline(events: Sequence[Json]) -> Content:
    """A row for each turn that the scheduler gave a task, with the calls that it made then."""
    if not events:
        return None
    tasks = sorted({event["task"] for event in events})
    rows = []
    for task, turn in itertools.groupby(events, key=lambda event: event["task"]):
        calls = [[tag("code.chip", event["call"]), " "] for event in turn]
        rows.append([tag("td.running", calls) if t == task else tag("td") for t in tasks])
    return table("timeline", (f"task {task}" for task in tasks), rows)


def _lineage(segments: Sequence[Json]) -> Content:
    left = list(segments)

    def branch(segment: Json) -> Markup:
        children = [other for other in left if other["parent"] == segment["id"]]
        left[:] = [other for other in left if other["parent"] != segment["id"]]
        label = [tag("code.chip", str(segment["id"])), " ", tag("span.quiet", segment["how"])]
        return tag("li", label, tag("ul", map(branch, children)) if children else None)

    roots = []
    while left:  # a trace may fork a segment onto its own ancestor, and then there is no root
        ids = {segment["id"] for segment in left}
        root = next((segment for segment in left if segment["parent"] not in ids), left[0])
        left.remove(root)
        roots.append(branch(root))
    return tag("ul.lineage", roots) if roots else None


def _reproduction(found: Json) -> Iterator[Markup]:
    if command := found.get("command") or found["file"]:
        yield tag("pre", command)
    if found.get("script"):
        yield tag("details", tag("summary", "As a script"), tag("pre", found["script"]))
