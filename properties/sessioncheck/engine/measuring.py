"""Lets coverage.py, as pytest-cov runs it, count the store's lines that a worker runs."""

import importlib
import sys
from typing import Any

_OPTIONS = ("data_file", "source", "source_pkgs", "include", "omit", "branch")


def current() -> Any:
    """The measurement that is under way, if any is."""
    coverage = sys.modules.get("coverage")
    return coverage.Coverage.current() if coverage and hasattr(coverage, "Coverage") else None


def settings() -> dict[str, Any] | None:
    """For `start`, in a process that is not forked from this one."""
    measurement = current()
    return measurement and {name: measurement.get_option(f"run:{name}") for name in _OPTIONS}


def start(settings: dict[str, Any] | None) -> None:
    if settings and not current():
        given = {name: value for name, value in settings.items() if value}
        importlib.import_module("coverage").Coverage(data_suffix=True, **given).start()


def save() -> None:
    """A worker is killed, so nothing would save its data at exit."""
    if measurement := current():
        measurement.save()
