"""The `pod` contract: an agent loop over the store keeps its live state equal to its log."""
