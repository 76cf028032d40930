"""What the installed release of LangGraph asks of a saver, and what this saver can be sent."""

import inspect
from collections.abc import Mapping
from typing import Any

from sessioncheck.contracts.langgraph import graphs, javascript, methods
from sessioncheck.spec.languages import is_javascript, language_of


def details_of(saver: Any, target: Any) -> Mapping[str, Any]:
    if target.export:
        orders_writes = target.handshake["orders_writes"]
        return language_of(target) | {
            "is_python": False,
            "takes_paths": orders_writes and javascript.keeps_paths(saver),
            "orders_writes": orders_writes,
            "merges_config": False,
        }
    from langgraph.checkpoint import base

    is_python = target.handshake is None
    return language_of(target) | {
        "is_python": is_python,
        "takes_paths": _takes_paths(saver.wrapped),
        # The release that brought this function is the first to say how writes are ordered.
        "orders_writes": hasattr(base, "writes_sort_key"),
        # Before this one, and in LangGraph.js, the graph adds the config's values by itself.
        "merges_config": is_python and hasattr(base, "get_checkpoint_metadata"),
    }


def lacks(saver: Any, details: Mapping[str, Any]) -> Mapping[str, str]:
    lacking = {
        method.name: "the saver does not implement it"
        for method in methods.METHODS
        if method.optional
        and all(name in details["absent"] or not hasattr(saver, name) for name in method.names)
    }
    if not details["takes_paths"]:
        lacking["path"] = "put_writes has no task_path, so writes cannot be in the order of paths"
    if is_javascript(details):
        lacking["updated_channels"] = "a checkpoint of LangGraph.js has no such field"
        if "path" in lacking:
            lacking["path"] = "the saver does not keep taskPath"
    if not details["orders_writes"]:
        lacking["writes-order"] = "this langgraph-checkpoint leaves the order of tasks open"
    if not details["merges_config"]:
        lacking["from_config"] = "here the graph adds the config to the metadata, not the saver"
    if not hasattr(saver, "serde"):
        lacking["graph"] = "a real graph needs a saver in Python, with a serde"
    elif not graphs.can_run():
        lacking["graph"] = "it needs a release of the package langgraph that has delta channels"
    return lacking


def _takes_paths(saver: Any) -> bool:
    """A graph passes `task_path` only to a method that has a parameter of that name."""
    if hasattr(saver, "task_path"):  # a driver says so in its handshake
        return bool(saver.task_path)
    both = (getattr(saver, name, None) for name in ("put_writes", "aput_writes"))
    return all("task_path" in inspect.signature(each).parameters for each in both if each)
