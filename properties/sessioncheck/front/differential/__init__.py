"""Replays cases on several backends, and compares them with each other and with the model."""

from sessioncheck.front.differential.cases import holds_cases
from sessioncheck.front.differential.run import replay
from sessioncheck.front.differential.text import Printer

__all__ = ["Printer", "holds_cases", "replay"]
