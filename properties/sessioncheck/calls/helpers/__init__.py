"""What scripts hold a copy of. It uses only the standard library.

A copy keeps the docstrings, and loses the comments and the annotations.
"""
