"""Bugs for which the checker writes no script. Each function asserts the wrong behaviour."""
