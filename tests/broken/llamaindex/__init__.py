"""Broken `llamaindex` stores."""
