"""Defaults that the command and `suite` share."""

import os

SECONDS = 20.0
TIMEOUT = 5.0
MAX_TIMEOUT = 3600
SAVE = "counterexamples"


def jobs() -> int:
    """Two, and no more on a larger machine, so that a seed means the same search there."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, 2)
