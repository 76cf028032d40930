"""Ordinary operations, mixed with damage to the stored files."""

import itertools
from collections.abc import Iterator, Mapping

from sessioncheck.derive.rules import Wanted
from sessioncheck.plan.drawing import draw_traces
from sessioncheck.plan.jobs import END_OF_MINIMUM, Job, Planner

MIN_DRAWN = 20


def skip_reason(planner: Planner) -> str | None:
    model = planner.model
    damage = [each for each in model.declared.operations.values() if each.kind == "damage"]
    if not damage:
        return f"the {model.declared.name} contract does not say how its data is stored"
    lacking = model.lacking({"op": damage[0].name})
    return model.lacks[lacking] if lacking else None


def jobs(planner: Planner) -> Iterator[Job]:
    traces = draw_traces(planner, [Wanted(length, damage=True) for length in (6, 12, 20)])
    drawn = planner.jobs(map(planner.audited, traces), "random_traces")
    yield from planner.jobs(planner.cases.examples("corruption"))
    yield from itertools.islice(drawn, MIN_DRAWN)
    yield END_OF_MINIMUM
    yield from drawn


def describe(explored: Mapping[str, int]) -> str:
    return f"{explored['random_traces']:,} random traces"
