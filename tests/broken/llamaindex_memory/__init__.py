"""Broken `llamaindex-memory` stores."""
