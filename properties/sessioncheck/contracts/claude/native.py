"""Keys and listings as a `SessionStore` has them, and native calls that take several methods."""

import asyncio
import importlib.util
from collections.abc import Container, Mapping
from typing import Any

from sessioncheck.spec.languages import language_of

#: Its sessions exist only to have their times read, and the model knows nothing of them.
CLOCK_PROJECT = "clock"
#: Long ago, so that a time taken from an entry cannot pass for the time of storing it.
_DATED = {"type": "user", "timestamp": "1999-12-31T23:59:59.000Z"}
# A clock that ticks in seconds is fine too, but only that one has to be waited for.
_TICKS = (0.02, 1.05)


def key(project: str, session: str, subpath: str = "") -> dict[str, str]:
    main = {"project_key": project, "session_id": session}
    return main | {"subpath": subpath} if subpath else main


def in_order(names: Any) -> Any:
    return sorted(names, key=str)


def session_ids(listing: Any) -> Any:
    return in_order(row["session_id"] for row in listing)


def summaries(listing: Any) -> Any:
    return sorted(
        ([row["session_id"], row["data"]] for row in listing), key=lambda pair: str(pair[0])
    )


def fold(entries: list[Any]) -> Any:
    from claude_agent_sdk import fold_session_summary

    return fold_session_summary(None, key("unused", "unused"), entries)["data"]


def details(store: Any, target: Any) -> Mapping[str, Any]:
    return language_of(target)


def lacks(store: Any, target: Any) -> Mapping[str, str]:
    if target.export:
        has_the_sdk, cure = target.handshake["folds"], "npm install @anthropic-ai/claude-agent-sdk"
    else:
        has_the_sdk = importlib.util.find_spec("claude_agent_sdk")
        cure = "it is in the extra `claude`"
    return {} if has_the_sdk else {"list_session_summaries": f"the SDK defines summaries; {cure}"}


async def append_together(store: Any, project: str, session: str, batches: list[Any]) -> None:
    await asyncio.gather(*[store.append(key(project, session), batch) for batch in batches])


async def watch_the_clock(store: Any, lacks: Container[str]) -> Any:
    """What is wrong with the times in the listings, as a name for each fault."""
    listings = [name for name in ("list_sessions", "list_session_summaries") if name not in lacks]

    async def write(session: str) -> None:
        await store.append(key(CLOCK_PROJECT, session), [dict(_DATED)])

    async def times(session: str) -> list[Any]:
        found = [await getattr(store, name)(CLOCK_PROJECT) for name in listings]
        return [row["mtime"] for rows in found for row in rows if row["session_id"] == session]

    await write("idle")
    await write("busy")
    idle, first = await times("idle"), await times("busy")
    if wrong := [t for t in first if not isinstance(t, int | float) or not 1e12 < t < 1e14]:
        return {"not_epoch_ms": wrong[0]}
    if len(first) < len(listings):
        return {}  # a missing session is for the listing's own property to report
    for seconds in _TICKS:
        await asyncio.sleep(seconds)
        await write("busy")
        await store.load(key(CLOCK_PROJECT, "idle"))
        latest = await times("busy")
        if rose := all(then < now for then, now in zip(first, latest, strict=False)):
            break
    faults = {
        "summary_older_than_listing": first != sorted(first) or latest != sorted(latest),
        "unchanged_by_an_append": not rose,
        "changed_without_an_append": await times("idle") != idle,
    }
    return {name: True for name, found in faults.items() if found}
