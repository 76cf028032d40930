"""Draws traces: Hypothesis machines, and the values that every contract shares."""
