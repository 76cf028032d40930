"""The native calls that take more than one method, and what tells one `Session` from another."""

from collections.abc import Mapping
from typing import Any

_BRANCH_METHODS = ("create_branch_from_turn", "switch_to_branch", "delete_branch", "list_branches")


async def switch(session: Any, branch: str, op: Any) -> None:
    # The current branch cannot be deleted.
    if branch != "main" and op["op"] != "delete_branch":
        await session.switch_to_branch(branch)


async def create_branch(session: Any, turn: int, name: str, items: list[Any]) -> None:
    await session.create_branch_from_turn(turn, name)
    await session.add_items(items)


async def delete_branch(session: Any, branch: str) -> None:
    await session.delete_branch(branch)


async def list_branches(session: Any) -> Any:
    listed = await session.list_branches()
    return {each["branch_id"]: each["message_count"] for each in listed if each["message_count"]}


def rejection(error: ValueError, op: Any, refusable: bool) -> Any:
    return {"error": "rejected"} if "branch" in op and not refusable else None


def details(session: Any) -> Mapping[str, Any]:
    settings = getattr(session, "session_settings", None)
    limit = (
        settings.get("limit") if isinstance(settings, dict) else getattr(settings, "limit", None)
    )
    return {"default_limit": limit if type(limit) is int else None}


def past_any_default_limit(details: Mapping[str, Any]) -> Any:
    return {} if details.get("default_limit") is None else {"limit": 1_000_000}


def lacks(session: Any, volatile: bool) -> Mapping[str, str]:
    lacking = {}
    if not all(hasattr(session, name) for name in _BRANCH_METHODS):
        lacking["branch"] = "the session has no branches"
    elif volatile:
        lacking["branch"] = "each branch is checked through a handle of its own"
    if hasattr(session, "run_compaction"):
        lacking["run_compaction"] = "it asks OpenAI's servers, and is free to rewrite history"
    return lacking
