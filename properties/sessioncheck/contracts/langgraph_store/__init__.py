"""LangGraph's `BaseStore`."""
