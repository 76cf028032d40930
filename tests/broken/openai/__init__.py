"""Broken stores for the `openai` contract. They do not need the SDK."""
