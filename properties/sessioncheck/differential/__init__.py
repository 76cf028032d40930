"""Replays cases on several backends, and compares them with each other and with the model."""

from sessioncheck.differential.cases import holds_cases
from sessioncheck.differential.run import replay
from sessioncheck.differential.text import Printer

__all__ = ["Printer", "holds_cases", "replay"]
