"""Subjects with one deliberate bug each, in a folder per contract. See `catalogue`."""
