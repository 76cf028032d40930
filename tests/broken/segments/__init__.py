"""Broken stores and operations for the `segments` contract.

The tag `core` marks the classic races and disk bugs, which must be caught on every seed, and
`hangs` those that are caught by waiting.
"""
