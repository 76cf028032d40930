"""The `segmentlog` command. Only `commands` and `terminal` print; only `repair` writes."""

from segmentlog.cli.commands import main

__all__ = ["main"]
