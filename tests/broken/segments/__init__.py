"""Broken stores and operations for the `segments` contract."""
