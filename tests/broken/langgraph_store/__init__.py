"""Broken stores for `langgraph-store`. Importing them needs the package langgraph."""
