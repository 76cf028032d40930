"""Broken `langchain` stores."""
