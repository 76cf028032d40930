"""Reports: for a terminal, and as data."""
