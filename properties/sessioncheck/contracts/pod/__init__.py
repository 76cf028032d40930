"""The `pod` contract: an agent loop over the store keeps its live state equal to its log."""

from sessioncheck.contracts.pod.contract import Pods as CONTRACT

__all__ = ["CONTRACT"]
