"""LangGraph's `BaseCheckpointSaver`."""
