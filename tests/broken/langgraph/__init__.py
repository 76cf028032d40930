"""Broken savers for `langgraph`. Importing them needs the package langgraph."""
