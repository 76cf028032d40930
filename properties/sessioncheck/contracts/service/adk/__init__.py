"""The `adk` contract: google-adk's session services."""
