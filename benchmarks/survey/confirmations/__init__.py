"""Bugs that the checker's scripts cannot show. Each function asserts the wrong behaviour."""
