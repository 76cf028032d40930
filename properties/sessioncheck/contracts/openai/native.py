"""The native calls that take more than one method, and what tells one `Session` from another."""

import inspect
from collections.abc import Mapping
from typing import Any

from sessioncheck.contracts.openai.compaction import takes_a_client
from sessioncheck.spec.languages import is_javascript, language_of

_METHODS = ("get_items", "add_items", "pop_item", "clear_session")
_BRANCH_METHODS = ("create_branch_from_turn", "switch_to_branch", "delete_branch", "list_branches")
_MAX_WRAPPERS = 4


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


def details(session: Any, target: Any) -> Mapping[str, Any]:
    return {"default_limit": _default_limit(session.wrapped, _MAX_WRAPPERS), **language_of(target)}


def _default_limit(session: Any, depth: int) -> int | None:
    """A wrapper need not show the settings of the session that it wraps, which still apply."""
    settings = getattr(session, "session_settings", None)
    if isinstance(settings, dict):
        limit = settings.get("limit")
    else:
        limit = getattr(settings, "limit", None)
    if type(limit) is int:
        return limit
    held = [getattr(session, name, None) for name in getattr(type(session), "__slots__", ())]
    held += getattr(session, "__dict__", {}).values()
    inner = (each for each in held if depth and hasattr(type(each), "get_items"))
    limits = (_default_limit(each, depth - 1) for each in inner)
    return next((limit for limit in limits if limit is not None), None)


def past_any_default_limit(details: Mapping[str, Any]) -> Any:
    return {} if details.get("default_limit") is None else {"limit": 1_000_000}


def run_context(wanted: bool) -> Any:
    """The `wrapper` that a `Runner` makes for a run that is given no context."""
    from agents import RunContextWrapper

    return RunContextWrapper(context=None)


async def _why_no_wrapper(session: Any) -> str | None:
    """The SDK passes a `wrapper` only if all four methods take it."""
    try:
        methods = [getattr(session.wrapped, name) for name in _METHODS]
        if not all("wrapper" in inspect.signature(method).parameters for method in methods):
            return "not all of the session's methods take it"
        await session.get_items(wrapper=run_context(True))
    except ImportError:
        return "the SDK defines it; it is in the extra `openai`"
    except Exception:
        return "the session cannot use one that has no context"
    return None


async def lacks(session: Any, volatile: bool, details: Mapping[str, Any]) -> Mapping[str, str]:
    if is_javascript(details):
        return dict.fromkeys(
            ("branch", "run_compaction", "wrapper"), "it is checked only in Python"
        )
    lacking = {}
    if not all(hasattr(session, name) for name in _BRANCH_METHODS):
        lacking["branch"] = "the session has no branches"
    elif volatile:
        lacking["branch"] = "each branch is checked through a handle of its own"
    if not hasattr(session, "run_compaction"):
        lacking["run_compaction"] = "the session does not implement it"
    elif not takes_a_client(session.wrapped):
        lacking["run_compaction"] = "the session has no `client` for a scripted one to replace"
    elif details["default_limit"] is not None:
        lacking["run_compaction"] = "with a default limit, it is free to drop older items"
    if reason := await _why_no_wrapper(session):
        lacking["wrapper"] = reason
    return lacking
